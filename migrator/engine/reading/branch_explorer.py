"""Chooses the further parses that show a source's skipped branches."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from migrator.core.span import Span
from migrator.cpp.lex.conditions import tested_names
from migrator.cpp.lex.outline import declarations_at
from migrator.cpp.lex.source import Directive
from migrator.cpp.parse.branches import Settings, as_flags, forcing, settings_for
from migrator.cpp.typed.unit import Unit
from migrator.engine.reading.branch_kinds import BranchKinds, PlacedBranch, Takers
from migrator.engine.reading.torch_words import TorchWords

MAX_EXTRA_PARSES = 32


class BranchExplorer:
    def __init__(self, unit: Unit, kinds: BranchKinds, words: TorchWords) -> None:
        self._unit, self._kinds, self._words = unit, kinds, words
        self._parses: list[tuple[Settings, list[Span]]] = [({}, unit.skipped)]
        self._involves_torch: dict[Span, bool] = {}
        unit.coverage.inactive = list(unit.skipped)

    def is_unseen(self, span: Span) -> bool:
        return any(inactive.covers(span) for inactive in self._unit.coverage.inactive)

    def wanted(self) -> Iterator[PlacedBranch]:
        """The branches that a parse could reach, that need one, and that none has shown."""
        for placed in self._kinds.branches:
            if self.is_unseen(placed.span) and self._reach(placed) is not None:
                is_built = self._kinds.takers(placed) in (Takers.BUILDS, Takers.UNKNOWN_BUILDS)
                if is_built and not self._is_never_compiled(placed) and self.involves_torch(placed):
                    yield placed

    def next_parse(self) -> tuple[PlacedBranch, Settings] | None:
        """Macros are tried first, since they switch every branch that depends on them."""
        tried = [as_flags(settings) for settings, _ in self._parses]
        for placed in self.wanted() if len(tried) <= MAX_EXTRA_PARSES else ():
            reach, solved = self._reach(placed) or {}, settings_for(placed.branch) or {}
            for settings in (reach | solved, solved | reach | forcing(placed.branch)):
                if as_flags(settings) not in tried:
                    return placed, settings
        return None

    def record(self, settings: Settings, skipped: list[Span]) -> list[Span]:
        """Note what a parse skipped. Returns the ranges that it was the first to show."""
        coverage = self._unit.coverage
        self._parses.append((settings, skipped))
        shown = [part for span in coverage.inactive for part in _outside(span, skipped)]
        coverage.inactive = [
            Span(old.path, max(old.start, new.start), min(old.end, new.end))
            for old in coverage.inactive
            for new in skipped
            if old.path == new.path and old.start < new.end and new.start < old.end
        ]
        return shown

    def involves_torch(self, placed: PlacedBranch) -> bool:
        if placed.span not in self._involves_torch:
            self._involves_torch[placed.span] = self._has_torch_code(placed.span, set())
        return self._involves_torch[placed.span]

    def _has_torch_code(self, span: Span, visited: set[str]) -> bool:
        """In the range, or in a header of the project that only the range includes."""
        unit = self._unit
        source = unit.source(span.path)
        inside = [x for x in source.directives if span.start <= x.start < span.end]
        text = unit.text(span)
        for line in (x for x in inside if not x.macro):
            start, end = line.start - span.start, line.end - span.start
            text = text[:start] + " " * (end - start) + text[end:]
        on_device = any(x.is_device_only for x in declarations_at(source, span.start))
        if self._words.spelled_in(text) if on_device else self._words.may_be_used_in(text):
            return True
        if any(self._is_given_torch_code(line.macro) for line in inside if line.params):
            return True
        headers = {path for line in inside for path in self.included_by(line)} - visited
        visited |= headers
        wholes = (Span(path, 0, len(unit.tree.texts[path])) for path in sorted(headers))
        return any(self._has_torch_code(whole, visited) for whole in wholes)

    def _is_given_torch_code(self, macro: str) -> bool:
        """Whether some use of the macro has an argument that its body may treat as a tensor."""
        unit = self._unit
        uses = (use for path in unit.files for use in unit.macros_of(path, macro))
        return any(
            self._words.may_be_used_in(argument.text)
            for use in uses
            if not any(
                x.is_device_only
                for x in declarations_at(unit.source(use.span.path), use.span.start)
            )
            for argument in use.args
        )

    def included_by(self, directive: Directive) -> list[str]:
        """The headers that the directive may name, among those not read by the first parse."""
        name, read = posixpath.basename(directive.header), self._unit.tree.included()
        return [x for x in self._unit.files if posixpath.basename(x) == name and x not in read]

    def _is_never_compiled(self, placed: PlacedBranch) -> bool:
        """It is an `#error`, a fallback for a macro that exists, or a test of ATen's own macros."""
        span, opening = placed.span, placed.branch.chain[0]
        source = self._unit.source(span.path)
        inside = [x for x in source.directives if span.start <= x.start < span.end]
        if any(x.name == "error" and x.depth == opening.depth + 1 for x in inside):
            return True
        tested = tested_names(placed.branch)
        has_code = source.code.index_at(span.start) != source.code.index_at(span.end)
        if (
            not has_code
            and len(placed.branch.chain) == 1
            and any(x.macro in tested for x in inside)
        ):
            return True
        return not set(tested).isdisjoint(self._unit.legacy_conditions.values())

    def _reach(self, placed: PlacedBranch) -> Settings | None:
        """The settings of the first parse that got as far as the branch's `#if`."""
        path = placed.span.path
        outer = self._kinds.around(placed.span)[:-1]
        parent = outer[-1].span if outer else Span(path, 0, len(self._unit.tree.texts[path]))
        reaching = (x for x, skipped in self._parses if not any(s.covers(parent) for s in skipped))
        return next(reaching, None)


def _outside(span: Span, holes: list[Span]) -> Iterator[Span]:
    start = span.start
    for hole in sorted(x for x in holes if x.path == span.path and x.start < span.end):
        if hole.start > start:
            yield Span(span.path, start, hole.start)
        start = max(start, hole.end)
    if start < span.end:
        yield Span(span.path, start, span.end)
