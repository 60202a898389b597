"""The C++ functions that ATen declares for a schema, and which of them a call means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from migrator_rules.aten.ops.cpp_types import OPTIONS, schema_type
from migrator_rules.aten.ops.schema import Argument, Catalog, Schema

OPTION_FIELDS = ("dtype", "layout", "device", "pin_memory")


@dataclass(frozen=True)
class Form:
    """One C++ signature of an op, with the receiver of a method as a parameter."""

    name: str
    schema: Schema
    parameters: tuple[Argument, ...]

    @property
    def packs_options(self) -> bool:
        return any(parameter.type == OPTIONS for parameter in self.parameters)

    @property
    def spells_out_options(self) -> bool:
        return set(OPTION_FIELDS) <= {
            parameter.name for parameter in self.parameters if parameter.keyword_only
        }


def forms(schema: Schema, catalog: Catalog) -> Iterator[Form]:
    """The usual signature, then the one that keeps the schema's own order, where they differ."""
    name = f"{schema.name}_out" if schema.outs else schema.name
    inputs = _pack_options(schema.inputs)
    usual = (*schema.outs, *_trailing_defaults(inputs, catalog.required_in_cpp(schema)))
    yield Form(name, schema, usual)
    if schema.outs or inputs != schema.inputs:
        faithful = tuple(replace(argument, default=None) for argument in schema.arguments)
        yield Form(f"{name}f" if schema.outs else name, schema, faithful)


def resolve(
    catalog: Catalog, name: str, parameters: Sequence[tuple[str, str]], *, is_method: bool
) -> Form | None:
    """The form of the declaration `name`, given each parameter's name and canonical type."""
    name = name.replace("_symint", "")
    declared = [(label, schema_type(cpp_type)) for label, cpp_type in parameters]
    for op in dict.fromkeys([name, name.removesuffix("_outf").removesuffix("_out")]):
        for schema in catalog.overloads(op):
            for form in forms(schema, catalog):
                expected = [(parameter.name, parameter.type) for parameter in form.parameters]
                if is_method:
                    expected = [pair for pair in expected if pair != ("self", "Tensor")]
                if form.name == name and expected == declared:
                    return form
    return None


def resolve_forwarder(catalog: Catalog, name: str, cpp_types: Sequence[str]) -> Form | None:
    """The form behind a function that passes its parameters on in order, under other names."""
    declared = [schema_type(cpp_type) for cpp_type in cpp_types]
    for schema in catalog.overloads(name.removesuffix("_out")):
        form = next(forms(schema, catalog))
        passed, rest = form.parameters[: len(declared)], form.parameters[len(declared) :]
        if form.name == name and [node.type for node in passed] == declared:
            if all(operand.default is not None for operand in rest):
                return form
    return None


def _pack_options(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
    names = tuple(argument.name for argument in arguments)
    start = next((at for at in range(len(names)) if names[at : at + 4] == OPTION_FIELDS), None)
    if start is None or not arguments[start].keyword_only:
        return arguments
    dtype = arguments[start].default
    options = Argument(OPTIONS, "options", "{}" if dtype == "None" else dtype)
    return (*arguments[:start], options, *arguments[start + 4 :])


def _trailing_defaults(arguments: tuple[Argument, ...], required: list[str]) -> list[Argument]:
    needed = [
        at
        for at, argument in enumerate(arguments)
        if argument.default is None or argument.name in required
    ]
    last = max(needed, default=-1)
    return [
        replace(argument, default=None) if at <= last else argument
        for at, argument in enumerate(arguments)
    ]
