"""Reads a `switch` as a chain of `if`s, where no case falls into the next."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from migrator.core.span import Span
from migrator.python.translate import code
from migrator.python.translate.effects import always_raises, assigned, flattened, jumps_in
from migrator.python.translate.value_types import BOOL


class Label(NamedTuple):
    values: tuple[code.Expression, ...]  # none for `default`, and two for a range


def as_branches(
    span: Span, subject: code.Expression, items: Sequence[Label | code.Statement]
) -> code.Statement | None:
    """The subject is tested once for each label, so it must be free of effects."""
    calls = (part for part in subject.walk() if isinstance(part, code.Invoke))
    if assigned(subject) or any(call.target for call in calls) or not items:
        return None
    cases: list[tuple[list[Label], list[code.Statement]]] = []
    for item in items:
        if isinstance(item, Label) and (not cases or cases[-1][1]):
            cases.append(([item], []))
        elif isinstance(item, Label):
            cases[-1][0].append(item)
        elif cases:
            cases[-1][1].append(item)
        else:
            return None
    tested: list[tuple[code.Expression, code.Block]] = []
    chain: code.Block | None = None
    for labels, statements in cases:
        whole = code.Block(span, tuple(statements))
        body, last = _without_last_break(whole), [None, *flattened(whole)][-1]
        ends = isinstance(last, code.Jump | code.Return) or always_raises(whole)
        if (
            "break" in jumps_in(body)
            or not (ends or labels is cases[-1][0])
            or any(len(x.values) > 1 for x in labels)
        ):
            return None
        if all(label.values for label in labels):
            tests = [code.Operate(BOOL, "==", (subject, label.values[0])) for label in labels]
            tested.append(
                (tests[0] if len(tests) == 1 else code.Operate(BOOL, "||", tuple(tests)), body)
            )
        else:
            chain = body
    for test, body in reversed(tested):
        chain = code.Block(span, (code.If(span, test, body, chain),))
    return chain


def _without_last_break(block: code.Block) -> code.Block:
    match block.statements:
        case [*others, code.Jump(keyword="break")]:
            return dataclasses.replace(block, statements=tuple(others))
        case [*others, code.Block() as inner]:
            return dataclasses.replace(block, statements=(*others, _without_last_break(inner)))
    return block
