"""`migrate op NAME...`"""

from __future__ import annotations

import argparse

from migrator.cli import porting


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="+", metavar="NAME", help="an op, with or without its namespace"
    )
    porting.configure(parser)


run = porting.run
