"""The conditions under which a function reaches one of its tokens."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import CannotPort, Run
from migrator_rules.lift.determinism.outline import Range, Statement, statement_at, words

Test = tuple[Range, bool]  # a condition, and the value that it must have


class Guard(NamedTuple):
    tests: tuple[Test, ...]
    is_exit: bool  # the token is reached unless all the tests hold, rather than if they do


def guards(run: Run, brace: int, index: int) -> list[Guard]:
    """Loops are taken to run. Code that throws is no exit: the call fails with or without it."""
    return list(_guards(run, statement_at(run, brace), index))


def _guards(run: Run, statement: Statement, index: int) -> Iterator[Guard]:
    if statement.kind == "simple":
        yield from _in_expression(run, statement.first, statement.last, index)
    elif statement.kind == "switch":
        raise CannotPort("a `switch`")
    for number, part in enumerate(statement.parts):
        if part.holds(index):
            if statement.kind == "if":
                yield Guard(((statement.head, number == 0),), is_exit=False)
            yield from _guards(run, part, index)
            return
        if statement.kind == "block":
            yield from (Guard(tests, is_exit=True) for tests in _exits(run, part))


def _in_expression(run: Run, first: int, last: int, index: int) -> Iterator[Guard]:
    start, question, in_else = first, None, False
    at = first
    while at < index:
        word, close = run.text(at), run.partner.get(at, at)
        if close > index:
            break
        if word in ("return", "=", ",") and question is None:
            start = at + 1
        elif word == "?":
            if question is not None:
                raise CannotPort("nested `?:`")
            question = at
        in_else |= word == ":"
        at = max(close, at) + 1
    if question is not None:
        yield Guard((((start, question - 1), not in_else),), is_exit=False)
    if {"&&", "||", "case"} & set(words(run, (question or start, at))):
        raise CannotPort("`&&` or `||`")
    if at < index and run.text(at) == "{":
        if run.text(start) == "[" and start > first and run.text(run.partner[at] + 1) != "(":
            raise CannotPort("a lambda that is called later")
        yield from guards(run, at, index)
    elif at < index:
        inner = next(part for part in run.split(at) if part[1] >= index)
        yield from _in_expression(run, *inner, index)


def _exits(run: Run, statement: Statement) -> Iterator[tuple[Test, ...]]:
    """Each way out of the function, or on to a loop's next round, as the tests that lead there."""
    if statement.kind == "simple":
        at = statement.first
        while at <= statement.last:
            if run.text(at) in ("return", "continue", "break", "goto"):
                if at > statement.first:
                    raise CannotPort(f"an earlier `{run.text(at)}`")
                yield ()
            at = max(run.partner.get(at, at), at) + 1
    elif statement.kind in ("block", "if"):
        for number, part in enumerate(statement.parts):
            test = ((statement.head, number == 0),) if statement.kind == "if" else ()
            yield from (test + tests for tests in _exits(run, part))
    elif "return" in words(run, (statement.first, statement.last)):
        raise CannotPort(f"a `return` in an earlier `{statement.kind}`")
