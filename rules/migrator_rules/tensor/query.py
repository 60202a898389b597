"""Ports the methods that only ask something of a tensor, a device or a dtype.

Most keep their spelling. The others are rows of `tensor/queries.toml`.

Before:

    if (x.is_mps() && x.ndimension() == 2 && x.dtype() == y.dtype()) {

After:

    if (stable_compat::is_mps(x) && x.dim() == 2 && x.scalar_type() == y.scalar_type()) {
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from migrator.api import Call, Finding, Node, Unit, fix, keep, on_call, on_node, replace, span_of
from migrator_rules.tables import table
from migrator_rules.tensor.syntax import varies_in_type

_ROWS = table("tensor/queries.toml")
_UNDEFINED = "torch::headeronly::ScalarType::Undefined"


@on_call("at::*", "c10::*", "caffe2::*")
def query(call: Call, unit: Unit) -> Iterator[Finding]:
    key = "::".join(call.qualified.split("::")[-2:]).replace("TensorBase::", "Tensor::")
    if call.form == "conversion":
        key = f"{call.callee.owner.name if call.callee.owner else ''}::operator *"
    if key in _ROWS["renamed"]:
        yield fix(replace(span_of(call.anchor or call), _ROWS["renamed"][key]))
    elif key in _ROWS["rewritten"] and call.receiver and not call.args:
        yield fix(replace(call, _ROWS["rewritten"][key].format(call.receiver)))
    elif call.name in _ROWS["device-tests"] and key.startswith(("Tensor::", "Device::")):
        yield fix(replace(call, _device_test(call, is_tensor=key.startswith("Tensor::"))))
    elif any(fnmatchcase(key, row) for row in _ROWS["same"]) and not _takes_a_name(call):
        yield keep(call)


def _device_test(call: Call, *, is_tensor: bool) -> str:
    wanted = f"torch::headeronly::DeviceType::{_ROWS['device-tests'][call.name]}"
    if is_tensor:
        return f"stable_compat::is_on({call.receiver}, {wanted})"
    return f"{call.receiver}.type() == {wanted}"


@on_call("at::checkDim")
def check_named_dim(call: Call, unit: Unit) -> Iterator[Finding]:
    """One overload takes the tensor, its name and its position in place of a TensorArg."""
    if call.args[1].written.type.is_tensor and call.name_span:
        yield fix(replace(call.name_span, "stable_compat::check_named_dim"), preference=1)


@on_call("at::size", "at::stride", "at::numel", "at::is_floating_point", "at::is_complex")
def query_as_function(call: Call, unit: Unit) -> Iterator[Finding]:
    tensor, *rest = call.args
    form = _ROWS["rewritten"].get(f"Tensor::{call.name}")
    text = form.format(tensor) if form else f"{tensor}.{call.name}({', '.join(map(str, rest))})"
    if not _takes_a_name(call):
        yield fix(replace(call, text))


@on_call("caffe2::TypeMeta::Make", "caffe2::TypeMeta::Match")
def dtype_of_type(call: Call, unit: Unit) -> Iterator[Finding]:
    dtype = f"torch::headeronly::CppTypeToScalarType<{span_of(call.template_span or call)}>::value"
    yield fix(replace(call, f"{call.receiver} == {dtype}" if call.receiver else dtype))


@on_call("caffe2::TypeMeta::TypeMeta")
def unset_dtype(call: Call, unit: Unit) -> Iterator[Finding]:
    """A default TypeMeta is no dtype, but a default ScalarType would be Byte or garbage."""
    variable = call.node.outermost.parent
    if call.args or variable is None:
        return
    if variable.kind == "VAR_DECL" and variable.anchor and variable.anchor == call.anchor:
        yield fix(replace(call.brackets or variable.anchor.after, f"{{{_UNDEFINED}}}"))
    else:
        yield fix(replace(call, _UNDEFINED))


@on_node("FIELD_DECL")
def unset_dtype_member(field: Node, unit: Unit) -> Iterator[Finding]:
    if field.type.name == "caffe2::TypeMeta" and not field.type.is_reference:
        if field.anchor and field.initializer is None:
            yield fix(replace(field.anchor.after, f"{{{_UNDEFINED}}}"))


def _takes_a_name(call: Call) -> bool:
    return any(param.type.name == "at::Dimname" for param in call.callee.params)


@on_call("at::Tensor::Tensor", "at::TensorBase::TensorBase", "at::Tensor*::operator=")
def handle_copy(call: Call, unit: Unit) -> Iterator[Finding]:
    """Assigning to a temporary copies the elements instead, which is another rule's business."""
    to_temporary = call.callee.cursor.type.get_ref_qualifier().name == "RVALUE"
    if not to_temporary and all(param.type.is_tensor for param in call.callee.params):
        yield keep(call)


@on_call("at::TensorBase::is_contiguous")
def is_contiguous(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.args:
        yield fix(
            replace(call, f"stable_compat::is_contiguous_as({call.receiver}, {call.args[0]})")
        )
    else:
        yield keep(call)


@on_call("c10::operator==", "c10::operator!=", "caffe2::operator==", "caffe2::operator!=")
def comparison(call: Call, unit: Unit) -> Iterator[Finding]:
    left, right = call.operands
    kinds = [operand.written.type.template for operand in call.operands]
    if "c10::ArrayRef" in kinds:  # the stable one has no operators before torch 2.14
        left, right = (left, right) if kinds[0] == "c10::ArrayRef" else (right, left)
        negation = "!" if unit.text(span_of(call.anchor or call)) == "!=" else ""
        if any(side.span and varies_in_type(side, side.span, unit) for side in (left, right)):
            operands = ", ".join(map(str, call.operands))
            yield fix(replace(call, f"{negation}stable_compat::are_equal({operands})"))
        else:
            yield fix(replace(call, f"{negation}{left}.equals({right})"))
    elif "caffe2::TypeMeta" in kinds:
        yield keep(call)
