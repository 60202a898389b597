"""Runs the project rules phase by phase, and applies the edits that they return."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby

from migrator.core.edits import Operation, Rewrite, rewrites_between
from migrator.core.errors import CannotPort
from migrator.core.finding import Finding, manual, refusal
from migrator.core.span import Span
from migrator.core.workspace import Workspace
from migrator.engine.compose.marks import is_suppressed
from migrator.engine.merge import merge
from migrator.engine.port import Port
from migrator.engine.registry import Handler, Phase

_OVERLAP_ADVICE = "Leave one of the two rules out with --ignore, and make its edit by hand."
# The place for a blocker that names none. No source reaches it, so it blocks them all.
_WHOLE_PROJECT = Span(".", 0, 0)


def run_project_rules(port: Port, handlers: Sequence[Handler]) -> Iterator[Finding]:
    """Edit `port.workspace`, and yield the findings. The handlers are sorted by their order."""
    for _, phase in groupby(handlers, key=_phase_of):
        yield from _run_phase(port, phase)


def _phase_of(handler: Handler) -> Hashable:
    """A handler that is ordered by a plain number is a phase by itself."""
    order = handler.trigger.order
    return order if isinstance(order, Phase) else handler


def _run_phase(port: Port, handlers: Iterable[Handler]) -> Iterator[Finding]:
    rewrites: dict[str, list[tuple[str, Rewrite]]] = defaultdict(list)
    operations: list[tuple[str, Operation]] = []
    for handler in handlers:
        for result in _results(port, handler):
            if isinstance(result, Rewrite):
                rewrites[result.path].append((handler.rule, result))
            elif isinstance(result, Operation):
                operations.append((handler.rule, result))
            elif not _is_suppressed(
                finding := dataclasses.replace(result, rule=handler.rule), port
            ):
                yield finding
    for path, proposed in rewrites.items():
        yield from _apply_rewrites(port.workspace, path, proposed)
    yield from _apply_operations(port.workspace, operations)


def _is_suppressed(finding: Finding, port: Port) -> bool:
    path = finding.span.path
    return path in port.project.code and is_suppressed(finding, port.project.text(path))


def _results(port: Port, handler: Handler) -> list[Finding | Rewrite | Operation]:
    """Each handler gets a workspace of its own, and what it writes there counts as a rewrite."""
    own = dataclasses.replace(port, workspace=port.workspace.fork())
    try:
        results = list(handler.function(own))
    except CannotPort as error:
        return [refusal(error, _WHOLE_PROJECT)]
    return [*results, *rewrites_between(port.workspace, own.workspace)]


def _apply_rewrites(
    workspace: Workspace, path: str, proposed: Sequence[tuple[str, Rewrite]]
) -> Iterator[Finding]:
    try:
        text = merge(workspace.read_or_none(path), [rewrite.text for _, rewrite in proposed])
    except CannotPort as error:
        yield _overlap(Span(path, 0, 0), error.why, (rule for rule, _ in proposed))
        return
    if text is None:
        workspace.remove(path)
    else:
        workspace.write(path, text)


def _apply_operations(
    workspace: Workspace, operations: Sequence[tuple[str, Operation]]
) -> Iterator[Finding]:
    decided: dict[Hashable, tuple[str, Operation]] = {}
    for rule, operation in operations:
        if earlier := decided.get(operation.subject):
            if earlier[1] != operation:
                yield _overlap(_WHOLE_PROJECT, str(operation.subject), (earlier[0], rule))
            continue
        decided[operation.subject] = rule, operation
        try:
            operation.apply(workspace)
        except CannotPort as error:
            yield dataclasses.replace(refusal(error, _WHOLE_PROJECT), rule=rule)


def _overlap(place: Span, what: str, rules: Iterable[str]) -> Finding:
    text = f"{what} needs two different edits ({' and '.join(sorted(set(rules)))})"
    return dataclasses.replace(manual(place, text, _OVERLAP_ADVICE), rule="overlap")
