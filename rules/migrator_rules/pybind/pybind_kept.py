"""Leaves a module to pybind11, with casters for the stable types that it passes.

This is the `pybind` form of `--bindings`. Classes, enums, overloads, callbacks and Python objects
all stay as they are. It needs torch 2.14, and a wheel for each version of Python.

Before:

    py::class_<Window>(m, "Window").def("push", torch::wrap_pybind_function(&push));

After:

    py::class_<Window>(m, "Window").def("push", &push);
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Fact,
    Finding,
    Macro,
    Name,
    Node,
    Span,
    Type,
    Unit,
    fix,
    keep,
    manual,
    on_call,
    on_macro,
    on_name,
    on_text,
    on_unit,
    replace,
    span_of,
)
from migrator_rules.pybind.pybind_headers import CASTERS, TORCH_PYTHON_HEADER, needs_header

# Each optional part of stable_pybind.h, and the legacy types that need it.
_PARTS = {
    "complex": re.compile(r"\bc10::complex\b"),
    "constants": re.compile(r"\bc10::(ScalarType|Layout|MemoryFormat)\b|\bcaffe2::TypeMeta\b"),
    "device": re.compile(r"\bc10::Device\b"),
    "generator": re.compile(r"\bat::Generator\b"),
    "scalar": re.compile(r"\bc10::Scalar\b"),
    "sizes": re.compile(r"\bc10::ArrayRef<long( long)?>"),
}
_NO_CASTER = re.compile(r"\bc10::(Storage|Stream|DispatchKey|Sym(Int|Float|Bool))\b")
_PYTHON_API = re.compile(r"PyObject|Py(?!Torch)[A-Za-z]*_\w+")
_PYBIND = re.compile(rf"py|pybind11|PYBIND11_\w+|THPVariable_\w+|{_PYTHON_API.pattern}")
_TENSOR = "torch::stable::Tensor"
# Torch's own conversions, with `{}` for the argument.
_CONVERSIONS = {
    "THPVariable_Check": 'py::isinstance({}, py::module_::import("torch").attr("Tensor"))',
    "THPVariable_Unpack": f"py::cast<{_TENSOR}>(py::handle({{}}))",
    "THPVariable_Wrap": "py::cast({}).release().ptr()",
    "torch::python::detail::py_object_to_device": "py::cast<torch::stable::Device>({})",
    "torch::python::detail::py_object_to_dtype": "py::cast<torch::headeronly::ScalarType>({})",
}


def is_kept(unit: Unit) -> bool:
    return unit.bindings == "pybind"


def _had_torch_casters(unit: Unit) -> bool:
    """A source that includes pybind11 by itself has its own `py`, and may not want `stl.h`."""
    includes = (include for path in unit.files for include in unit.source(path).includes)
    return any(TORCH_PYTHON_HEADER.fullmatch(include.header) for include in includes)


@on_name()
def pybind_name(name: Name, unit: Unit) -> Iterator[Finding]:
    if is_kept(unit) and name.is_pybind:
        yield keep(name)


@on_macro("PYBIND11_*")
def pybind_macro(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if is_kept(unit):
        yield keep(macro.anchor)


@on_unit()
def casters(unit: Unit) -> Iterator[Finding | Fact]:
    if not is_kept(unit):
        return
    parts: set[str] = set()
    for node in unit.walk():
        call = node.call
        if call and (call.qualified.startswith("pybind11::") or call.qualified in _CONVERSIONS):
            types = " ".join(_passed_types(call))
            parts.update(part for part, pattern in _PARTS.items() if pattern.search(types))
            if (missing := _NO_CASTER.search(types)) and call.anchor:
                why = f"`{missing[0]}` cannot pass between Python and stable C++"
                yield manual(call.anchor, why, "Pass a tensor or a number in its place.")
    if _had_torch_casters(unit):
        for path in unit.files:
            if place := _first_use(_PYBIND, path, unit):
                yield needs_header(place, CASTERS, parts)


@on_text()
def python_api(unit: Unit) -> Iterator[Finding]:
    """In a module of ops, code that calls Python's C API still needs its header."""
    if not is_kept(unit) and _had_torch_casters(unit):
        for path in unit.files:
            if place := _first_use(_PYTHON_API, path, unit):
                yield fix(at=place, includes=["<Python.h>"])


def _first_use(pattern: re.Pattern[str], path: str, unit: Unit) -> Span | None:
    for run in unit.source(path).runs:
        for index, token in enumerate(run.tokens):
            if token.kind == "name" and pattern.fullmatch(token.text):
                # `py` is also a common name for a coordinate.
                is_namespace = "::" in run.text(index + 1) or run.text(index - 1) == "namespace"
                if token.text != "py" or is_namespace:
                    return Span(path, token.start, token.end)
    return None


def _passed_types(call: Call) -> Iterator[str]:
    """Every type that pybind11 may have to convert for this call, as text."""
    yield call.callee.type.name
    for operand in call.operands:
        yield operand.type.name
        yield from _call_operators(operand, operand.type)


def _call_operators(node: Node, type_: Type) -> Iterator[str]:
    """The name of a lambda's or a functor's type does not show its signature."""
    declaration = type_.raw.get_canonical().get_declaration()
    if type_.kind == "RECORD" and not type_.name.startswith(("pybind11::", "std::", "at::")):
        members = node.tree.children(declaration)
        yield from (Type(member.type).name for member in members if member.spelling == "operator()")


@on_call("torch::wrap_pybind_function", "torch::wrap_pybind_function_no_gil")
def wrapped_function(call: Call, unit: Unit) -> Iterator[Finding]:
    """The wrapper turned c10's exceptions into Python's, and stable code throws none of those."""
    if not is_kept(unit):
        return
    guard = ", py::call_guard<py::gil_scoped_release>()" if call.name.endswith("no_gil") else ""
    yield fix(replace(span_of(call), f"{call.args[0]}{guard}"))


@on_call(*_CONVERSIONS)
def torch_conversion(call: Call, unit: Unit) -> Iterator[Finding]:
    if is_kept(unit) and len(call.args) == 1:
        yield fix(replace(call, _CONVERSIONS[call.qualified].format(call.args[0])))
    else:
        why = f"`{call.name}` handles a Python object, which an op cannot"
        yield manual(call.anchor or call, why, "Pass tensors, and convert them in Python.")
