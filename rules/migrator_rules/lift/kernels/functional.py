"""Recognises an Autograd kernel that `torch.library.register_autograd` can stand for.

Its Function must pass the op's arguments to the op itself, return the op's results, and otherwise
only fill in the context. That rest becomes `setup_context`.
"""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from migrator.api import CannotPort, Schema
from migrator.api.python import APPLY, code, effects, syntax
from migrator_rules.lift.kernels.dispatcher import op_call, with_handles_in_place
from migrator_rules.lift.kernels.printer import BELOW_AUTOGRAD
from migrator_rules.lift.kernels.translation import (
    Translation,
    backward_parameters,
    parameter_names,
)
from migrator_rules.lift.program import calls_in

_SETUP_PARAMETERS = ("ctx", "inputs", "output")  # torch passes them by name


class Formula(NamedTuple):
    """The names of the Python functions."""

    backward: str
    setup: str  # "" if the backward needs no context


def takes_formula(schema: Schema | None) -> bool:
    """Whether `register_autograd` takes the op, and passes its arguments as a Function does."""
    if schema is None or not (schema.is_functional and schema.returns):
        return False
    values = (*schema.arguments, *schema.returns)
    return not any(x.is_keyword_only or "Tensor[" in x.type for x in values)


def formula_for(
    translation: Translation, kernel: code.Routine, name: str, schema: Schema
) -> Formula | None:
    applies = [call for call in calls_in(kernel.body) if call.qualified == APPLY]
    if not takes_formula(schema) or len(applies) != 1:
        return None
    statements = list(effects.flattened(kernel.body))
    only_passes_on = all(isinstance(x, code.Declare | code.Return) for x in statements) and all(
        call is applies[0] or call.qualified == "std::make_tuple" for call in calls_in(kernel.body)
    )
    if (
        not only_passes_on
        or kernel.directives
        or _has_other_guard(kernel)
        or not _passes(applies[0].arguments, kernel.parameters)
    ):
        return None
    if not _returns_whole(kernel, applies[0], len(schema.returns)):
        return None
    found, original, backward = translation.methods_of(applies[0], kernel)
    forward = with_handles_in_place(original)
    setup = _setup_of(translation, forward, name, len(schema.returns))
    if setup is None or original.directives or _has_other_guard(forward):
        return None
    stem, setup_name = f"_{schema.name.lstrip('_')}", ""
    if any(isinstance(x, code.Variable) and x.type.kind == "context" for x in setup.body.walk()):
        try:
            with translation.attempt():
                body = translation.body(setup, forward, whole=True)
        except CannotPort:
            return None
        body[:0] = _unpacked_inputs(setup, translation.module.width)
        setup_name = translation.define(
            f"{stem}_setup_context", _SETUP_PARAMETERS, body, forward.comment
        )
    body = translation.body(backward, forward)
    comment = (*found.comment, *backward.comment)
    backward_name = translation.define(
        f"{stem}_backward", backward_parameters(backward), body, comment
    )
    translation.classes.append(found)
    translation.lifted.append(kernel)
    return Formula(backward_name, setup_name)


def _has_other_guard(routine: code.Routine) -> bool:
    """Such as a device guard. `register_autograd` would call the op outside it."""
    declared = (x.targets[0].type for x in routine.body.walk() if isinstance(x, code.Declare))
    return any(type_.kind == "other" and type_.name not in BELOW_AUTOGRAD for type_ in declared)


def _passes(arguments: tuple[code.Expression, ...], parameters: tuple[code.Variable, ...]) -> bool:
    """Whether the arguments are those parameters, in order and with no change of value."""
    chains = [list(argument.walk()) for argument in arguments]
    return len(arguments) == len(parameters) and all(
        chain[-1] == parameter and all(_keeps_value(step) for step in chain[:-1])
        for chain, parameter in zip(chains, parameters, strict=True)
    )


def _keeps_value(step: code.Code) -> bool:
    if not isinstance(step, code.Convert):
        return False
    source, target = step.operand.type, step.type
    return not target.is_number or (source.kind, source.bits) == (target.kind, target.bits)


def _returns_whole(routine: code.Routine, call: code.Invoke, count: int) -> bool:
    """Whether the routine's one `return` gives the results of the call, in their order."""
    returns = [x for x in effects.own_parts(routine.body) if isinstance(x, code.Return)]
    *statements, last = effects.flattened(routine.body)
    if (
        returns != [last]
        or not returns[0].value
        or effects.assigned(routine.body) - _contexts(routine)
    ):
        return False
    values: dict[str, code.Expression] = {}
    for statement in statements:
        if isinstance(statement, code.Declare) and statement.value:
            value = statement.value.substitute(values)
            for index, target in enumerate(statement.targets):
                item = code.Operate(target.type, "[]", (value, code.Constant(target.type, index)))
                values[target.name] = item if len(statement.targets) > 1 else value
    result = effects.without_conversions(returns[0].value.substitute(values))
    is_listed = isinstance(result, code.Construct) or getattr(result, "name", "") == "make_tuple"
    items = getattr(result, "arguments", ()) if is_listed else (result,)
    positions = [_position(item, call) for item in items]
    return positions == list(range(count)) or positions == [-1]


