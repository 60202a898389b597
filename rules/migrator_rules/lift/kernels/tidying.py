"""Rewrites C++ habits into those of Python before they are printed. The meaning stays."""

from __future__ import annotations

import dataclasses
from itertools import count, pairwise
from typing import Any

from migrator.api.python import ValueType, code, effects
from migrator_rules.lift.program import calls_in

Statements = tuple[code.Statement, ...]


def tidied(routine: code.Routine, forward: code.Routine | None) -> code.Routine:
    def rewritten(piece: Any) -> Any:
        piece = piece.map(rewritten) if isinstance(piece, code.Statement) else piece
        if isinstance(piece, code.Block):
            for step in (_without_aliases, _with_indices, _with_named_scopes):
                piece = code.Block(piece.span, step(piece.statements))
        return piece

    return _with_unpacking(dataclasses.replace(routine, body=rewritten(routine.body)), forward)


def _without_aliases(statements: Statements) -> Statements:
    """`auto& data = ctx->saved_data;` has no Python form, but each use of it has."""
    for at, statement in enumerate(statements):
        match statement:
            case code.Declare(targets=(alias,), value=code.Member(name="saved_data") as data):
                if alias.type.reference:
                    rest = (x.substitute({alias.name: data}) for x in statements[at + 1 :])
                    return (*statements[:at], *rest)
    return statements


def _with_indices(statements: Statements) -> Statements:
    """`it = begin(v); a = *it++; b = *it++;` becomes `a = v[0]; b = v[1];`."""
    for at, statement in enumerate(statements):
        match statement:
            case code.Declare(
                targets=(iterator,),
                value=code.Invoke(operands=(code.Variable() as items,)) as start,
            ) if start.name in ("begin", "cbegin") and items.type.kind == "list":
                index, rest = count(), list[code.Statement]()
                for later in statements[at + 1 :]:
                    if isinstance(later, code.Declare) and _takes_next(later.value, iterator):
                        operands = (items, code.Constant(ValueType("int"), next(index)))
                        item = code.Operate(items.type.items[0], "[]", operands)
                        rest.append(dataclasses.replace(later, value=item))
                    else:
                        rest.append(later)
                after = code.Block(statement.span, tuple(rest))
                if iterator.name not in after.variables and items.name not in effects.assigned(
                    after
                ):
                    return (*statements[:at], *rest)
    return statements


def _takes_next(value: code.Expression | None, iterator: code.Variable) -> bool:
    match value:
        case code.Invoke(name="operator*", receiver=code.Invoke(name="operator++") as step):
            return step.receiver == iterator and len(step.parameters) == 1  # the postfix form
    return False


def _with_named_scopes(statements: Statements) -> Statements:
    """`RECORD_FUNCTION` declares a guard, and gives it its name in an `if`."""
    for at, pair in enumerate(pairwise(statements)):
        match pair:
            case code.Declare(targets=(guard,)) as first, code.If(then=then):
                names = [
                    x
                    for x in then.walk()
                    if isinstance(x, code.Constant) and x.type.kind == "string"
                ]
                if guard.type.name == "at::RecordFunction" and len(names) == 1:
                    named = dataclasses.replace(first, value=names[0])
                    return (*statements[:at], named, *statements[at + 2 :])
    return statements


def _with_unpacking(routine: code.Routine, forward: code.Routine | None) -> code.Routine:
    """`r = f(); a = r[0]; b = r[1];` becomes `a, b = f()` where nothing else uses `r`."""
    mentions = [x.name for x in routine.body.walk() if isinstance(x, code.Variable)]

    def rewritten(piece: Any) -> Any:
        if not isinstance(piece, code.Block):
            return piece.map(rewritten) if isinstance(piece, code.Statement) else piece
        pending, done = [rewritten(statement) for statement in piece.statements], []
        while pending:
            first = pending.pop(0)
            if isinstance(first, code.Declare) and first.value and len(first.targets) == 1:
                whole, length = first.targets[0], known_length(first.value, forward)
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


def known_length(value: code.Expression, forward: code.Routine | None) -> int:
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
