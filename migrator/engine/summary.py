"""Turns the planner's state into the `Outcome` that reports read."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from migrator.core.finding import Finding, Superseded
from migrator.core.outcome import Holder, Level, Message, OpStatus, Outcome, State
from migrator.core.request import BACKENDS
from migrator.core.span import Span
from migrator.core.workspace import readable
from migrator.engine.holders import Holders
from migrator.engine.reading.leave_out import can_be_left_out, leave_out_advice
from migrator.engine.survey import Survey
from migrator.model.files import language_of
from migrator.model.ops import QUANTIZED, Op, backend_of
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


def in_order(messages: Iterable[Message]) -> tuple[Message, ...]:
    place_first = attrgetter("path", "line", "column", "rule", "text", "end_line")
    return tuple(sorted(dict.fromkeys(messages), key=place_first))


class Summary:
    def __init__(
        self, survey: Survey, ops: Sequence[Op], blockers: Mapping[str, list[Finding]]
    ) -> None:
        """`blockers` has those of each source that the ops need."""
        self._survey, self._project, self._graph = survey, survey.project, survey.graph
        self._ops, self._blockers = ops, blockers
        self._messages: dict[tuple[Span, str, str], Message] = {}
        self._holding: dict[Span, Holder] = {}

    @cached_property
    def _holders(self) -> Holders:
        return Holders(self._survey)

    def outcome(self, draft: Draft | None, chosen: set[str]) -> Outcome:
        project, forms = self._project, self._survey.forms
        blockers = map(self._blocker, self._blockers_of(self._blockers))
        findings: list[Finding] = []
        if draft:
            findings += filter(_is_news, draft.findings)
            findings += () if chosen else draft.late  # they belong to no source
            findings += self._outside_callers(chosen)
            findings += self._sources_for_old_torch()
        if not project.request.ops:
            findings += [
                Finding(Level.ERROR, Span(path, 0, 0), why, rule="parse")
                for path, why in project.unreadable.items()
                if path not in self._blockers and language_of(path)
            ]
        if project.request.ops:
            findings += self._quantized_kernels()
        if not project.sources:
            findings += self._skipped_programs()
        floors = sorted(map(forms.floor_of, chosen), key=lambda floor: floor.release)
        highest = {floor.backend: floor for floor in floors}
        return Outcome(
            project.request.root,
            draft.workspace.changes() if draft else (),
            in_order([*blockers, *(message_of(finding, project) for finding in findings)]),
            tuple(status for op in self._ops for status in self._statuses(op)),
            tuple(highest[backend] for backend in BACKENDS if backend in highest),
            tuple(forms.describe(chosen)),
        )

    def _blockers_of(self, sources: Iterable[str]) -> list[Finding]:
        """Less those that another of them stands for."""
        found = [finding for path in sources for finding in self._blockers[path]]
        ranges = {x.span for finding in found for x in finding.facts if isinstance(x, Superseded)}
        return [
            finding
            for finding in found
            if any(isinstance(fact, Superseded) for fact in finding.facts)
            or not any(span.covers(finding.span.before) for span in ranges)
        ]

    @cached_property
    def _leave_out_advice(self) -> str:
        blockers = (finding for findings in self._blockers.values() for finding in findings)
        return leave_out_advice(self._project, blockers)

    def _blocker(self, finding: Finding) -> Message:
        key = finding.span, finding.rule, finding.text
        if key not in self._messages:
            message = message_of(finding, self._project)
            advice = f"{message.advice} {self._survey.way_to_keep_pybind(finding)}".strip()
            if can_be_left_out(finding):
                advice = f"{advice} {self._leave_out_advice}".strip()
            symbol = readable(self._holders.name_at(finding.span))
            self._messages[key] = dataclasses.replace(message, advice=advice, symbol=symbol)
        return self._messages[key]

    def _holder(self, place: Span) -> Holder:
        if place not in self._holding:
            holders = self._holders
            owners = (op.name for op in self._project.ops if holders.is_own(op, place))
            self._holding[place] = Holder(readable(holders.name_at(place)), place.path, (*owners,))
        return self._holding[place]

    def _statuses(self, op: Op) -> Iterator[OpStatus]:
        wanted = (*self._graph.backends, *self._graph.backends_apart, "any")
        is_class = any(registration.kind == "class" for registration in op.registrations)
        for backend in (backend for backend in op.backends if backend in wanted):
            yield dataclasses.replace(self._status(op, backend), is_class=is_class)

    def _status(self, op: Op, backend: str) -> OpStatus:
        graph, keys = self._graph, op.keys(backend)
        own = graph.files_of(op, [backend])
        if not graph.legacy(own):
            return OpStatus(op.name, backend, State.PORTED, tuple(sorted(own)), keys=keys)
        needed = graph.closure(graph.seeds_of(op, backend))
        findings = self._blockers_of(needed)
        holders = {self._holder(finding.span) for finding in findings}
        held_by = tuple(sorted(holder for holder in holders if op.name not in holder.ops))
        others = {other.name for path in needed for other in graph.kernels_in[path]} - {op.name}
        return OpStatus(
            op.name,
            backend,
            State.BLOCKED if findings else State.AUTOMATIC,
            tuple(sorted(own | {path for path in needed if not graph.ops_in[path]})),
            in_order(map(self._blocker, findings)),
            tuple(sorted(others)),
            held_by,
            is_held_back=bool(holders) and len(held_by) == len(holders),
            keys=keys,
        )

    def _quantized_kernels(self) -> list[Finding]:
        text = "the op's kernel for quantized tensors stays legacy, as they have no stable form"
        kernels = (x for op in self._ops for x in op.registrations if backend_of(x) == QUANTIZED)
        places = (x.span for x in kernels if self._project.is_legacy(x.path))
        return [Finding(Level.NOTE, place, text, rule="left-behind") for place in places]

    def _skipped_programs(self) -> list[Finding]:
        """Say why a project that is full of ATen has nothing to port."""
        project, why = (
            self._project,
            "this is a program or a test, and no extension is built from it",
        )
        skipped = (path for path in project.code if language_of(path) and project.is_legacy(path))
        return [Finding(Level.NOTE, Span(x, 0, 0), why, rule="left-behind") for x in skipped]

    def _sources_for_old_torch(self) -> Iterator[Finding]:
        project = self._project
        for path, branch in project.for_old_torch.items() if not project.request.ops else ():
            text = (
                f"this file is left as it is: only the build of {branch} compiles it, "
                "and that torch has no stable ABI"
            )
            advice = "Delete it, or list it in a build for today's torch and run again."
            yield Finding(Level.NOTE, Span(path, 0, 0), text, advice, rule="left-behind")

    def _outside_callers(self, chosen: set[str]) -> list[Finding]:
        project = self._project
        current = (p for p in project.code if language_of(p) and p not in project.for_old_torch)
        outside = filter(project.is_outside, current)
        text = "this file is no part of the extension, but names a function whose signature changes"
        return [
            Finding(Level.NOTE, Span(path, 0, 0), text, "Port its calls.", rule="outside-caller")
            for path in outside
            if any(self._graph.may_share(source, path) for source in chosen)
        ]


def _is_news(finding: Finding) -> bool:
    """Leaves out the marks of --partial, and the blockers, which are listed already."""
    return bool(finding.rule) and finding.level is not Level.MANUAL and not finding.silent
