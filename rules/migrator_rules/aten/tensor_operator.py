"""Turns operators on tensors into the ops that they stand for.

Assigning to a temporary, as in `t[i] = x`, copies into it in ATen. On a stable tensor it would
compile and do nothing, so it becomes `copy_` or `fill_`.

Before:

    out[i] = 2 * x + y;

After:

    stable_compat::copy_(
        stable_compat::select(out, 0, i), stable_compat::add(stable_compat::mul(x, 2), y));
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, keep, on_call
from migrator_rules.aten.calls import call_op, call_op_helper, form_named

_UNARY = {"-": "neg", "~": "bitwise_not"}
_BINARY = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "%": "remainder",
    "&": "bitwise_and",
    "|": "bitwise_or",
    "^": "bitwise_xor",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
    "==": "eq",
    "!=": "ne",
}
# With the number on the left, ATen swaps the operands or fills a tensor with the number.
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_FILLED = {"-": "number_minus", "/": "number_over", "%": "number_modulo"}


@on_call("at::operator*")
def port_binary(call: Call, unit: Unit) -> Iterator[Finding]:
    symbol = call.operator
    if symbol not in _BINARY or not call.type.is_tensor or call.form != "operator":
        return
    left, right = call.args
    if left.type.is_tensor:
        overload = "Tensor" if right.type.is_tensor else "Scalar"
        yield from call_op(call, form_named(f"{_BINARY[symbol]}.{overload}", unit), call.args, unit)
    elif symbol in _FILLED:
        yield from call_op_helper(call, f"stable_compat::{_FILLED[symbol]}", call.args, unit)
    else:
        # GCC and MSVC evaluate an operator's right operand first, which the swap must not change.
        form = form_named(f"{_BINARY[_MIRRORED.get(symbol, symbol)]}.Scalar", unit)
        yield from call_op(call, form, [right, left], unit, first=right)


@on_call("at::Tensor::operator-", "at::Tensor::operator~")
def port_unary(call: Call, unit: Unit) -> Iterator[Finding]:
    yield from call_op(call, form_named(_UNARY[call.operator], unit), call.operands, unit)


@on_call("at::Tensor::operator*=")
def port_assignment(call: Call, unit: Unit) -> Iterator[Finding]:
    value = call.args[0]
    if call.operator != "=":
        overload = "Tensor" if value.type.is_tensor else "Scalar"
        key = f"{_BINARY[call.operator[:-1]]}_.{overload}"
    elif call.callee.cursor.type.get_ref_qualifier().name == "RVALUE":
        key = "copy_" if value.type.is_tensor else "fill_.Scalar"
    else:
        yield keep(call)
        return
    yield from call_op(call, form_named(key, unit), call.operands, unit, first=value)
