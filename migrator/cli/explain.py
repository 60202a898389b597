"""`migrate explain RULE`"""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rule", metavar="RULE", help="a name from `migrate rules` or from a finding"
    )


def run(args: argparse.Namespace) -> int:
    from migrator.engine.registry import find_rule

    rule = find_rule(args.rule)
    print(f"{rule.name} ({rule.subject})\n\n{rule.doc}")
    return 0
