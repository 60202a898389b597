"""Gives each blocker to a symbol, and tells an op's own blockers from those that hold it back."""

from __future__ import annotations

import re
from collections import defaultdict

from migrator.core.span import Span
from migrator.cpp.lex.source import lex, lex_directives
from migrator.engine.survey import Survey
from migrator.model.ops import Op
from migrator.model.symbols import Symbol, last_name


class Holders:
    def __init__(self, survey: Survey) -> None:
        self._project, self._graph = survey.project, survey.graph.symbols
        self._by_file: dict[str, set[Symbol]] = defaultdict(set)
        for source in self._graph.sources.values():
            for symbol in source.links.symbols:
                self._by_file[symbol.span.path].add(symbol)
        self._reached: dict[str, set[Symbol]] = {}
        self._macros: dict[str, dict[str, set[str]]] = {}
        self._words: dict[Span, set[str]] = {}

    def name_at(self, place: Span) -> str:
        """The function, variable, type or macro that a blocker there belongs to, or ""."""
        symbol = self._symbol_at(place)
        return self._macro_at(place) or (symbol.name if symbol else "")

    def is_own(self, op: Op, place: Span) -> bool:
        """Whether the op's own code has or reaches a blocker there."""
        registered = [registration.span for registration in op.registrations]
        if op.name not in self._reached:
            self._reached[op.name] = self._graph.reached_from(registered)
        reached = self._reached[op.name]
        code = [*registered, *(symbol.span for symbol in reached)]
        if any(span.covers(place.before) for span in registered):
            return True
        if macro := self._macro_at(place):
            return any(macro in self._words_in(span) for span in code)
        if self._is_in_using(place):
            return False  # each use of the name is a blocker too
        if symbol := self._symbol_at(place):
            return symbol in reached
        if self._is_in_registration_of_another(place):
            return False
        if place.path in self._project.code and place.path not in self._graph.sources:
            # A source that does not parse has no symbols, so its text stands in for them.
            whole = Span(place.path, 0, len(self._project.text(place.path)))
            if any(last_name(x.key) in self._words_in(whole) for x in reached if "@" not in x.key):
                return True
        return place.path not in self._project.code or any(x.path == place.path for x in code)

    def _is_in_using(self, place: Span) -> bool:
        """Whether it stands in a using-declaration or a using-directive."""
        before = self._text(place._replace(start=0, end=place.start)).rpartition("\n")[2]
        return bool(re.fullmatch(r"\s*using\s+(namespace\s+)?[\w:]*", before))

    def _is_in_registration_of_another(self, place: Span) -> bool:
        spans = (registration.span for registration in self._project.registrations)
        return any(span.covers(place.before) for span in spans)

    def _symbol_at(self, place: Span) -> Symbol | None:
        """The innermost one whose name the code spells, which a registration block's is not."""
        around = (x for x in self._by_file[place.path] if x.span.start <= place.start < x.span.end)
        named = (x for x in around if last_name(x.key) in self._text(x.span))
        return min(named, key=lambda x: (x.span.end - x.span.start, x.key), default=None)

    def _macro_at(self, place: Span) -> str:
        if place.path not in self._project.code or not place.end:
            return ""
        directive = lex(self._project.text(place.path)).directive_at(place.start)
        return directive.macro if directive else ""

    def _text(self, span: Span) -> str:
        return self._project.text(span.path)[span.start : span.end] if span.end else ""

    def _words_in(self, span: Span) -> set[str]:
        """The names in the range, and in the project's macros that it uses."""
        if span not in self._words:
            words = set(re.findall(r"\w+", self._text(span)))
            bodies = self._macros_reached_by(span.path)
            pending = list(words & bodies.keys())
            while pending:
                found = bodies[pending.pop()] - words
                words |= found
                pending += found & bodies.keys()
            self._words[span] = words
        return self._words[span]

    def _macros_reached_by(self, path: str) -> dict[str, set[str]]:
        """The words in the body of each macro of the file and of its headers."""
        if path not in self._macros:
            bodies = self._macros[path] = defaultdict(set)
            for file in self._project.closure(path):
                for macro in lex_directives(self._project.text(file)).macros:
                    bodies[macro.macro].update(token.text for token in macro.run.tokens)
        return self._macros[path]
