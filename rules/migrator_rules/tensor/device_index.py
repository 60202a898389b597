"""Keeps a device index an `int8_t` where its type picks an overload or a template's argument.

ATen's `DeviceIndex` has 8 bits and the stable one has 32.

Before:

    label(x.get_device());

After:

    label(static_cast<int8_t>(x.get_device_index()));
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, fix, on_call, replace, span_of


def is_device_index(value: Node) -> bool:
    variable = value.declaration if value.kind == "DECL_REF_EXPR" else None
    first = (
        variable.initializer if variable and "DeviceIndex" not in variable.type.spelling else None
    )
    is_deduced = variable is not None and not any(x.kind == "TYPE_REF" for x in variable.children)
    origin = first if first and is_deduced else value
    return value.type.kind == "SCHAR" and "DeviceIndex" in origin.type.spelling


@on_call()
def device_index(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.callee.in_project and any(x.type.kind == "SCHAR" for x in call.callee.params):
        for argument, parameter in zip(call.args, call.callee.params, strict=False):
            is_narrow = (
                parameter.type.kind == "SCHAR" and "DeviceIndex" not in parameter.type.spelling
            )
            is_written = parameter.type.is_reference and not parameter.type.is_const
            if is_narrow and not is_written and is_device_index(argument.bare):
                yield fix(replace(span_of(argument), f"static_cast<int8_t>({span_of(argument)})"))
