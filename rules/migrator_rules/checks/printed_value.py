"""Prints sizes, devices and dtypes in messages as ATen did.

The stable types have no `<<`, and `dtype()` prints differently from `scalar_type()`.

Before:

    TORCH_CHECK(ok, "got ", x.sizes());

After:

    STD_TORCH_CHECK(ok, "got ", stable_compat::show(x.sizes()));
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Type, Unit, change, fix, keep, on_call, replace
from migrator_rules.tensor.old_type import tensor_of_type, type_name

_PRINTERS = {
    "c10::ArrayRef": "show",
    "c10::Device": "show_device",
    "c10::DeviceType": "show_device",
    "c10::Layout": "show_layout",
    "c10::MemoryFormat": "show_format",
    "c10::SmallVector": "show_list",
    "caffe2::TypeMeta": "element_type_name",
    **dict.fromkeys(
        ("std::vector", "std::map", "std::set", "std::pair", "std::optional"), "printed"
    ),
}
_DEVICE_INDEX = "a device index prints as a number, where ATen printed the character of that code"


def _printed(value: Node, unit: Unit) -> Iterator[Finding]:
    kind = value.written.type
    printer = _PRINTERS.get(kind.template) or ("printed" if _is_bare_enum(kind, unit) else None)
    span = value.span
    if span is None or span.path not in unit.files:
        return
    if tensor := tensor_of_type(value):
        yield fix(replace(span, type_name(tensor, value)))
    elif printer:
        yield fix(replace(span, f"stable_compat::{printer}({span})"))
    elif _is_device_index(value.written):
        yield change(span, _DEVICE_INDEX)


def _is_bare_enum(kind: Type, unit: Unit) -> bool:
    """Whether it is a scoped enum with no `<<` of its own, which ATen printed as a number."""
    if kind.kind != "ENUM" or kind.name.startswith(("c10::", "at::", "torch::")):
        return False
    word = re.escape(kind.name.rpartition("::")[2])
    own = re.compile(rf"operator\s*<<\s*\([^()]*\b{word}\b")
    is_scoped = kind.raw.get_canonical().get_declaration().is_scoped_enum()
    return is_scoped and not any(own.search(unit.source(path).text) for path in unit.files)


def _is_device_index(value: Node) -> bool:
    variable = value.declaration if value.kind == "DECL_REF_EXPR" else None
    first = variable.initializer if variable and variable.type.spelling.endswith("auto") else None
    return value.type.kind == "SCHAR" and "DeviceIndex" in (first or value).type.spelling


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


@on_call("std::operator<<", "std::basic_ostream::operator<<")
def in_standard_stream(call: Call, unit: Unit) -> Iterator[Finding]:
    """c10's logging header adds a `<<` for the standard containers to namespace std."""
    if call.callee.is_legacy:
        yield from in_stream(call, unit)
    elif call.args and _is_device_index(call.args[-1].written):
        yield change(call.args[-1], _DEVICE_INDEX)
