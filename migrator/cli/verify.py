"""`migrate verify`: builds the project before and after its port, and compares the two."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from migrator.cli.progress import say
from migrator.core.errors import MigrateError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "This runs the project's own build and code, in a scratch folder."
    add = parser.add_argument
    add(
        "--base",
        metavar="REF|DIR",
        help="the project before the port (default: HEAD, less the commits that --commit made)",
    )
    add(
        "--run",
        dest="tests",
        metavar="COMMAND",
        help='record the calls of a test run, such as "pytest tests"',
    )
    add("--examples", metavar="FILE", type=Path, help="record the calls of a Python script")
    add("--calls", metavar="FILE", type=Path, help="replay the calls that --save-calls stored")
    add("--save-calls", metavar="FILE", type=Path, help="store the recorded calls")
    add("--build", metavar="COMMAND", help="build with this command, not the project's usual one")
    add(
        "--tolerance",
        metavar="SHARE",
        type=float,
        default=0.0,
        help="let floats differ by this share of a tensor's largest value (default: 0)",
    )
    add(
        "--python",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="also replay on the same binary under this Python's torch; may be repeated",
    )
    add("--work", metavar="DIR", type=Path, help="the scratch folder (default: in the cache)")
    add("--report", metavar="FILE", type=Path, help="write FILE.md or FILE.html with the results")
    add("--format", choices=("text", "json", "github"), default="text")


def run(args: argparse.Namespace) -> int:
    from migrator.cli.options import out_dir, request_from
    from migrator.output import report
    from migrator.output.report import evidence
    from migrator.verify import scratch, trees
    from migrator.verify.session import Options, Session

    _check(args)
    if args.report:
        report.check_report_path(args.report)
    request = request_from(args)
    before, after = trees.choose(request.root.resolve(), args.base, out_dir(args))
    options = Options(
        before=before,
        after=after,
        work=(args.work or scratch.default_folder(request.root)).resolve(),
        build=args.build,
        run=args.tests,
        examples=args.examples,
        calls=args.calls,
        save_calls=args.save_calls,
        tolerance=args.tolerance,
        pythons=tuple(path.absolute() for path in args.python),
    )
    try:
        with scratch.held(options.work):
            verification = Session(options, say).verify()
            sys.stdout.write(evidence.render(verification, args.format))
            if args.report:
                from migrator.verify.describe import describe

                outcome = describe(request, before, after, options.work, say)
                report.write_report(outcome, args.report, verification)
                say(f"wrote {args.report}")
    except OSError as error:
        raise MigrateError(
            f"cannot use {error.filename or options.work}: {error.strerror or error}; "
            "--work sets another scratch folder"
        ) from None
    return int(verification.failed)


def _check(args: argparse.Namespace) -> None:
    """What can be refused is refused before two builds are spent."""
    if args.examples and not args.examples.is_file():
        raise MigrateError(f"--examples {args.examples} is not a file")
    if args.save_calls and (args.save_calls.is_dir() or not args.save_calls.parent.is_dir()):
        raise MigrateError(f"--save-calls {args.save_calls} must be a file in a folder that exists")
    if not 0 <= args.tolerance < 1:
        raise MigrateError("--tolerance is a share from 0 to under 1, such as 1e-6")
