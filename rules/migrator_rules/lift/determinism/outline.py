"""Finds functions and their parameters from tokens alone, in text that was not parsed."""

from __future__ import annotations

from typing import NamedTuple

from migrator.api import Run

Range = tuple[int, int]  # token indices, both included
_AFTER_PARAMETERS = frozenset({"::", "->", "<", ">", ">>", "&", "*", ","})


class Body(NamedTuple):
    name: str  # "" for a lambda
    parameters: int  # the index of the `(`, or of the `{` of a lambda that has none
    brace: int


def enclosing_bodies(run: Run, index: int) -> list[Body]:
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
    return [tokens for tokens in found if words(run, tokens) != ["void"]]


def call_opener(run: Run, name: int) -> int | None:
    """The `(` after a function's name and template arguments, if there is one."""
    opener = (run.closing_angle(name + 1) or name) + 1
    return opener if run.text(opener) == "(" and opener in run.partner else None


def words(run: Run, tokens: Range) -> list[str]:
    return [token.text for token in run.tokens[tokens[0] : tokens[1] + 1]]
