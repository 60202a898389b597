"""`migrate shaders consolidate`: merges the per-op shader headers once every MPS op is ported."""

from __future__ import annotations

import argparse
import sys

from migrator.cli import options
from migrator.cli.progress import say
from migrator.core.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=["consolidate"], help="merge the headers into mps_stable_kernels.h")
    add("--shader-dir", metavar="DIR", help="where the merged header goes (default: with the rest)")
    add("--diff", action="store_true", help="print a patch for `git apply`; write nothing")
    add("--check", action="store_true", help="write nothing; exit 1 if anything would change")


def run(args: argparse.Namespace) -> int:
    from migrator.output import write

    request = options.request_from(args)
    if args.diff or args.check or not request.root.is_dir():
        return _consolidate(request, diff=args.diff, check=args.check)
    with write.locked(request.root, on_wait=say):
        for line in write.recover(request.root):
            say(line)
        return _consolidate(request, diff=False, check=False)


def _consolidate(request: Request, *, diff: bool, check: bool) -> int:
    from migrator.metal.consolidate import consolidate, unported
    from migrator.model.project import Project
    from migrator.output import write
    from migrator.output.write.patch import unified

    project = Project(request)
    summary = sys.stderr if diff else sys.stdout
    if waiting := unported(project):
        print(f"Not ported for MPS yet: {', '.join(waiting)}.", file=summary)
        print(
            "Port them with `migrate op`, then run this again. Nothing was written.", file=summary
        )
        return 1
    workspace, lines = consolidate(project)
    changes = workspace.changes()
    if diff:
        sys.stdout.buffer.write(unified(request.root, changes))
    elif not check:
        write.apply(request.root, changes)
    lines += ["nothing was written"] if changes and (diff or check) else []
    print("\n".join(lines or ["nothing to merge"]), file=summary)
    return int(check and bool(changes))
