"""`migrate scan`"""

from __future__ import annotations

import argparse

from migrator.cli import options
from migrator.cli.porting import preview
from migrator.cli.progress import Progress
from migrator.output import report


def configure(parser: argparse.ArgumentParser) -> None:
    text = "look only at ported files, and exit 1 if legacy API has come back into one"
    parser.add_argument("--check", action="store_true", help=text)
    options.add_analysis_options(parser)


def run(args: argparse.Namespace) -> int:
    request, format = options.request_from(args), options.output_format(args)
    if args.report:
        report.check_report_path(args.report)
    if args.check:
        from migrator.engine.relapse import find_relapses

        with Progress() as progress:
            outcome = find_relapses(request, progress)
    else:
        outcome = preview(request._replace(partial=False))
    if args.check and format == "text":
        for blocker in outcome.blockers:
            print(
                f"{blocker.path}:{blocker.line}:{blocker.column}: {blocker.text}. {blocker.advice}"
            )
        if not outcome.blockers:
            print("No ported file uses the legacy API.")
    else:
        print(report.render(outcome, format, view="scan", written=False), end="")
    if args.report:
        report.write_report(outcome, args.report)
    return int(args.check and bool(outcome.blockers))
