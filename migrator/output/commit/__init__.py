"""`--commit`: a branch with one commit per op and backend.

Each commit is a whole run of the engine on the commit before it, so each has been type-checked
as a tree of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from migrator.core.outcome import FileChange, Outcome, State
from migrator.core.request import BACKENDS
from migrator.engine import pipeline
from migrator.output import write
from migrator.output.commit.branch import Branch
from migrator.output.commit.message import commit_message, preparation_message
from migrator.output.report.digest import in_backend_order

if TYPE_CHECKING:
    from migrator.core.request import Request


def commit_ports(
    request: Request, say: Callable[[str], None], plan: Callable[[Request], Outcome] = pipeline.plan
) -> Outcome:
    """Ports and commits step by step. The result describes the branch as a whole."""
    changes: dict[str, FileChange] = {}
    with write.locked(request.root, on_wait=say):
        for line in write.recover(request.root):
            say(line)
        branch = Branch(request.root)
        whole = plan(request)
        branch.check_can_hold(whole.changes)
        steps = _steps(request, whole, plan)
        for changed, message in (commit for step in steps for commit in _commits(step)):
            branch.commit(changed, message)
            say(f"committed on {branch.name}: {message.splitlines()[0]}")
            for change in changed:
                changes[change.path] = replace(changes.get(change.path, change), after=change.after)
    net = (changes[path] for path in sorted(changes))
    return replace(whole, changes=tuple(change for change in net if change.before != change.after))


def _commits(step: Outcome) -> Iterator[tuple[tuple[FileChange, ...], str]]:
    """The changes and message of each commit. A legacy-to-legacy step gets one of its own."""
    rest = {change.path: change for change in step.changes}
    for change in step.preparation:
        final = rest[change.path].after if change.path in rest else change.before
        rest[change.path] = FileChange(change.path, change.after, final)
    if step.preparation:
        yield step.preparation, preparation_message(step)
    if changed := tuple(each for _, each in sorted(rest.items()) if each.before != each.after):
        yield changed, commit_message(step)


def _steps(
    request: Request, whole: Outcome, plan: Callable[[Request], Outcome]
) -> Iterator[Outcome]:
    """Each is planned once the one before it is on disk. Ops that share a file move in one."""
    left = _automatic(whole)
    while left:
        op = min(op for op, _ in left)
        backend = in_backend_order(backend for each, backend in left if each == op)[0]
        backends = (backend,) if backend in BACKENDS else request.backends
        step = plan(request._replace(ops=(op,), backends=backends, partial=False))
        left -= {(op, backend), *_automatic(step)}
        if step.changes:
            yield step
    # What belongs to no one op: the switch of the whole build, or the work of --partial.
    if whole.changes and (request.partial or not request.ops):
        last = plan(request)
        if last.changes:
            yield last


def _automatic(outcome: Outcome) -> set[tuple[str, str]]:
    return {
        (status.op, status.backend) for status in outcome.ops if status.state is State.AUTOMATIC
    }
