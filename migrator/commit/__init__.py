"""`--commit`: a branch with one commit per op and backend.

Each commit is a whole run of the engine on the commit before it, so each has been type-checked
as a tree of its own.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from migrator.commit.branch import Branch
from migrator.commit.message import commit_message
from migrator.outcome import FileChange, Outcome, State
from migrator.pipeline import plan
from migrator.report.digest import in_backend_order
from migrator.request import BACKENDS

if TYPE_CHECKING:
    from migrator.request import Request


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr)


def commit_ports(request: Request, say: Callable[[str], None] = _to_stderr) -> Outcome:
    """Ports and commits step by step. The result describes the branch as a whole."""
    branch = Branch(request.root)
    whole = plan(request)
    branch.check_can_hold(whole.changes)
    done: set[tuple[str, str]] = set()
    changes: dict[str, FileChange] = {}
    for step in _steps(request, whole, done):
        outcome = plan(step)
        if not outcome.changes:
            continue
        message = commit_message(outcome)
        branch.commit(outcome.changes, message)
        say(f"Committed on {branch.name}: {message.splitlines()[0]}")
        done |= {(each.op, each.backend) for each in outcome.ops if each.state is State.AUTOMATIC}
        for change in outcome.changes:
            changes[change.path] = replace(changes.get(change.path, change), after=change.after)
    net = (changes[path] for path in sorted(changes))
    return replace(whole, changes=tuple(each for each in net if each.before != each.after))


def _steps(request: Request, whole: Outcome, done: set[tuple[str, str]]) -> Iterator[Request]:
    """Skips what `done` has gained by then: ops that share a file move in one step."""
    wanted = [each for each in whole.ops if each.state is State.AUTOMATIC]
    for op in sorted({each.op for each in wanted}):
        for backend in in_backend_order(each.backend for each in wanted if each.op == op):
            if (op, backend) not in done:
                backends = (backend,) if backend in BACKENDS else request.backends
                yield request._replace(ops=(op,), backends=backends, partial=False)
    if whole.changes:
        # What belongs to no one op: the switch of the whole build, or the work of --partial.
        yield request
