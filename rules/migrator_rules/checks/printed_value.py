"""Prints sizes, devices and dtypes in messages as ATen did.

The stable types have no `<<`, and `dtype()` prints differently from `scalar_type()`.

Before:

    TORCH_CHECK(ok, "got ", x.sizes());

After:

    STD_TORCH_CHECK(ok, "got ", stable_compat::show(x.sizes()));
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, fix, keep, on_call, replace
from migrator_rules.tensor.old_type import tensor_of_type

_PRINTERS = {
    "c10::ArrayRef": "show",
    "c10::Device": "show",
    "c10::DeviceType": "show",
    "c10::Layout": "show",
    "c10::MemoryFormat": "show",
    "caffe2::TypeMeta": "element_type_name",
}


def _printed(value: Node, unit: Unit) -> Iterator[Finding]:
    printer = _PRINTERS.get(value.written.type.template)
    span = value.span
    if span is None or span.path not in unit.files:
        return
    if tensor := tensor_of_type(value):
        yield fix(replace(span, f"stable_compat::tensor_type_name({tensor})"))
    elif printer:
        yield fix(replace(span, f"stable_compat::{printer}({span})"))


@on_call("c10::str", "c10::detail::torchCheckMsgImpl", anywhere=True)
def in_message(call: Call, unit: Unit) -> Iterator[Finding]:
    for argument in call.args:
        yield from _printed(argument, unit)


@on_call("c10::operator<<", "caffe2::operator<<", "at::operator<<")
def in_stream(call: Call, unit: Unit) -> Iterator[Finding]:
    found = list(_printed(call.args[-1], unit))
    yield from found
    if found:
        yield keep(call)
