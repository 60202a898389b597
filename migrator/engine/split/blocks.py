"""The blocks that register ops, read statement by statement so that they can be divided."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from migrator.core.errors import CannotPort
from migrator.core.finding import Edit
from migrator.core.span import Span
from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import Source, lex
from migrator.model.project import Project
from migrator.model.registrations import Registration

_BLOCK_MACROS = ("TORCH_LIBRARY", "STABLE_TORCH_LIBRARY", "PYBIND11_MODULE")
_SCOPES = ("namespace", "extern")
_BOUND_IN_PYTHON = ("pybind", "class")


@dataclass(frozen=True)
class Block:
    """A library or module block, a function that one hands `m` to, or a `RegisterOperators`."""

    span: Span
    name: Span  # its macro, or the function's name
    statements: tuple[Span, ...]
    registrations: tuple[Registration, ...]
    source: Source

    def text(self, span: Span) -> str:
        return self.source.text[span.start : span.end]

    def _in(self, statement: Span) -> list[Registration]:
        return [x for x in self.registrations if statement.covers(x.span)]

    def code_without(self, moved: Collection[Registration]) -> Iterator[Span]:
        """The ranges that the stable library keeps."""
        for statement in self.statements:
            own = self._in(statement)
            if any(entry in moved for entry in own):
                yield from (entry.span for entry in own if entry not in moved)
            else:
                yield statement

    def stable_edits(self, moved: Collection[Registration], fallback: str) -> Iterator[Edit]:
        """Drop what moves. A name that Python saw is taken from the module `fallback` instead."""
        if self.text(self.name).endswith("_IMPL") and not any(self.code_without(moved)):
            yield Edit(self.span, "")
            return
        named: set[str] = set()
        for statement in self.statements:
            own = self._in(statement)
            gone = [entry for entry in own if entry in moved]
            bound = [x.name for x in gone if x.kind in _BOUND_IN_PYTHON and x.name not in named]
            named.update(bound)
            if gone and len(gone) == len(own) and not bound:
                yield Edit(statement, "")
            elif gone and len(gone) == len(own):
                handle = self._handle(gone[0])
                imported = f'pybind11::module_::import("{fallback}")'
                lines = (f'{handle}.attr("{name}") = {imported}.attr("{name}");' for name in bound)
                yield Edit(statement, "\n".join(lines))
            elif bound:
                why = "one statement binds both blocked functions and others"
                raise CannotPort(why, "Give each a statement of its own.", statement.before)
            else:
                yield from map(self._unchained, gone)

    def legacy_edits(self, moved: Collection[Registration], binders: set[str]) -> Iterator[Edit]:
        """Keep what moves, and the calls of `binders`: the functions that register some of it."""
        kept = [x for x in self.statements if self._keeps(x, moved, binders)]
        if not kept:
            yield Edit(self.span, "")
            return
        if self.text(self.name) == "TORCH_LIBRARY":
            yield Edit(self.name, "TORCH_LIBRARY_FRAGMENT")  # a namespace has one owner
        for statement in self.statements:
            if statement in kept:
                yield from (self._unchained(x) for x in self._in(statement) if x not in moved)
            else:
                yield Edit(statement, "")

    def moves_any(self, moved: Collection[Registration], binders: set[str]) -> bool:
        return any(self._keeps(statement, moved, binders) for statement in self.statements)

    def _keeps(self, statement: Span, moved: Collection[Registration], binders: set[str]) -> bool:
        words = {token.text for token in lex(self.text(statement)).code.tokens}
        return any(entry in moved for entry in self._in(statement)) or not binders.isdisjoint(words)

    def _handle(self, registration: Registration) -> str:
        """The module that the registration adds to: `m` of `m.def(` or of `class_<T>(m, `."""
        run, opener = self.source.locate(registration.start)
        return run.text(
            opener + 1 if registration.kind == "class" else run.postfix_start(opener - 1)
        )

    def _unchained(self, registration: Registration) -> Edit:
        """Take one `.def(...)` or `.op(...)` out of a chain of them."""
        run, opener = self.source.locate(registration.start)
        is_first = run.text(opener - 3) != ")"
        is_last = run.text(run.skip(opener) + 1) != "."
        if run.text(opener - 2) != "." or (is_first and is_last):
            why = "one statement registers both blocked ops and others"
            place = registration.span.before
            raise CannotPort(why, "Give each a statement of its own.", place)
        return Edit(Span(registration.path, run.tokens[opener - 3].end, registration.end), "")


def blocks_in(project: Project, path: str) -> list[Block]:
    own = tuple(registration for registration in project.registrations if registration.path == path)
    source = lex(project.text(path))
    run, blocks = source.code, []
    for first, last in _declarations(run, 0, len(run) - 1):
        span = _span(path, run, first, last)
        inside = tuple(entry for entry in own if span.covers(entry.span))
        if inside or run.text(first).startswith(_BLOCK_MACROS):
            opener = next(at for at in range(first, last + 1) if run.text(at) == "(" or at == last)
            is_body = run.text(last) == "}"
            parts = statements(run, run.partner[last] + 1, last - 1) if is_body else [(first, last)]
            listed = tuple(_span(path, run, *part) for part in parts)
            blocks.append(
                Block(span, _span(path, run, opener - 1, opener - 1), listed, inside, source)
            )
    return blocks


def statements(run: Run, first: int, last: int) -> Iterator[tuple[int, int]]:
    """The first and last token of each statement or declaration in that range of tokens."""
    start = at = first
    while at <= last:
        end = run.partner.get(at, at) if run.text(at) in ("(", "[", "{") else at
        closes = run.text(end) == "}" and run.text(end + 1) not in (";", ",", ".", "(", "else")
        if run.text(end) == ";" or closes or end >= last:
            yield start, min(end, last)
            start = end + 1
        at = end + 1


def _declarations(run: Run, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Like `statements`, but it looks into namespaces."""
    for start, end in statements(run, first, last):
        closer = end - (run.text(end) == ";")
        opener = run.partner.get(closer, start) if run.text(closer) == "}" else start
        head = [run.text(at) for at in range(start, opener)]
        if "(" not in head and "=" not in head and any(word in head for word in _SCOPES):
            yield from _declarations(run, opener + 1, closer - 1)
        else:
            yield start, end


def declarations_in(path: str, source: Source) -> list[Span]:
    """The range of each declaration that stands at namespace level."""
    run = source.code
    return [_span(path, run, *bounds) for bounds in _declarations(run, 0, len(run) - 1)]


def _span(path: str, run: Run, first: int, last: int) -> Span:
    return Span(path, run.tokens[first].start, run.tokens[last].end)
