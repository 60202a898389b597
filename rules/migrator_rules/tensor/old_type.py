"""Ports the uses of `Tensor::type()`, which stood for the device type and the dtype together.

Before:

    TORCH_CHECK(x.type() == y.type(), ...
    AT_DISPATCH_FLOATING_TYPES(x.type(), ...

After:

    STD_TORCH_CHECK(stable_compat::same_type(x, y), ...
    THO_DISPATCH_V2(x.scalar_type(), ...
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, fix, on_call, replace, span_of
from migrator_rules.tensor.syntax import FAILED_CHECKS

_METHODS = {
    "is_cuda": "{}.is_cuda()",
    "scalarType": "{}.scalar_type()",
    "device_type": "{}.device().type()",
    "layout": "{}.layout()",
    "is_sparse": "{}.layout() == torch::headeronly::Layout::Sparse",
}


def tensor_of_type(node: Node | None) -> Node | None:
    """`x`, if the node is `x.type()`."""
    call = node.bare.call if node else None
    return call.receiver if call and call.qualified == "at::Tensor::type" else None


def type_name(tensor: Node, use: Node) -> str:
    """Python renamed the types in the messages of ATen's errors, and nowhere else."""
    in_error = any(
        outer.name in FAILED_CHECKS
        or (outer.kind == "CXX_THROW_EXPR" and outer.children[0].type.name.startswith("c10::"))
        for outer in use.ancestors()
    )
    return f"stable_compat::{'tensor_type_name' if in_error else 'type_string'}({tensor})"


@on_call("at::TensorBase::toString", "at::DeprecatedTypeProperties::toString")
def to_string(call: Call, unit: Unit) -> Iterator[Finding]:
    tensor = tensor_of_type(call.receiver) or call.receiver
    if tensor and tensor.type.is_tensor:
        yield fix(replace(call, type_name(tensor, call.node)))


@on_call("at::DeprecatedTypeProperties::*")
def type_query(call: Call, unit: Unit) -> Iterator[Finding]:
    tensors = [tensor_of_type(operand) for operand in call.operands]
    if not tensors or None in tensors:
        return
    if call.name in _METHODS:
        yield fix(replace(call, _METHODS[call.name].format(tensors[0])))
    elif call.operator in ("==", "!="):
        negation = "!" if unit.text(span_of(call.anchor or call)) == "!=" else ""
        yield fix(replace(call, f"{negation}stable_compat::same_type({tensors[0]}, {tensors[1]})"))


@on_call("at::Tensor::type")
def dispatch_on_type(call: Call, unit: Unit) -> Iterator[Finding]:
    parent = call.node.outermost.parent
    if parent and parent.kind == "VAR_DECL" and parent.name == "the_type":  # in AT_DISPATCH_*
        yield fix(replace(span_of(call.anchor or call), "scalar_type"))
