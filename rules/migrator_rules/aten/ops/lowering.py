"""Turns the rows of `lowerings.toml` into the C++ that computes an op with Scalar arguments."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from migrator_rules.aten.ops.boxing import dispatcher_call, passed_arguments
from migrator_rules.aten.ops.form import Form, forms
from migrator_rules.aten.ops.schema import Catalog, Schema

# What is known of an argument before the program runs: its literal value if it has one, and one
# of "integer", "floating" and "none".
Known = Mapping[str, frozenset[float | str]]
Case = Mapping[str, list[float | str]]


@dataclass(frozen=True)
class Lowering:
    expression: str
    setup: tuple[str, ...] = ()  # statements that come first
    differs: str = ""
    exact_for: tuple[Case, ...] = ()
    only_for: tuple[Case, ...] = ()

    def difference(self, known: Known) -> str:
        """What may change for a call with these arguments; empty if nothing does."""
        return "" if _matches(self.exact_for, known) else self.differs

    def covers(self, known: Known) -> bool:
        return not self.only_for or _matches(self.only_for, known)


def lower(form: Form, catalog: Catalog) -> Lowering | None:
    lowering, schema = _lower(form, catalog), form.schema
    if lowering is None:
        return None
    expression = lowering.expression
    flags = {
        "in_place": schema.is_in_place,
        "is_functional": not (schema.is_in_place or schema.outs),
    }
    for name, value in flags.items():
        expression = expression.replace(f"${name}", f"/*{name}=*/{str(value).lower()}")
    return replace(lowering, expression=expression)


def _lower(form: Form, catalog: Catalog) -> Lowering | None:
    schema = form.schema
    if row := _rows().get(schema.key + "()"):
        return _from_row(row, form)
    row = _rows().get(schema.name) or _rows().get(schema.name.removesuffix("_"))
    if row and not schema.outs and (overload := _tensor_overload(schema, catalog)):
        return replace(_ROUTES[row["route"]](form, overload), differs=row.get("differs", ""))
    if schema.outs or schema.is_in_place:
        return _stored(schema, catalog)
    return None


_PACKED = (
    "stable_compat::TensorOptions().dtype(dtype).layout(layout).device(device)"
    ".pinned_memory(pin_memory)"
)


@cache
def _rows() -> dict[str, dict[str, Any]]:
    """Rows by family name, and by overload with `()` appended."""
    table = tomllib.loads(Path(__file__).with_name("lowerings.toml").read_text(encoding="utf-8"))
    return {
        key: row
        for row in table["lowering"]
        for key in [*row.get("families", ()), *(f"{op}()" for op in row.get("ops", ()))]
    }


def _from_row(row: dict[str, Any], form: Form) -> Lowering:
    body = row["body"].replace("compat::", "stable_compat::").replace("$name", form.schema.name)
    return Lowering(
        body,
        (f"const auto options = {_PACKED}",) if form.spells_out_options else (),
        row.get("differs", ""),
        tuple(row.get("exact_for", ())),
        tuple(row.get("only_for", ())),
    )


def _matches(cases: tuple[Case, ...], known: Known) -> bool:
    return any(
        all(known[name].intersection(allowed) for name, allowed in case.items()) for case in cases
    )


def _tensor_overload(schema: Schema, catalog: Catalog) -> Schema | None:
    """The overload that takes a tensor wherever `schema` takes a Scalar."""
    wanted = [
        argument.type.replace("Scalar", "Tensor") if argument in schema.scalars else argument.type
        for argument in schema.arguments
    ]
    for overload in catalog.overloads(schema.name):
        if [argument.type for argument in overload.arguments] == wanted and not overload.outs:
            return overload
    return None


def _stored(schema: Schema, catalog: Catalog) -> Lowering | None:
    """An in-place or `out` form, as the functional form and a copy."""
    functional = _functional_overload(schema, catalog)
    lowered = _lower(next(forms(functional, catalog)), catalog) if functional else None
    if lowered is None:
        return None
    result = lowered.expression.replace("$in_place", "/*in_place=*/false")
    if schema.is_in_place:
        return replace(lowered, expression=f"stable_compat::write_back(self, {result})")
    if catalog.is_derived(schema):
        result = f"stable_compat::contiguous({result})"  # a resized `out` takes these strides
    return replace(lowered, expression=f"stable_compat::write_out({schema.outs[0].name}, {result})")


def _functional_overload(schema: Schema, catalog: Catalog) -> Schema | None:
    wanted = [(argument.name, argument.type) for argument in schema.inputs]
    for overload in catalog.overloads(schema.name.removesuffix("_")):
        same = [(argument.name, argument.type) for argument in overload.arguments] == wanted
        if same and len(overload.returns) == 1 and not overload.is_in_place:
            return overload
    return None


def _as_operand(form: Form, overload: Schema) -> Lowering:
    arguments = ", ".join(passed_arguments(form))
    return Lowering(
        f'stable_compat::number_op("aten::{overload.name}", "{overload.overload}", {arguments})'
    )


def _as_value(form: Form, overload: Schema) -> Lowering:
    tensors = {
        scalar.name: f"stable_compat::number_tensor({scalar.name})"
        for scalar in form.schema.scalars
    }
    return Lowering(dispatcher_call(overload, passed_arguments(form, tensors)))


def _as_promoted(form: Form, overload: Schema) -> Lowering:
    schema = form.schema
    operands = [argument.name for argument in schema.arguments if argument.type == "Tensor"]
    like = operands[-1]  # `where` may have only its condition, whose bool any number outranks
    numbers = ", ".join(scalar.name for scalar in schema.scalars)
    tensors = {
        scalar.name: f"stable_compat::number_as({operands[0]}, dtype, {scalar.name})"
        for scalar in schema.scalars
    }
    tensors |= {name: f"torch::stable::to({name}, dtype)" for name in operands[1:]}
    start = (
        "torch::headeronly::ScalarType::Bool" if like == "condition" else f"{like}.scalar_type()"
    )
    return Lowering(
        dispatcher_call(overload, passed_arguments(form, tensors)),
        (f"const auto dtype = stable_compat::number_dtype({start}, {{{numbers}}})",),
    )


_ROUTES = {"operand": _as_operand, "value": _as_value, "promoted": _as_promoted}
