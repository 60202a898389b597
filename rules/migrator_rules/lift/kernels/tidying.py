"""Rewrites C++ habits into those of Python before they are printed. The meaning stays."""

from __future__ import annotations

import dataclasses
from typing import Any

from migrator.api.python import code, effects
from migrator_rules.lift.program import calls_in


def with_unpacking(routine: code.Routine, forward: code.Routine | None) -> code.Routine:
    """`r = f(); a = r[0]; b = r[1];` becomes `a, b = f()` where nothing else uses `r`."""
    mentions = [x.name for x in routine.body.walk() if isinstance(x, code.Variable)]

    def rewritten(piece: Any) -> Any:
        if not isinstance(piece, code.Block):
            return piece.map(rewritten) if isinstance(piece, code.Statement) else piece
        pending, done = [rewritten(statement) for statement in piece.statements], []
        while pending:
            first = pending.pop(0)
            if isinstance(first, code.Declare) and first.value and len(first.targets) == 1:
                whole, length = first.targets[0], _length(first.value, forward)
                if len(pending) > length and pending[0] == code.Comment(first.span, ()):
                    rest = pending[1:]
                else:
                    rest = pending
                items = [_item_taken(x, whole, at) for at, x in enumerate(rest[:length])]
                taken = [item for item in items if item]
                if length and len(taken) == length == mentions.count(whole.name) - 1:
                    value = rest[0].value.substitute({whole.name: first.value})
                    value = first.value if length > 1 else value
                    first, pending = code.Declare(first.span, tuple(taken), value), rest[length:]
            done.append(first)
        return dataclasses.replace(piece, statements=tuple(done))

    return dataclasses.replace(routine, body=rewritten(routine.body))


def _length(value: code.Expression, forward: code.Routine | None) -> int:
    """How many items the value has, or 0 if that is not known."""
    if value.type.kind == "tuple":
        return len(value.type.items)
    if not (forward and isinstance(value, code.Invoke) and value.name == "get_saved_variables"):
        return 0
    if any(
        x.target and any(y.type.kind == "context" for y in x.arguments)
        for x in calls_in(forward.body)
    ):
        return 0
    saves = (call for call in calls_in(forward.body) if call.name == "save_for_backward")
    lists = [effects.without_conversions(call.arguments[0]) for call in saves]
    lengths = {
        len(x.arguments) if isinstance(x, code.Construct) and x.is_literal else 0 for x in lists
    }
    return lengths.pop() if len(lengths) == 1 else 0


def _item_taken(
    statement: code.Statement, whole: code.Variable, index: int
) -> code.Variable | None:
    match statement:
        case code.Declare(
            targets=(target,), value=code.Operate(operator="[]", operands=(items, at))
        ):
            is_next = getattr(effects.without_conversions(at), "value", None) == index
            if items == whole and is_next and not target.type.holds("list"):
                return dataclasses.replace(target, type=target.type._replace(reference=""))
    return None
