"""What `migrate op` and `migrate all` share."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.cli import options
from migrator.cli.progress import Progress, say
from migrator.core.errors import MigrateError
from migrator.core.request import Request
from migrator.engine.pipeline import discover, plan
from migrator.output import report

if TYPE_CHECKING:
    from migrator.core.outcome import Outcome


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--diff", action="store_true", help="print a patch for `git apply`; write nothing")
    add("--check", action="store_true", help="write nothing; exit 1 if anything would change")
    add("--out", metavar="DIR", help="write a ported copy of the project there")
    add("--commit", action="store_true", help="make a branch with one commit per op and backend")
    add("--shader-dir", metavar="DIR", help="where the per-op Metal headers go, in the project")
    add(
        "--partial",
        action="store_true",
        help="write what is automatic of a blocked op; mark the rest",
    )
    options.add_analysis_options(parser)


def run(args: argparse.Namespace) -> int:
    request, format = options.request_from(args), options.output_format(args)
    if args.commit and (args.diff or args.check or args.out):
        raise MigrateError("--commit writes to the project; leave out --diff, --check and --out")
    if args.report:
        report.check_report_path(args.report)
    writes = not (args.diff or args.check)
    out = None if args.commit or not writes else options.out_dir(args)
    if args.commit:
        from migrator.output.commit import commit_ports

        outcome = commit_ports(request, say, preview)
    elif writes:
        outcome = _port(request, out)
    else:
        outcome = preview(request)
    if args.diff:
        sys.stdout.buffer.write(_patch(outcome, Path(args.directory).resolve()))
    summary = report.render(outcome, format, view="port", written=writes)
    print(summary, end="", file=sys.stderr if args.diff else sys.stdout)
    if out:
        say(f"the ported copy is in {os.path.relpath(out)}")
    if args.report:
        report.write_report(outcome, args.report)
    if any(message.level == "error" for message in outcome.blockers):
        return 2
    return int(bool(outcome.blockers or (args.check and outcome.changes)))


def preview(request: Request) -> Outcome:
    with Progress() as progress:
        outcome = plan(request, progress)
    from migrator.output.write import is_pending

    if is_pending(request.root):
        say("an earlier run was stopped while it wrote; the next run that writes restores the tree")
    return outcome


def _port(request: Request, out: Path | None) -> Outcome:
    discover(request)  # a mistyped name should not wait for the lock

    from migrator.output import write

    with write.locked(request.root, on_wait=say):
        for line in write.recover(request.root):
            say(line)
        with Progress() as progress:
            outcome = plan(request, progress)
        if out:
            for line in write.write_copy(request.root, out, outcome.changes):
                say(line)
        else:
            write.apply(request.root, outcome.changes)
    return outcome


def _patch(outcome: Outcome, directory: Path) -> bytes:
    """It applies in the folder that -C names, also where the config puts the project below it."""
    from dataclasses import replace

    from migrator.output.write.patch import unified

    if not outcome.root.is_relative_to(directory):
        return unified(outcome.root, outcome.changes)
    below = outcome.root.relative_to(directory)
    return unified(
        directory, [replace(c, path=(below / c.path).as_posix()) for c in outcome.changes]
    )
