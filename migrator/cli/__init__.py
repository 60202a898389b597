"""The `migrate` command. Each subcommand is a module, imported only when it is asked for."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import os
import sys

from migrator import __version__
from migrator.core.errors import MigrateError

COMMANDS = {
    "op": "port the named ops, each with its backward, on all their backends",
    "all": "port everything, and switch the whole build to the stable ABI",
    "scan": "show what is ported, what would be automatic and what blocks the rest",
    "verify": "build old and new, audit the binaries and compare their behaviour",
    "shaders": "merge the per-op Metal headers once every MPS op is ported",
    "rules": "list the rules",
    "explain": "show one rule, with an example",
    "doctor": "show the toolchain that was found",
}
_EPILOG = """exit codes: 0 done, or nothing to do; 1 manual work remains, --check found changes, or
verify found a difference; 2 bad usage, config or unreadable input"""


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(100_000, 100)  # a run keeps most of what it makes; the default is 700, 10
    atexit.register(gc.freeze)  # or Python takes seconds to free a large run piece by piece
    try:
        code = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except MigrateError as error:
        print(f"migrate: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("migrate: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError:
        print("migrate: error: out of memory; try --jobs 1, or one op at a time", file=sys.stderr)
        return 2
    return code


def _run(argv: list[str]) -> int:
    if sys.platform == "win32":
        raise MigrateError("migrate runs on Linux and macOS; on Windows, run it under WSL")
    split = argv.index("--") if "--" in argv else len(argv)
    parser = argparse.ArgumentParser(
        prog="migrate",
        description="Port PyTorch C++, CUDA and Metal extensions to the LibTorch stable ABI.",
        epilog=_EPILOG,
        formatter_class=_formatter,
    )
    parser.add_argument("--version", action="version", version=f"migrate {__version__}")
    _add_directory(parser, ".")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    words = [
        word for before, word in zip(["", *argv], argv[:split], strict=False) if before != "-C"
    ]
    asked = next((word for word in words if word in COMMANDS), None)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            formatter_class=_formatter,
        )
        if name == asked:
            module = importlib.import_module(f"migrator.cli.{name}")
            _add_directory(command, argparse.SUPPRESS)
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv[:split])
    args.flags = argv[split + 1 :]
    code: int = args.run(args)
    return code


def _formatter(prog: str) -> argparse.HelpFormatter:
    """A fixed width, since argparse imports `shutil` to find one, for a fifth of the start-up."""
    return argparse.HelpFormatter(prog, width=88)


def _add_directory(parser: argparse.ArgumentParser, default: str) -> None:
    text = "the project (default: the current folder)"
    parser.add_argument("-C", dest="directory", metavar="DIR", default=default, help=text)
