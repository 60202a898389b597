"""The schemas of ops, as written or as torch infers them from a function's types."""

from __future__ import annotations

import ast
import re

from migrator.api import (
    CannotPort,
    Port,
    Registration,
    Schema,
    code_tokens,
    parse_schema,
    string_value,
)
from migrator.api.python import ValueType, code, syntax

# By kind: the type in a schema, and the C++ type that the dispatcher passes.
_TYPES = {
    "tensor": ("Tensor", "at::Tensor"),
    "int": ("int", "int64_t"),
    "float": ("float", "double"),
    "bool": ("bool", "bool"),
    "string": ("str", "std::string"),
    "dtype": ("ScalarType", "at::ScalarType"),
    "device": ("Device", "at::Device"),
    "scalar": ("Scalar", "at::Scalar"),
}
_WRAPPERS = {"optional": ("{}?", "std::optional<{}>"), "list": ("{}[]", "std::vector<{}>")}
_FIXED_LENGTH = re.compile(r"\[(\d+)\]")


def spellings(type_: ValueType) -> tuple[str, str]:
    """The type in a schema, and in the signature of a kernel."""
    if type_.kind in _WRAPPERS and type_.items:
        (schema, cpp), inner = _WRAPPERS[type_.kind], spellings(type_.items[0])
        return schema.format(inner[0]), cpp.format(inner[1])
    if type_.kind not in _TYPES or type_.name.endswith("*") or type_.is_enum:
        raise CannotPort(f"an op cannot take or return a `{type_.name}`")
    return ("SymInt", "c10::SymInt") if type_.name == "c10::SymInt" else _TYPES[type_.kind]


def results_of(type_: ValueType) -> tuple[ValueType, ...]:
    return () if type_.kind == "void" else type_.items if type_.kind == "tuple" else (type_,)


def inferred_schema(name: str, kernel: code.Routine) -> str:
    def listed(types: list[ValueType]) -> str:
        return ", ".join(f"{spellings(type_)[0]} _{index}" for index, type_ in enumerate(types))

    parameters = listed([parameter.type for parameter in kernel.parameters])
    return f"{name}({parameters}) -> ({listed(list(results_of(kernel.result)))})"


def full_name(port: Port, registration: Registration) -> str:
    """`namespace::name`, with `.overload` if it has one."""
    text = port.project.text(registration.path)[registration.start : registration.end]
    spelled = "".join(string_value(x.text) for x in code_tokens(text) if x.kind == "string")
    overload = re.match(r"\s*[\w:]+(\.\w+)", spelled)
    return registration.op + (overload[1] if overload else "")


def schema_of(port: Port, name: str) -> Schema | None:
    """The schema that the project's C++ spells out for that full name."""
    op, _, overload = name.partition(".")
    written = (x.schema for x in port.project.registrations if x.op == op and x.schema)
    return next((x for x in map(parse_schema, written) if x and x.overload == overload), None)


def python_parameters(schema: Schema) -> list[str]:
    """The dispatcher leaves out the arguments that have their defaults, so a kernel needs them."""
    parameters = []
    for argument in schema.arguments:
        if argument.is_keyword_only and "*" not in parameters:
            parameters.append("*")
        name = syntax.python_name(argument.name)
        if argument.is_keyword_only and name != argument.name:
            raise CannotPort(f"Python cannot name the argument `{argument.name}`")
        if argument.default is not None:
            name += f"={_python_default(argument.type, argument.default)}"
        parameters.append(name)
    return parameters


def _python_default(type_: str, default: str) -> str:
    try:
        value = ast.literal_eval(default)
    except (ValueError, SyntaxError):
        raise CannotPort(f"the default `{default}` in its schema") from None
    if type_.startswith("float") and isinstance(value, int):
        value = float(value)
    if (length := _FIXED_LENGTH.search(type_)) and isinstance(value, int | float):
        value = [value] * int(length[1])
    return syntax.text(syntax.filled(repr(tuple(value) if isinstance(value, list) else value)))
