"""Keeps the IndexError of `size(dim)` and `stride(dim)` for a dimension that is not a constant.

Such a dimension comes from the caller, who may catch the error. A constant one keeps its spelling,
and the report says that its error is now a RuntimeError.

Before:

    int64_t length = x.size(dim) * x.size(0);

After:

    int64_t length = stable_compat::size_at(x, dim) * x.size(0);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, change, fix, on_call, replace

_CHANGE = (
    "`size(N)` and `stride(N)` with a constant N that the tensor lacks raise RuntimeError where "
    "they raised IndexError; check `dim()` first with TORCH_CHECK_INDEX to keep it"
)


@on_call("at::TensorBase::size", "at::TensorBase::stride", "at::size", "at::stride")
def dimension_error(call: Call, unit: Unit) -> Iterator[Finding]:
    tensor, dim = call.operands
    if not dim.type.is_integer:
        return
    if _is_constant(dim) or not (call.span and tensor.span and dim.span):
        yield change(call, _CHANGE)
    else:
        yield fix(replace(call, f"stable_compat::{call.name}_at({tensor}, {dim})"), preference=1)


def _is_constant(dim: Node) -> bool:
    return dim.value is not None
