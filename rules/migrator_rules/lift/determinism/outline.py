"""Functions and statements, from tokens alone, so that legacy and rewritten text read alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import Run

Range = tuple[int, int]  # token indices, both included
_AFTER_PARAMETERS = frozenset({"::", "->", "<", ">", ">>", "&", "*", ","})
_CONTROL = ("if", "for", "while", "switch")


class Body(NamedTuple):
    name: str  # "" for a lambda
    parameters: int  # the index of the `(`, or of the `{` of a lambda that has none
    brace: int


def bodies_round(run: Run, index: int) -> list[Body]:
    """The function that holds the token, and then the lambdas within it that do."""
    found: list[Body] = []
    braces = (at for at, to in run.partner.items() if at < index < to and run.text(at) == "{")
    for brace in sorted(braces):
        close = brace - 1
        while run.kind(close) in ("name", "number") or run.text(close) in _AFTER_PARAMETERS:
            close -= 1
        if run.text(close) == "]" and close == brace - 1 and found:
            found.append(Body("", brace, brace))
        if run.text(close) != ")" or run.text(close + 1) in ("namespace", "struct", "class"):
            continue
        opener = run.partner.get(close, close)
        name = (run.opening_angle(opener - 1) if run.text(opener - 1) == ">" else None) or opener
        if run.text(opener - 1) == "]":
            found.append(Body("", opener, brace))
        elif not found and run.is_name(name - 1):
            found.append(Body(run.text(name - 1), opener, brace))
    return found


def parameters(run: Run, opener: int) -> list[Range]:
    """Each parameter's type and name, without its default."""
    found = []
    for first, last in run.split(opener):
        default = next((at for at in range(first, last) if run.text(at) == "="), last + 1)
        found.append((first, default - 1))
    return [each for each in found if words(run, each) != ["void"]]


def call_opener(run: Run, name: int) -> int | None:
    """The `(` after a function's name and template arguments, if there is one."""
    opener = (run.closing_angle(name + 1) or name) + 1
    return opener if run.text(opener) == "(" and opener in run.partner else None


def words(run: Run, tokens: Range) -> list[str]:
    return [token.text for token in run.tokens[tokens[0] : tokens[1] + 1]]


class Statement(NamedTuple):
    kind: str  # "block", "if", "for", "while", "switch" or "simple"
    first: int
    last: int
    head: Range = (0, -1)  # what stands in the parentheses
    parts: tuple[Statement, ...] = ()

    def holds(self, index: int) -> bool:
        return self.first <= index <= self.last


def statement_at(run: Run, first: int) -> Statement:
    word = run.text(first)
    if word == "{":
        last = run.partner.get(first, first)
        return Statement("block", first, last, parts=tuple(_statements(run, first + 1, last)))
    opener = first + 1 + (run.text(first + 1) == "constexpr")
    if word in _CONTROL and opener in run.partner:
        close = run.partner[opener]
        parts = [statement_at(run, close + 1)]
        if word == "if" and run.text(parts[0].last + 1) == "else":
            parts.append(statement_at(run, parts[0].last + 2))
        return Statement(word, first, parts[-1].last, (opener + 1, close - 1), tuple(parts))
    if word in ("try", "do", "@") and run.text(brace := first + 1 + (word == "@")) == "{":
        return statement_at(run, brace)._replace(first=first)
    last = first
    while run.text(last) not in (";", "") and run.text(last + 1) != "}":
        last = max(run.partner.get(last, last + 1), last + 1)
    return Statement("simple", first, last)


def _statements(run: Run, first: int, end: int) -> Iterator[Statement]:
    while first < end:
        yield (statement := statement_at(run, first))
        first = statement.last + 1
