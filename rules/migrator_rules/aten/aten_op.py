"""Calls an ATen op through its `torch::stable` wrapper, or through one made from its schema.

The native wrapper is used where the target release has one that means the same. Otherwise the
support header gets a small function with ATen's own parameters. A `Scalar` cannot cross the
stable ABI, so ops that take one are lowered to ops on tensors, with the same type promotion.

Before:

    auto picked = x.transpose(0, 1).index_select(0, order).clamp_min(0);

After:

    auto picked = stable_compat::clamp_min(
        stable_compat::index_select(torch::stable::transpose(x, 0, 1), 0, order), 0);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, on_call
from migrator_rules.aten.calls import call_op, form_of

# These have schemas, but the stable ABI answers them without the dispatcher.
_QUERIES = frozenset({"size", "stride", "numel", "is_floating_point", "is_complex", "item"})


@on_call("at::*", "torch::*")
def port_op(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.name in _QUERIES or (call.name == "contiguous" and not call.args):
        return
    if not (form := form_of(call, unit)):
        return
    operands = list(call.args)
    if call.receiver:
        names = [parameter.name for parameter in form.parameters]
        operands.insert(names.index("self"), call.receiver)
    yield from call_op(call, form, operands, unit, first=call.receiver)
