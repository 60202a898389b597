"""Prints sizes, devices, dtypes and standard containers in messages as ATen did.

The stable types have no `<<`, and `dtype()` prints differently from `scalar_type()`. A tensor
in a message shows its type and sizes; one that is written to a stream is left to a person.

Before:

    TORCH_CHECK(ok, "got ", x.sizes());

After:

    STD_TORCH_CHECK(ok, "got ", stable_compat::show(x.sizes()));
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Node,
    Span,
    Type,
    Unit,
    change,
    fix,
    keep,
    manual,
    on_call,
    replace,
)
from migrator_rules.tensor.device_index import is_device_index
from migrator_rules.tensor.old_type import tensor_of_type, type_name
from migrator_rules.tensor.syntax import varies_in_type

_DTYPE_OBJECT = "caffe2::TypeMeta"
_PRINTERS = {
    "c10::ArrayRef": "show",
    "c10::Device": "show_device",
    "c10::DeviceType": "show_device",
    "c10::Layout": "show_layout",
    "c10::MemoryFormat": "show_format",
    "c10::SmallVector": "show_list",
    _DTYPE_OBJECT: "element_type_name",
    **{f"std::{name}": "printed" for name in ("vector", "map", "set", "pair", "optional")},
}
_CHECKS = ("TORCH_CHECK", "TORCH_CHECK_VALUE", "TORCH_CHECK_INDEX", "AT_ASSERTM", "AT_ERROR")
_DEVICE_INDEX = "a device index prints as a number, where ATen printed the character of that code"
_ELEMENTS = "a tensor in a message shows its type and sizes, but no longer its elements"
_DTYPE_NAME = (
    "a template or macro that is given `x.dtype()` prints it as `Float` or `Long`, where it "
    "printed `float` or `long int`"
)


def printed_form(value: Node, span: Span, unit: Unit) -> tuple[str, list[Finding]]:
    """The text that prints as the value did, and what differs all the same."""
    kind = value.written.type
    printer = _PRINTERS.get(kind.template) or ("printed" if _is_bare_enum(kind, unit) else None)
    if tensor := tensor_of_type(value):
        return type_name(tensor, value), []
    if kind.is_tensor:
        return f"stable_compat::show_tensor({span})", [change(span, _ELEMENTS)]
    if printer is None:
        return str(span), [change(span, _DEVICE_INDEX)] * is_device_index(value.bare)
    if not varies_in_type(value, span, unit):
        return f"stable_compat::{printer}({span})", []
    if kind.name == _DTYPE_OBJECT:
        return str(span), [change(span, _DTYPE_NAME)]
    return f"stable_compat::printable({span})", []


def _is_bare_enum(kind: Type, unit: Unit) -> bool:
    """Whether it is a scoped enum with no `<<` of its own, which ATen printed as a number."""
    if kind.kind != "ENUM" or kind.name.startswith(("c10::", "at::", "torch::")):
        return False
    word = re.escape(kind.name.rpartition("::")[2])
    own = re.compile(rf"operator\s*<<\s*\([^()]*\b{word}\b")
    is_scoped = kind.raw.get_canonical().get_declaration().is_scoped_enum()
    return is_scoped and not any(own.search(unit.source(path).text) for path in unit.files)


def _printing_uses(argument: Span, unit: Unit) -> list[Span]:
    """Where a project's macro prints this argument, if it also does something else with it."""
    run, first = unit.source(argument.path).locate(argument.start)
    opener = first - 1
    while opener > 0 and run.text(opener) != "(":
        opener = min(run.partner.get(opener, opener), opener) - 1
    define = unit.defines.get(run.text(opener - 1))
    parts = run.split(opener) if define else []
    whole = (first, run.index_at(argument.end - 1))
    if not define or whole not in parts[: len(define.params)]:
        return []
    name, body = define.params[parts.index(whole)], define.run
    path = next((x for x in unit.files if define in unit.source(x).macros), None)
    uses = [at for at in range(len(body)) if body.text(at) == name and body.text(at - 1) != "#"]
    if path is None or len(uses) < 2:
        return []
    checks = unit.macros_in(Span(path, body.tokens[0].start, define.end), *_CHECKS)
    messages = (part for check in checks for part in check.args[check.name != "AT_ERROR" :])
    return [part.span for part in messages if part.text.strip("() ") == name]


def _printed(value: Node, unit: Unit) -> Iterator[Finding]:
    given = value.span
    if given is None or given.path not in unit.files:
        return
    for span in _printing_uses(given, unit) or [given]:
        text, changes = printed_form(value, span, unit)
        yield from changes
        if text != str(span):
            yield fix(replace(span, text))


@on_call("c10::str", "c10::detail::torchCheckMsgImpl", anywhere=True)
def in_message(call: Call, unit: Unit) -> Iterator[Finding]:
    for argument in call.args:
        yield from _printed(argument, unit)


@on_call("c10::operator<<", "caffe2::operator<<", "at::operator<<")
def in_stream(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.args[-1].written.type.is_tensor:
        advice = "Print the tensor in Python, or print the elements that you need in a loop."
        yield manual(call, "the stable ABI cannot print a tensor's elements", advice)
        return
    found = list(_printed(call.args[-1], unit))
    yield from found
    if found:
        yield keep(call)


@on_call("std::operator<<", "std::basic_ostream::operator<<")
def in_standard_stream(call: Call, unit: Unit) -> Iterator[Finding]:
    """c10's logging header adds a `<<` for the standard containers to namespace std."""
    if call.callee.is_legacy:
        yield from in_stream(call, unit)
    elif call.args and is_device_index(call.args[-1].bare):
        yield change(call.args[-1], _DEVICE_INDEX)
