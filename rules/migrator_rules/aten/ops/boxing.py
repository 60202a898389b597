"""The dispatcher call inside a generated wrapper."""

from __future__ import annotations

from collections.abc import Mapping

from migrator_rules.aten.ops.cpp_types import RETURNED, STABLE, TENSOR
from migrator_rules.aten.ops.form import Form
from migrator_rules.aten.ops.schema import Schema

_FROM_OPTIONS = {
    "dtype": "options.dtype_opt()",
    "layout": "options.layout_opt()",
    "device": "options.device_opt()",
    "pin_memory": "options.pinned_memory_opt()",
    "memory_format": "memory_format ? memory_format : options.memory_format_opt()",
}


def passed_arguments(form: Form, instead: Mapping[str, str] | None = None) -> list[str]:
    """The schema's arguments, in its order, in terms of the form's parameters."""
    special = {**(_FROM_OPTIONS if form.packs_options else {}), **(instead or {})}
    return [
        special.get(argument.name) or STABLE[argument.type].passed.format(argument.name)
        for argument in form.schema.arguments
    ]


def dispatcher_call(schema: Schema, arguments: list[str]) -> str:
    results = [RETURNED[result.type] for result in schema.returns]
    function = "tensor_op" if results == [TENSOR] else f"call_op<{', '.join(results)}>"
    listed = ", ".join([f'"aten::{schema.name}"', f'"{schema.overload}"', *arguments])
    return f"stable_compat::{function}({listed})"
