"""The Python signature of a pybind11 binding whose function moves to Python."""

from __future__ import annotations

import json
from typing import NamedTuple

from migrator.api import CannotPort
from migrator.api.python import ValueType, code, converted, effects, syntax, to_python

_WITHOUT_EFFECT = ("pybind11::call_guard", "pybind11::return_value_policy")
_MARKERS = {"pybind11::kw_only": "*", "pybind11::pos_only": "/"}


class Binding(NamedTuple):
    parameters: list[str]
    arguments: list[str]  # what it passes on
    doc: list[str]


def binding_of(kernel: code.Routine, extras: tuple[code.Expression, ...]) -> Binding:
    for type_ in (kernel.result, *(parameter.type for parameter in kernel.parameters)):
        if type_.is_enum or type_.holds("other"):
            raise CannotPort(f"the `{type_.name}` that pybind11 converts for it")
    parameters: list[str] = []
    names: list[str] = []
    doc: list[str] = []
    for extra in extras:
        named = extra.target if isinstance(extra, code.Assign) else extra
        texts = [
            x.value
            for x in named.walk()
            if isinstance(x, code.Constant) and isinstance(x.value, str)
        ]
        if extra.type.kind == "string" and texts:
            doc = [json.dumps(texts[0], ensure_ascii=False)]
        elif extra.type.name in _MARKERS:
            parameters.append(_MARKERS[extra.type.name])
        elif named.type.name == "pybind11::arg" and texts and texts[0].isidentifier():
            type_ = kernel.parameters[len(names)].type
            names.append(texts[0])
            parameters.append(
                texts[0]
                + (f"={_default(extra.value, type_)}" if isinstance(extra, code.Assign) else "")
            )
        elif not extra.type.name.startswith(_WITHOUT_EFFECT):
            raise CannotPort(f"the `{extra.type.name}` in its binding")
    if not names:
        names = [syntax.python_name(parameter.name) for parameter in kernel.parameters]
        parameters = [*names, "/"] if names else []
    if not all(syntax.python_name(name) == name or name in ("min", "max") for name in names):
        raise CannotPort("an argument of its binding with a name that Python reserves")
    arguments = [_taken(name, x.type) for name, x in zip(names, kernel.parameters, strict=True)]
    return Binding(parameters, arguments, doc)


def _default(value: code.Expression, type_: ValueType) -> str:
    value = value.operand if isinstance(value, code.Convert) else value
    is_none = effects.without_conversions(value).type.name == "pybind11::none"
    return "None" if is_none else to_python(converted(value, type_))


def _taken(name: str, type_: ValueType) -> str:
    """pybind11 turns an int into the float that a function asks for."""
    if type_.kind == "float":
        return to_python(
            converted(
                code.Verbatim(type_._replace(bits=64, name="double"), f"float({name})"), type_
            )
        )
    if type_.kind == "optional" and type_.items[0].kind == "float":
        return f"None if {name} is None else {_taken(name, type_.items[0])}"
    return name
