"""Ports the tensor methods that have no schema of their own: `contiguous`, `cpu`, `item`.

`torch::stable::contiguous` always calls the dispatcher. With `--fast-calls` a helper is used that,
like ATen, returns a contiguous tensor at once.

Before:

    auto first = x.contiguous().cpu().item<float>();

After:

    auto first = stable_compat::item<float>(torch::stable::to(
        torch::stable::contiguous(x), torch::headeronly::DeviceType::CPU));
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, on_call
from migrator_rules.aten.calls import call_op, call_op_helper, form_named


@on_call("at::Tensor::contiguous")
def port_contiguous(call: Call, unit: Unit) -> Iterator[Finding]:
    if not call.args:
        namespace = "stable_compat" if unit.fast_calls else "torch::stable"
        yield from call_op_helper(call, f"{namespace}::contiguous", call.operands, unit)


@on_call("at::Tensor::cpu", "at::Tensor::cuda")
def port_move(call: Call, unit: Unit) -> Iterator[Finding]:
    device = f"torch::headeronly::DeviceType::{call.name.upper()}"
    yield from call_op_helper(call, "torch::stable::to", [*call.operands, device], unit)


@on_call("at::Tensor::toType")
def port_cast(call: Call, unit: Unit) -> Iterator[Finding]:
    yield from call_op_helper(call, "torch::stable::to", call.operands, unit, first=call.receiver)


@on_call("at::Tensor::to")
def port_to_dtype_of(call: Call, unit: Unit) -> Iterator[Finding]:
    """`x.to(y.dtype())`, whose `TypeMeta` is ported to a `ScalarType`."""
    if call.argument("type_meta"):
        form = form_named("to.device" if call.argument("device") else "to.dtype", unit)
        yield from call_op(call, form, call.operands, unit, first=call.receiver)


@on_call("at::Tensor::item")
def port_item(call: Call, unit: Unit) -> Iterator[Finding]:
    helper = f"item<{call.template_span}>" if call.template_span else "item_number"
    yield from call_op_helper(call, f"stable_compat::{helper}", call.operands, unit)
