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

from migrator.api import Call, Finding, Name, Unit, fix, on_call, on_name, remove, replace, span_of
from migrator_rules.aten.calls import call_op, form_named, form_of
from migrator_rules.aten.ops.schema import catalog
from migrator_rules.aten.raw_buffer import is_buffer_like

# These have schemas, but the stable ABI answers them without the dispatcher.
QUERIES = frozenset({"size", "stride", "numel", "is_floating_point", "is_complex", "item"})
_INLINED = ("is_signed", "is_conj", "is_neg", "is_leaf", "is_inference")


@on_call("at::*", "torch::*")
def port_op(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.name in QUERIES or (call.name == "contiguous" and not call.args):
        return
    if is_buffer_like(call, unit):
        return
    if not (form := form_of(call, unit)):
        return
    operands = list(call.args)
    if call.receiver:
        names = [parameter.name for parameter in form.parameters]
        operands.insert(names.index("self"), call.receiver)
    yield from call_op(call, form, operands, unit, first=call.receiver)


@on_name()
def drop_using(name: Name, unit: Unit) -> Iterator[Finding]:
    """`using torch::zeros;` has no more use, since each call gets a qualified name."""
    if name.before == "using" and catalog(unit.torch_include).overloads(name.key):
        yield fix(remove(name.statement))


@on_call("at::Tensor::requires_grad_")
@on_call("c10::promoteTypes", *(f"at::TensorBase::{name}" for name in _INLINED))
def port_inlined(call: Call, unit: Unit) -> Iterator[Finding]:
    """ATen answers these itself, but each is also an op."""
    form = form_named(call.name if call.receiver else "promote_types", unit)
    yield from call_op(call, form, call.operands, unit)


@on_call("at::var", "at::std", "at::var_mean", "at::std_mean", "at::Tensor::var", "at::Tensor::std")
def port_single_dim(call: Call, unit: Unit) -> Iterator[Finding]:
    """ATen adds `var(int dim)` so that C++ does not take the dim for `bool unbiased`."""
    if (dim := call.argument("dim")) and dim.type.is_integer:
        form = form_named(f"{call.name}.correction", unit)
        yield from call_op(call, form, call.operands, unit, first=call.receiver)
        yield fix(replace(span_of(dim), f"stable_compat::OptionalInts({span_of(dim)})"))
