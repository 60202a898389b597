"""Keeps the macros, templates and inline functions that a source does not use from blocking it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from migrator.core.finding import Edit, Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.lex.conditions import compiled_code
from migrator.cpp.lex.outline import declarations, declarations_at
from migrator.cpp.typed.unit import Unit
from migrator.engine.reading.open_findings import open_findings

RULE = "unused-code"
# A library may call a function of one of these names, though the project never spells the call.
_CALLED_BY_LIBRARIES = frozenset({"swap", "begin", "end", "get", "hash_value"})
# Where a source that uses the code rewrites it differently, its rewrite wins: it saw the types.
_UNTYPED_PENALTY = 100


class _Definition(NamedTuple):
    name: str
    span: Span
    kind: str  # "macro", "template" or "function"


class UnusedCode:
    """Edits `findings`. `instantiated` has the name of each template that some parse typed."""

    def __init__(self, unit: Unit, instantiated: Collection[Span], findings: list[Finding]) -> None:
        self._unit, self._instantiated, self.findings = unit, instantiated, findings
        self.held: list[Finding] = []  # blockers that count only if the ported source fails there

    def settle(self, named_elsewhere: Collection[str]) -> None:
        definitions = list(self._definitions())
        reports = [x.span for x in self.findings if x.level in (Level.MANUAL, Level.NOTE)]
        if any(definition.span.covers(place) for definition in definitions for place in reports):
            here = self._reached(definitions, ())
            anywhere = self._reached(definitions, named_elsewhere)
            for definition in definitions:
                if definition.name not in here and not self._is_used(definition):
                    is_off = definition.name not in anywhere and self._switch_off(definition)
                    # A plain function is compiled, and so must be ported, whoever calls it.
                    if not is_off and definition.kind != "function":
                        self._hold(definition.span, only_fallbacks=False)
        for span in {self._idle_template(x.span) for x in self.findings if x.fallback}:
            if span:
                self._hold(span, only_fallbacks=True)

    def _definitions(self) -> Iterator[_Definition]:
        for path in self._unit.files:
            source = self._unit.source(path)
            for macro in source.macros:
                yield _Definition(macro.macro, Span(path, macro.start, macro.end), "macro")
            # A source's own code is the user's to delete; a header's is there for other sources.
            for outer in declarations(source) if path != self._unit.path else ():
                members = () if outer.is_template else outer.members
                for found in (outer, *(member for member in members if member.is_template)):
                    kind = "template" if found.is_template else "function"
                    is_optional = found.is_template or found.is_inline_function
                    if is_optional and found.name not in ("", *_CALLED_BY_LIBRARIES):
                        yield _Definition(found.name, Span(path, found.start, found.end), kind)

    def _reached(self, definitions: list[_Definition], seeds: Collection[str]) -> set[str]:
        """The seeds, the words outside the definitions, and those of the definitions they name."""
        reached = set(seeds)
        inside: dict[str, set[str]] = {definition.name: set() for definition in definitions}
        for path, text in self._unit.tree.texts.items():
            code, position = compiled_code(text), 0
            for name, span, _ in sorted(
                (x for x in definitions if x.span.path == path), key=lambda x: x.span
            ):
                reached.update(re.findall(r"\w+", code[position : span.start]))
                inside[name].update(re.findall(r"\w+", code[span.start : span.end]))
                position = max(position, span.end)
            reached.update(re.findall(r"\w+", code[position:]))
        while names := reached & inside.keys():
            reached.update(*(inside.pop(name) for name in names))
        return reached

    def _is_used(self, definition: _Definition) -> bool:
        """`##` and a library's macros can use what no token names."""
        span = definition.span
        if definition.kind != "macro":
            return any(map(span.covers, self._instantiated))
        typed = self._unit.coverage.typed
        return any(path == span.path and span.start <= at < span.end for path, at in typed)

    def _idle_template(self, place: Span) -> Span | None:
        """The function around the place, if it is a header's template and was not instantiated."""
        if place.path == self._unit.path or place.path not in self._unit.files:
            return None
        around = declarations_at(self._unit.source(place.path), place.start)
        if not any(declaration.is_template for declaration in around):
            return None
        inner = around[-1]
        span = Span(place.path, inner.start, inner.end)
        is_idle = inner.body <= place.start and not any(map(span.covers, self._instantiated))
        return span if is_idle else None

    def _hold(self, span: Span, *, only_fallbacks: bool) -> None:
        """A fallback's blocker is about a legacy name, which the re-check cannot miss."""
        kept = []
        for finding in self.findings:
            if not span.covers(finding.span):
                kept.append(finding)
            elif finding.level is Level.MANUAL and (finding.fallback or not only_fallbacks):
                self.held.append(finding)
            elif finding.edits:
                kept.append(replace(finding, preference=finding.preference - _UNTYPED_PENALTY))
            else:
                kept.append(finding)
        self.findings[:] = kept

    def _switch_off(self, definition: _Definition) -> bool:
        """Put the definition under `#if 0` if no rule could port it, and return whether it was."""
        span = definition.span
        source = self._unit.source(span.path)
        open_ = open_findings(self.findings, self._unit.tree.texts, lambda x: span.covers(x.span))
        levels = {Level.MANUAL}
        if definition.kind == "template" and "Tensor" in self._unit.text(span):
            levels.add(Level.NOTE)  # a call that could not be typed may not compile once ported
        trouble = next((finding for finding in open_ if finding.level in levels), None)
        start, end = source.line_start(span.start), source.line_end(span.end - 1)
        beside = compiled_code(source.text[start : span.start] + source.text[span.end : end])
        if trouble is None or beside.strip(" \t\n;"):
            return False
        self.findings[:] = [
            x for x in self.findings if not span.covers(x.span) or x.level is Level.NOTE
        ]
        opening = Edit(Span(span.path, start, start), "#if 0 // Unused, and not ported.\n")
        ends_line = source.text[end - 1] == "\n"
        closing = Edit(Span(span.path, end, end), "#endif\n" if ends_line else "\n#endif\n")
        text = f"nothing uses `{definition.name}`, and it has no port, so it is put under `#if 0`"
        advice = "Delete it, or port it by hand before you use it."
        self.findings.append(Finding(Level.FIX, span, edits=(opening, closing), rule=RULE))
        self.findings.append(Finding(Level.CHANGE, span.before, text, advice, rule=RULE))
        return True