def _contexts(routine: code.Routine) -> set[str]:
    return {x.name for x in routine.parameters if x.type.kind == "context"}


def _position(item: code.Expression, call: code.Invoke) -> int | None:
    """Which result of the call the item is; -1 for all of it."""
    match effects.without_conversions(item):
        case code.Operate(operator="[]", operands=(whole, index)):
            number = getattr(effects.without_conversions(index), "value", None)
            return number if effects.without_conversions(whole) == call else None
        case other:
            return -1 if other == call else None


def _setup_of(
    translation: Translation, forward: code.Routine, name: str, count: int
) -> code.Routine | None:
    """The forward without its guard and its `return`, and with `output` for the op's call."""
    calls = [(x, op_call(translation.program, x, forward.source)) for x in calls_in(forward.body)]
    own = [(call, found) for call, found in calls if found and found.name == name]
    if len(own) != 1 or not _passes(own[0][1].arguments, forward.parameters[1:]):
        return None
    call, found = own[0]
    inside = {id(part) for part in call.walk()}
    for part in forward.body.walk():
        is_foreign = isinstance(part, code.Invoke) and id(part) not in inside
        if isinstance(part, code.Raise | code.Loop | code.ForEach) or (
            is_foreign and isinstance(part, code.Invoke) and _does_work(part)
        ):
            return None
    holder = next(x for x in effects.flattened(forward.body) if any(y is call for y in x.walk()))
    before = [
        x
        for x in forward.body.walk()
        if isinstance(x, code.Declare) and x.span.start < holder.span.start
    ]
    early = {x.name for x in (*forward.parameters[1:], *(y for z in before for y in z.targets))}
    if not isinstance(holder, code.Declare | code.Return) or early & set(_SETUP_PARAMETERS):
        return None
    if not _returns_whole(forward, call, count):
        return None
    translation.lifted += found.through
    is_named = isinstance(holder, code.Declare) and holder.value is call and not holder.targets[1:]
    result = holder.targets[0] if is_named and isinstance(holder, code.Declare) else None
    if "output" in forward.body.variables - ({result.name} if result else set()):
        return None

    def rewritten(piece: code.Code) -> code.Code:
        match piece:
            case code.Declare() | code.Variable() if result and result in (
                piece,
                *getattr(piece, "targets", ()),
            ):
                is_use = isinstance(piece, code.Variable)
                return code.Verbatim(call.type, "output") if is_use else code.Block(holder.span, ())
            case _ if piece is call:
                return code.Verbatim(call.type, "output")
            case code.Declare(targets=(guard,)) if guard.type.name in BELOW_AUTOGRAD:
                return code.Block(piece.span, ())
            case code.Return():
                return code.Block(piece.span, ())
            case code.Variable(type=type_, name=own) if own == forward.parameters[0].name:
                return code.Variable(type_, "ctx")
        return piece.map(rewritten)

    return _without_unused(dataclasses.replace(forward, body=forward.body.map(rewritten)))


def _without_unused(setup: code.Routine) -> code.Routine:
    """Drop the variables that only the `return` read."""
    kept: list[code.Statement] = []
    for statement in reversed(setup.body.statements):
        read = {name for later in kept for name in later.variables}
        is_plain = isinstance(statement, code.Declare) and not any(calls_in(statement))
        if not is_plain or any(x.name in read for x in getattr(statement, "targets", ())):
            kept.insert(0, statement)
    return dataclasses.replace(setup, body=code.Block(setup.body.span, tuple(kept)))


def _does_work(call: code.Invoke) -> bool:
    """`setup_context` runs only where a gradient is needed, so nothing else may depend on it."""
    is_query = call.name.removeprefix("sym_") in ("size", "stride")
    computes = (
        call.is_aten and call.type.holds("tensor") and call.name not in ("contiguous", "detach")
    )
    return (
        (computes and not is_query)
        or bool(call.target)
        or call.name in ("mark_dirty", "warn")
        or (call.qualified.startswith("at::Context::"))
    )


def _unpacked_inputs(setup: code.Routine, width: int) -> list[str]:
    used = setup.body.variables
    names = zip(parameter_names(setup)[1:], setup.parameters[1:], strict=True)
    targets = [name if parameter.name in used else "_" for name, parameter in names]
    if set(targets) <= {"_"}:
        return []
    line = f"{', '.join(targets)} = inputs" if len(targets) > 1 else f"({targets[0]},) = inputs"
    if len(syntax.INDENT + line) <= width:
        return syntax.indented([line])
    return syntax.indented(["(", *syntax.indented(f"{x}," for x in targets), ") = inputs"])
