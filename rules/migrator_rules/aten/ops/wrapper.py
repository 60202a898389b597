"""Generates `stable_compat::<op>`, with the parameters and defaults of ATen's own function.

Since the signatures match ATen's, a ported call keeps its argument list as it was written, and
C++ picks the same overload as before.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.api import CannotPort
from migrator_rules.aten.ops.boxing import dispatcher_call, passed_arguments
from migrator_rules.aten.ops.cpp_types import (
    GENERATOR,
    RETURNED,
    STABLE,
    TENSOR,
    default_value,
    parameter_type,
)
from migrator_rules.aten.ops.form import Form
from migrator_rules.aten.ops.lowering import Lowering, lower
from migrator_rules.aten.ops.schema import Argument, Catalog, Schema

if TYPE_CHECKING:
    from jinja2 import Template

_GENERATOR_PIN = "0x020d000000000000"  # torch 2.13


@dataclass(frozen=True)
class Wrapper:
    name: str
    identity: str  # tells the overloads of one name apart
    code: str
    lowering: Lowering


def wrap(form: Form, catalog: Catalog, *, takes_generator: bool = False) -> Wrapper:
    """Without `takes_generator`, a generator parameter takes only `std::nullopt`."""
    schema = form.schema
    _check_types(schema)
    lowering = _body(form, catalog)
    written = [_written_argument(result, schema) for result in schema.returns]
    statements = list(lowering.setup)
    if written and all(written):
        returned = [f"{TENSOR}&"] * len(written)
        references = ", ".join(f"const_cast<{TENSOR}&>({name})" for name in written)
        result = references if len(written) == 1 else f"{{{references}}}"
        statements += [lowering.expression, f"return {result}"]
    else:
        returned = [RETURNED[result.type] for result in schema.returns]
        statements.append(f"return {lowering.expression}" if returned else lowering.expression)
    code = _template().render(
        form=form,
        returned=returned,
        parameters=_declarations(form.parameters, takes_generator),
        statements=statements,
    )
    identity = f"{form.name}.{schema.overload or 'default'}"
    identity += ".spelled" * form.spells_out_options + ".generator" * takes_generator
    if takes_generator:
        code = f"#if TORCH_FEATURE_VERSION >= {_GENERATOR_PIN}\n{code}\n#endif"
    return Wrapper(form.name, identity, code, lowering)


def _check_types(schema: Schema) -> None:
    for argument in schema.arguments:
        if argument.type not in STABLE:
            raise CannotPort(f"its {argument.type} argument cannot cross the stable ABI")
    results = [result.type for result in schema.returns]
    for result in results:
        if result not in RETURNED:
            raise CannotPort(f"its {result} result cannot cross the stable ABI")
    if results != results[::-1]:
        # torch_call_dispatcher pairs the results with their types in reverse order.
        raise CannotPort("the stable dispatcher call garbles results of mixed types")


def _body(form: Form, catalog: Catalog) -> Lowering:
    schema = form.schema
    if not schema.scalars:
        return Lowering(dispatcher_call(schema, passed_arguments(form)))
    if lowering := lower(form, catalog):
        return lowering
    raise CannotPort("its Scalar argument cannot cross the stable ABI, and it has no lowering")


def _written_argument(result: Argument, schema: Schema) -> str | None:
    """The argument that `result` is a reference to, as the `self` of an in-place op is."""
    if "!" not in result.alias:
        return None
    return next(
        (argument.name for argument in schema.arguments if argument.alias == result.alias), None
    )


def _declarations(parameters: Sequence[Argument], takes_generator: bool) -> list[str]:
    if not takes_generator:
        return [_declaration(parameter) for parameter in parameters]
    # No default up to the generator, so that a call without one has a single candidate.
    at = [parameter.type for parameter in parameters].index("Generator?")
    return [
        *(_declaration(replace(parameter, default=None)) for parameter in parameters[:at]),
        f"const std::optional<{GENERATOR}>& {parameters[at].name}",
        *map(_declaration, parameters[at + 1 :]),
    ]


def _declaration(parameter: Argument) -> str:
    default = "" if parameter.default is None else f" = {default_value(parameter.default)}"
    return f"{parameter_type(parameter)} {parameter.name}{default}"


@cache
def _template() -> Template:
    from jinja2 import StrictUndefined, Template

    source = (Path(__file__).parent / "templates" / "wrapper.h.j2").read_text(encoding="utf-8")
    template: Template = Template(source, trim_blocks=True, undefined=StrictUndefined)
    return template
