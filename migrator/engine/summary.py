"""Turns the planner's state into the `Outcome` that reports read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from migrator.core.finding import Finding
from migrator.core.outcome import Level, Message, OpStatus, Outcome, State
from migrator.core.request import BACKENDS
from migrator.core.span import Span
from migrator.core.workspace import readable
from migrator.engine.floors import backend_of, floor_of
from migrator.engine.graph import Graph
from migrator.model.files import language_of
from migrator.model.ops import Op
from migrator.model.project import Project

if TYPE_CHECKING:
    from migrator.engine.draft import Draft


def message_of(finding: Finding, project: Project) -> Message:
    path, start, end = finding.span
    if finding.edits:
        end = max(edit.span.end for edit in finding.edits)
    text = project.text(path) if project.workspace.exists(path) else ""
    line = text.count("\n", 0, start) + 1
    column = len(readable(text[text.rfind("\n", 0, start) + 1 : start])) + 1
    last = line + text.count("\n", start, max(end - 1, start))
    words = readable(finding.text), readable(finding.advice)
    return Message(finding.rule, finding.level, path, line, column, last, *words)


class Summary:
    def __init__(
        self,
        project: Project,
        graph: Graph,
        ops: Sequence[Op],
        blockers: Mapping[str, list[Finding]],
    ) -> None:
        self._project, self._graph, self._ops, self._blockers = project, graph, ops, blockers

    def outcome(self, draft: Draft | None, chosen: set[str]) -> Outcome:
        project = self._project
        findings = [finding for each in self._blockers.values() for finding in each]
        if draft:
            findings += filter(_is_news, draft.findings)
            findings += self._outside_callers(chosen)
        if not project.request.ops:
            findings += [
                Finding(Level.ERROR, Span(path, 0, 0), why, rule="parse")
                for path, why in project.unreadable.items()
                if path not in self._blockers and language_of(path)
            ]
        used = {backend_of(path) for path in chosen}
        return Outcome(
            project.request.root,
            draft.workspace.changes() if draft else (),
            self._messages(findings),
            tuple(status for op in self._ops for status in self._statuses(op)),
            tuple(floor_of(project, backend) for backend in BACKENDS if backend in used),
        )

    def _messages(self, findings: Iterable[Finding]) -> tuple[Message, ...]:
        found = {message_of(finding, self._project) for finding in findings}
        return tuple(sorted(found, key=lambda m: (m.path, m.line, m.column, m.rule, m.text)))

    def _statuses(self, op: Op) -> Iterator[OpStatus]:
        graph, wanted = self._graph, self._project.request.backends
        needed = graph.closure(graph.files_of(op, wanted))
        blockers = self._messages(f for path in needed for f in self._blockers[path])
        others = {other.name for path in needed for other in graph.ops_in[path]} - {op.name}
        for backend in op.backends:
            if backend == "any" or backend in wanted:
                own = graph.files_of(op, [backend])
                if not graph.legacy(own):
                    yield OpStatus(op.name, backend, State.PORTED, tuple(sorted(own)))
                    continue
                state = State.BLOCKED if blockers else State.AUTOMATIC
                files = tuple(sorted(own | {path for path in needed if not graph.ops_in[path]}))
                yield OpStatus(op.name, backend, state, files, blockers, tuple(sorted(others)))

    def _outside_callers(self, chosen: set[str]) -> list[Finding]:
        project = self._project
        outside = (p for p in project.code if language_of(p) and project.is_outside(p))
        text = "this file is no part of the extension, but names a function whose signature changes"
        return [
            Finding(Level.NOTE, Span(path, 0, 0), text, "Port its calls.", rule="outside-caller")
            for path in self._graph.mentioning(chosen, outside)
        ]


def _is_news(finding: Finding) -> bool:
    """Leaves out the marks of --partial, and the blockers, which are listed already."""
    return bool(finding.rule) and finding.level is not Level.MANUAL and not finding.silent
