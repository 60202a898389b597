"""Ports `t[i]`, `.index({...})` and `.index_put_({...}, value)`.

`Slice`, `None` and `Ellipsis` keep their names, in the namespace `stable_compat::indexing`.

Before:

    x.index_put_({Slice(), mask}, y[0]);

After:

    stable_compat::index_set(x, {Slice(), mask}, torch::stable::select(y, 0, 0));
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Unit, fix, keep, on_call, on_name, replace
from migrator_rules.aten.calls import call_op_helper, call_wrapper

_HELPERS = {"index": "stable_compat::index_get", "index_put_": "stable_compat::index_set"}
_NAMES = ("Slice", "None", "Ellipsis", "EllipsisIndexType", "TensorIndex")


@on_call("at::Tensor::operator[]")
def port_subscript(call: Call, unit: Unit) -> Iterator[Finding]:
    tensor, index = call.operands
    if not index.type.is_integer:
        name = "stable_compat::subscript"
        yield from call_op_helper(call, name, call.operands, unit, first=tensor)
    elif index.bare.value is None:  # torch's own wrapper would lose the IndexError
        yield from call_wrapper(call, "select.int", [tensor, "0", index], unit, first=tensor)
    else:
        yield from call_op_helper(call, "torch::stable::select", [tensor, "0", index], unit)


@on_call("at::Tensor::index", "at::Tensor::index_put_")
def port_index_list(call: Call, unit: Unit) -> Iterator[Finding]:
    if "TensorIndex" in call.callee.params[0].type.name:
        name = _HELPERS[call.name]
        yield from call_op_helper(call, name, call.operands, unit, first=call.receiver)


@on_call("at::indexing::Slice::Slice", "at::indexing::TensorIndex::TensorIndex")
@on_call("at::indexing::EllipsisIndexType::EllipsisIndexType")
def keep_index(call: Call, unit: Unit) -> Iterator[Finding]:
    yield keep(call)


@on_name("indexing", *(f"indexing::{name}" for name in _NAMES))
def port_name(name: Name, unit: Unit) -> Iterator[Finding]:
    if name.before == "using namespace":
        yield fix(replace(name.statement, "using namespace stable_compat::indexing;"))
    elif unit.text(name.span) in _NAMES:
        yield keep(name)  # a `using` brings it in, and that is ported
    elif name.before != "namespace alias":
        yield fix(replace(name, f"stable_compat::{name.key}"))
