"""What rules see without types: macro calls and qualified names, in every branch and macro."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from migrator.core.span import EXPRESSION, Span
from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import Directive, Source
from migrator.cpp.lex.tokens import Token, string_value

ROOTS = frozenset({"at", "c10", "torch", "caffe2", "pybind11", "py"})
_STABLE = (("torch", "stable"), ("torch", "headeronly"))


@dataclass(frozen=True)
class Piece:
    """Some tokens. In an f-string, a hole for their rewritten text."""

    span: Span
    tokens: tuple[Token, ...]
    text: str
    is_expression = False

    @classmethod
    def of(cls, path: str, source: Source, run: Run, first: int, last: int) -> Piece:
        tokens = tuple(run.tokens[first : last + 1])
        start = run.tokens[first].start
        end = tokens[-1].end if tokens else start
        return cls(Span(path, start, end), tokens, source.text[start:end])

    @property
    def anchor(self) -> Span:
        return self.span

    @property
    def expression(self) -> str:
        """A hole that the engine puts in parentheses where its surroundings need them."""
        return self.span.hole(EXPRESSION)

    @property
    def string(self) -> str | None:
        """The value, if the tokens are all string literals."""
        if not self.tokens or any(token.kind != "string" for token in self.tokens):
            return None
        return "".join(string_value(token.text) for token in self.tokens)

    def __str__(self) -> str:
        return str(self.span)


@dataclass(frozen=True)
class Macro:
    """`NAME(args)`, or a bare `NAME`. It need not be a macro: any identifier can be matched."""

    name: str
    anchor: Span  # the name
    span: Span  # the name and the arguments
    args: tuple[Piece, ...]  # split as C++ reads them, so that a lambda is one argument
    called: bool
    statement: Span  # with the `;` that follows, if one does
    body: Span | None  # the `{...}` that follows
    define: Directive | None  # the `#define` that it stands in
    is_expression = False


@dataclass(frozen=True)
class Name:
    """A name of torch's, however the code reaches it: qualified, aliased or through `using`."""

    parts: tuple[str, ...]  # in full, such as ("at", "ScalarType", "Half")
    span: Span
    ends: tuple[int, ...]  # where each part ends; parts that the code leaves out end at the start
    before: str  # "using", "using namespace", "namespace alias" or ""
    statement: Span  # the whole `using ...;`, where `before` is set
    is_expression = False

    @property
    def anchor(self) -> Span:
        return self.span

    @property
    def key(self) -> str:
        """Without the first namespace, since `at`, `c10` and `torch` re-export one another.

        A name of pybind11's starts with `pybind11`, also where the code writes `py`.
        """
        return "::".join(("pybind11", *self.parts[1:]) if self.is_pybind else self.parts[1:])

    @property
    def is_pybind(self) -> bool:
        return self.parts[0] in ("py", "pybind11")

    @property
    def is_qualified(self) -> bool:
        return len(self.ends) < 2 or self.ends[-2] > self.span.start

    def prefix(self, count: int) -> Span:
        """The range of the first `count` parts."""
        return self.span._replace(end=self.ends[count - 1])

    def __str__(self) -> str:
        return str(self.span)


def macro_at(path: str, source: Source, run: Run, index: int) -> Macro:
    token, last = run.tokens[index], index
    called = run.text(index + 1) == "(" and index + 1 in run.partner
    args: tuple[Piece, ...] = ()
    if called:
        last = run.partner[index + 1]
        args = tuple(Piece.of(path, source, run, *part) for part in run.split(index + 1))
    span = Span(path, token.start, run.tokens[last].end)
    statement = span._replace(end=run.tokens[last + (run.text(last + 1) == ";")].end)
    body = None
    if run.text(last + 1) == "{" and last + 1 in run.partner:
        body = Span(path, run.tokens[last + 1].start, run.tokens[run.partner[last + 1]].end)
    anchor, define = Span(path, token.start, token.end), source.directive_at(token.start)
    return Macro(token.text, anchor, span, args, called, statement, body, define)


def qualified_names(
    path: str, source: Source, aliases: dict[str, tuple[str, ...]]
) -> Iterator[Name]:
    """`aliases` holds the namespace aliases met so far, and gains those of this file."""
    for run in source.runs:
        for index, token in enumerate(run.tokens):
            if (token.text in ROOTS or token.text in aliases) and (
                name := _name_at(path, run, index)
            ):
                if token.text not in ROOTS:
                    hidden = (name.span.start,) * (len(aliases[token.text]) - 1)
                    parts = (*aliases[token.text], *name.parts[1:])
                    name = replace(name, parts=parts, ends=(*hidden, *name.ends))
                if name.before == "namespace alias":
                    aliases[run.text(run.index_at(name.statement.start) + 1)] = name.parts
                yield name


def imported_names(
    path: str, source: Source, imported: Mapping[str, tuple[str, ...]]
) -> Iterator[Name]:
    """Each unqualified use of those words, which `imported` maps to their full names."""
    for run in source.runs if not source.names.isdisjoint(imported) else ():
        for index, token in enumerate(run.tokens):
            if token.text in imported and run.text(index - 1) not in ("::", ".", "->", "##"):
                parts, span = imported[token.text], Span(path, token.start, token.end)
                yield Name(parts, span, (*(span.start for _ in parts[1:]), span.end), "", span)


def _name_at(path: str, run: Run, index: int) -> Name | None:
    first, last = run.name_start(index), index
    # After `->` a qualified name is a trailing return type, and a lone one is no name of torch's.
    if first < index - 1 or run.text(first - 1) in (".", "##"):
        return None
    while run.text(last + 1) == "::" and run.is_name(last + 2):
        last += 2
    tokens = run.tokens[index : last + 1 : 2]
    parts = tuple(token.text for token in tokens)
    lead = [run.text(first - back) for back in (3, 2, 1)]
    before, opening = "", first
    if lead[1:] == ["using", "namespace"]:
        before, opening = "using namespace", first - 2
    elif lead[0] == "namespace" and lead[2] == "=":
        before, opening = "namespace alias", first - 3
    elif lead[2] == "using" and run.text(last + 1) == ";":
        before, opening = "using", first - 1
    if parts[:2] in _STABLE or (not before and (len(parts) == 1 or lead[2] == "namespace")):
        return None
    span = Span(path, run.tokens[first].start, tokens[-1].end)
    closing = last + (bool(before) and run.text(last + 1) == ";")
    statement = Span(path, run.tokens[opening].start, run.tokens[closing].end)
    return Name(parts, span, tuple(token.end for token in tokens), before, statement)
