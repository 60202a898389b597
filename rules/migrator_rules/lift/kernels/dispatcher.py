"""Recognises calls of an op through the dispatcher, and the functions that only make one."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from migrator.api.python import APPLY, code, effects
from migrator_rules.lift.program import Program


class OpCall(NamedTuple):
    name: str  # "namespace::name", with ".overload" if it has one
    arguments: tuple[code.Expression, ...]
    through: tuple[code.Routine, ...] = ()  # the functions that were seen through


def with_handles_in_place(routine: code.Routine) -> code.Routine:
    """Replace each variable that holds an op's handle by the look-up of that op."""
    changed = effects.assigned(routine.body)

    def rewritten(piece: code.Code) -> code.Code:
        if not isinstance(piece, code.Block):
            return piece.map(rewritten) if isinstance(piece, code.Statement) else piece
        handles: dict[str, code.Expression] = {}
        statements = []
        for statement in piece.statements:
            match statement.substitute(handles) if handles else statement:
                case code.Declare(targets=(target,), value=code.Expression() as value) if (
                    "OperatorHandle" in target.type.name and target.name not in changed
                ):
                    handles[target.name] = value
                case other:
                    statements.append(rewritten(other))
        return dataclasses.replace(piece, statements=tuple(statements))  # type: ignore[arg-type]

    return dataclasses.replace(routine, body=rewritten(routine.body))  # type: ignore[arg-type]


def op_call(program: Program, value: code.Expression, source: str) -> OpCall | None:
    inner, through = _seen_through(program, value, source)
    match inner:
        case code.Invoke(
            qualified="c10::TypedOperatorHandle::call", receiver=code.Expression() as handle
        ):
            while True:
                handle, more = _seen_through(program, handle, source)
                through += more
                match handle:
                    case code.Invoke(
                        qualified="c10::OperatorHandle::typed",
                        receiver=code.Expression() as untyped,
                    ):
                        handle = untyped
                    case code.Invoke(qualified="c10::Dispatcher::findSchemaOrThrow"):
                        names = [effects.without_conversions(x) for x in handle.arguments]
                        if not all(isinstance(name, code.Constant) for name in names):
                            return None
                        name = ".".join(filter(None, (getattr(x, "value", "") for x in names)))
                        return OpCall(name, inner.arguments, through)
                    case _:
                        return None
    return None


def _seen_through(
    program: Program, value: code.Expression, source: str, callers: tuple[code.Routine, ...] = ()
) -> tuple[code.Expression, tuple[code.Routine, ...]]:
    """What a call comes to, if its function only passes each argument on once and in order."""
    while isinstance(value, code.Convert) and "OperatorHandle" in value.type.name:
        value = value.operand
    versions = program.versions(value.target, source) if isinstance(value, code.Invoke) else []
    if not isinstance(value, code.Invoke) or len(versions) != 1 or versions[0] in callers:
        return value, callers
    routine = with_handles_in_place(versions[0])
    if (
        value.qualified == APPLY
        or value.receiver
        or len(value.arguments) != len(routine.parameters)
    ):
        return value, callers
    match list(effects.flattened(routine.body)):
        case [
            code.Return(value=code.Invoke() as only) | code.Evaluate(value=code.Invoke() as only)
        ]:
            names = [parameter.name for parameter in routine.parameters]
            given = dict(zip(names, value.arguments, strict=False))
            computed = [
                x for x in names if any(isinstance(y, code.Invoke) for y in given[x].walk())
            ]
            used = [x.name for x in only.walk() if isinstance(x, code.Variable)]
            if [x for x in used if x in computed] == computed and not routine.directives:
                return _seen_through(
                    program, only.substitute(given), source, (*callers, versions[0])
                )
    return value, callers
