"""Turns `data_ptr<T>()` into `const_data_ptr<T>()` or `mutable_data_ptr<T>()`.

The const form is taken only where the pointer goes straight into a pointer to const, in every
instantiation. Both check the dtype, as the legacy call did.

Before:

    scale(x.data_ptr<float>(), out.data_ptr<float>());  // void scale(const float*, float*)

After:

    scale(x.const_data_ptr<float>(), out.mutable_data_ptr<float>());
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Macro,
    Unit,
    change,
    fix,
    keep,
    manual,
    on_call,
    on_macro,
    replace,
    span_of,
)

# torch defines the stable accessors for these alone; any other type would fail at link time.
_ELEMENT = re.compile(
    r"bool|float|double|(un)?signed char|(unsigned )?(short|int|long|long long)"
    r"|c10::(Half|BFloat16|Float8_\w+|complex<(float|double|c10::Half)>)"
)


@on_call("at::TensorBase::*data_ptr", "at::Tensor::data")
def data_pointer(call: Call, unit: Unit) -> Iterator[Finding]:
    element = call.type.pointee
    if element is None or element.kind == "VOID":
        yield keep(call)
        return
    if not _ELEMENT.fullmatch(element.name):
        why = f"the stable ABI has no typed data pointer for {element.name}"
        yield manual(call, why, "Check the dtype, and cast the untyped data_ptr().")
        return
    received = call.node.outermost.type.pointee
    read_only = element.is_const or (received is not None and received.is_const)
    # A write after a const_cast must not reach memory that a lazy clone still shares.
    body = call.node.function.span if call.node.function else None
    if read_only and not element.is_const and body and "const_cast" in unit.text(body):
        read_only = False
    name = "const_data_ptr" if read_only and call.name != "mutable_data_ptr" else "mutable_data_ptr"
    spelled = call.template_span
    edits = [replace(span_of(call.anchor or call), name)] if name != call.name else []
    if spelled and element.is_const and _names_const(call, unit):
        edits.append(replace(spelled, f"std::remove_const_t<{spelled}>"))
    yield fix(*edits, preference=not read_only) if edits else keep(call)
    yield change(
        call,
        "a typed data pointer is null for a view with no elements, and one of the wrong dtype "
        "fails with torch's stable wording",
    )


@on_macro("data_ptr")
def in_unused_template(macro: Macro, unit: Unit) -> Iterator[Finding]:
    """Stable code must name a real member even where nothing instantiates the template."""
    run, index = unit.source(macro.anchor.path).locate(macro.anchor.start)
    receiver = run.text(index - 2 - (run.text(index - 1) == "template"))
    if run.text(index + 1) == "<" and receiver in unit.coverage.tensors:
        if not unit.calls_in(macro.anchor):
            yield fix(replace(macro.anchor, "mutable_data_ptr"), preference=-1)


def _names_const(call: Call, unit: Unit) -> bool:
    """`const_data_ptr<const T>` is an error in stable code."""
    return call.name != "mutable_data_ptr" and bool(
        call.callee.cursor.get_template_argument_type(0).is_const_qualified()
    )
