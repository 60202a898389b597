"""Makes an op of each function that pybind11 bound, with a schema inferred from the C++.

The op is a catch-all, so it serves every device and keeps gradients through its ATen calls. The
name, keywords, defaults and docstring go to a Python function; see `python-bindings`.

Before:

    m.def("scale", &scale, "Scales x.", py::arg("x"), py::arg("factor") = 2);

After:

    m.def("scale(Tensor x, float factor) -> Tensor");
    m.impl("scale", TORCH_BOX(&scale));
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from migrator.api import Call, CannotPort, Finding, Node, Unit, change, on_call, span_of
from migrator_rules.pybind.python_side import Function, Place, is_python_name, python_value
from migrator_rules.registration.boundary import is_tuple, refusing
from migrator_rules.registration.definitions import Definition, define, infer, literal_name
from migrator_rules.registration.kernels import Kernel, kernel_of, string_in

_MARKERS = {"pybind11::kw_only": "*", "pybind11::pos_only": "/"}
# An op runs without the GIL already, and returns its results by value.
_NEEDLESS = ("pybind11::call_guard<pybind11::gil_scoped_release>", "pybind11::return_value_policy")
_TAKEN = ("torch", "hasattr", "globals", "name", "_ops", "_dir")  # by the Python, or by torch.ops
_NOT_PARAMETERS = ("_ops", "Ellipsis", "NoneType")
_RETURNED_AS_INT = ("ScalarType", "Layout", "MemoryFormat")


@dataclasses.dataclass
class _Extras:
    """What follows the function in `m.def`."""

    doc: str = ""
    keywords: list[tuple[str, str]] = dataclasses.field(default_factory=list)  # name and default
    markers: list[tuple[int, str]] = dataclasses.field(default_factory=list)


@on_call("pybind11::module_::def")
@refusing
def pybind_function(call: Call, unit: Unit) -> Iterator[Finding]:
    name, kernel = literal_name(call.args[0]), kernel_of(call.args[1], unit)
    kernel = dataclasses.replace(kernel, from_python=True)
    _check(name, kernel)
    extras, anchor = _read_extras(call.args[2:]), span_of(call.anchor or call)
    given = [each for each, _ in extras.keywords]
    names = _usable(given or [param.name for param in kernel.params])
    function = Function(
        Place.of(anchor, unit),
        name,
        _parameters(names, extras),
        tuple(names),
        bool(given),
        extras.doc,
        in_tuple=is_tuple(kernel.result) and len(kernel.outputs) == 1,
        optional=any(each.kind == "IF_STMT" for each in call.node.ancestors()),
    )
    definition = Definition.inferred(infer(anchor.path, name, kernel, names), kernel)
    found = define(call, unit, definition)
    yield dataclasses.replace(found, facts=(*found.facts, function))
    for old, new in zip(given, names, strict=False):
        if old and old != new:
            yield change(found.span, f"the keyword `{old}` of {name} is now `{new}`")
    if any(param.type.name.startswith("unsigned long") for param in kernel.params):
        yield change(found.span, f"{name} no longer takes integers of 2**63 or more")


def _check(name: str, kernel: Kernel) -> None:
    if not is_python_name(name) or name in _TAKEN or name.startswith("__"):
        raise CannotPort(f"`{name}` cannot be the name of an op", "Bind it under another name.")
    for each in kernel.outputs:
        if each.schema.startswith(_RETURNED_AS_INT):
            raise CannotPort(
                f"an op would hand Python a number where {name} returned a {each.schema}",
                "Work this result out in Python.",
            )


def _read_extras(arguments: list[Node]) -> _Extras:
    extras = _Extras()
    for argument in (each.bare for each in arguments):
        kind = argument.type.name
        if kind in ("pybind11::arg", "pybind11::arg_v"):
            extras.keywords.append(_keyword(argument))
        elif kind in _MARKERS:
            extras.markers.append((len(extras.keywords), _MARKERS[kind]))
        elif "char" in kind or kind == "pybind11::doc":
            extras.doc = _docstring(argument)
        elif kind not in _NEEDLESS:
            raise CannotPort(f"an op has no form of `{kind}`", "Do this inside the function.")
    return extras


def _docstring(argument: Node) -> str:
    variable = argument.declaration if argument.kind == "DECL_REF_EXPR" else None
    text = string_in(variable.initializer or argument if variable else argument)
    if text is None:
        raise CannotPort("the docstring is worked out at run time", "Pass a string literal.")
    return text


def _keyword(argument: Node) -> tuple[str, str]:
    literals = (each for each in argument.walk() if each.kind == "STRING_LITERAL")
    name = next(map(string_in, literals), "") or ""
    for call in (each.call for each in argument.walk() if each.call):
        if call.operator == "=":
            return name, python_value(call.args[0])
        if call.qualified == "pybind11::arg_v::arg_v" and len(call.args) > 1:
            return name, python_value(call.args[1])
    return name, ""


def _usable(names: list[str]) -> list[str]:
    """Names that both Python and torch's schema parser take."""
    usable: list[str] = []
    for index, name in enumerate(names):
        name = name if name.isascii() and name.isidentifier() else f"arg{index}"
        while not is_python_name(name) or name in (*usable, *_NOT_PARAMETERS):
            name += "_"
        usable.append(name)
    return usable


def _parameters(names: list[str], extras: _Extras) -> tuple[str, ...]:
    defaults = [default for _, default in extras.keywords] or [""] * len(names)
    listed = [f"{n}={value}" if value else n for n, value in zip(names, defaults, strict=True)]
    positional = min((at for at, marker in extras.markers if marker == "*"), default=len(names))
    has_default = [bool(each) for each in defaults[:positional]]
    if has_default != sorted(has_default):
        raise CannotPort(
            "a parameter without a default follows one that has one, which Python's `def` forbids",
            "Give it a default, or put py::kw_only() before it.",
        )
    for at, marker in reversed(extras.markers):
        listed.insert(at, marker)
    return tuple(listed)
