"""Makes an op of each function that pybind11 bound, with a schema inferred from the C++.

The op serves every device, and keeps gradients through its ATen calls as the function did. The
name, keywords, defaults and docstring go to a Python function; see `python-bindings`. A name that
is bound again gets an op with a number, such as `scale_2`.

Before:

    m.def("scale", &scale, "Scales x.", py::arg("x"), py::arg("factor") = 2);

After:

    m.def("scale(Tensor x, float factor) -> Tensor");
    m.impl("scale", stable_op_module::kernel<&scale>());
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from migrator.api import Call, CannotPort, Finding, Node, Span, Unit, change, on_call, span_of
from migrator_rules.pybind.crossing import IN_PYTHON, Crossing, crossing_of, results_of
from migrator_rules.pybind.members import (
    MODULE_TYPE,
    RESERVED_NAMES,
    Function,
    Parameter,
    Place,
    check_runs_once,
    is_conditional,
    is_in_pattern,
    member_name,
    scope_of,
)
from migrator_rules.pybind.pybind_headers import OP_MODULE, HeaderUse
from migrator_rules.pybind.pybind_kept import is_kept
from migrator_rules.pybind.python_values import docstring, python_value
from migrator_rules.registration.boundary import Boxed, is_tuple, refusing
from migrator_rules.registration.definitions import Definition, define, infer, usable_names
from migrator_rules.registration.kernels import Kernel, kernel_of, string_in, string_leak

DEF = f"{MODULE_TYPE}::def"
_MARKERS = {"pybind11::kw_only": "*", "pybind11::pos_only": "/"}
_RELEASES_GIL = "pybind11::call_guard<pybind11::gil_scoped_release>"
# The body of a generated function uses these, so a parameter must not hide them.
_NOT_PARAMETERS = {
    "bool",
    "getattr",
    "torch",
    "tuple",
    *(n for n in RESERVED_NAMES if n.startswith("_")),
}


@dataclasses.dataclass(frozen=True)
class _BoundKernel(Kernel):
    """A kernel that goes through stable_op_module.h."""

    releases_gil: bool = False

    @property
    def inputs(self) -> list[Boxed]:
        return [Boxed(crossing_of(p.type).schema(is_result=False), "") for p in self.params]

    @property
    def outputs(self) -> list[Boxed]:
        return [Boxed(result.schema(is_result=True), "") for result in results_of(self.result)]

    def box(self) -> str:
        gil = [f"{OP_MODULE}::kWithoutGil"] if self.releases_gil else []
        if self.is_lambda:
            return f"{OP_MODULE}::kernel{f'<{gil[0]}>' if gil else ''}({self.code})"
        return f"{OP_MODULE}::kernel<{', '.join([self.code, *gil])}>()"


@dataclasses.dataclass
class _Extras:
    """What follows the function in `m.def`."""

    doc: str = ""
    releases_gil: bool = False
    keywords: list[Node] = dataclasses.field(default_factory=list)
    markers: list[tuple[int, str]] = dataclasses.field(default_factory=list)


@on_call(DEF)
@refusing
def pybind_function(call: Call, unit: Unit) -> Iterator[Finding]:
    if is_kept(unit) or is_in_pattern(call.node):
        return
    check_runs_once(call, unit)
    name, extras = member_name(call.args[0]), _read_extras(call.args[2:])
    if name.startswith("__"):
        raise CannotPort(f"`{name}` cannot be the name of an op", IN_PYTHON)
    kernel = _BoundKernel(**vars(kernel_of(call.args[1], unit)), releases_gil=extras.releases_gil)
    anchor, op = span_of(call.anchor or call), _op_names(unit).get(call.node, name)
    parameters = _parameters(kernel, extras)
    schema = infer(anchor.path, op, kernel, [parameter.name for parameter in parameters])
    function = Function(
        Place.of(anchor, unit),
        scope_of(call.receiver),
        name,
        op,
        schema,
        parameters,
        tuple(extras.markers),
        results_of(kernel.result),
        returns_tuple=is_tuple(kernel.result),
        has_keywords=bool(extras.keywords),
        doc=extras.doc,
        is_conditional=is_conditional(call.node),
        releases_gil=extras.releases_gil,
    )
    found = define(call, unit, Definition(op, schema, kernel))
    crossings = [*function.results, *(parameter.crossing for parameter in parameters)]
    parts = tuple(sorted({part for crossing in crossings for part in crossing.parts}))
    header = HeaderUse(found.span, OP_MODULE, parts)
    yield dataclasses.replace(found, facts=(*found.facts, function, header))
    yield from _lost_habits(function, extras, found.span)
    yield from string_leak(kernel, found.span, unit)


@lru_cache(maxsize=1)
def _op_names(unit: Unit) -> dict[Node, str]:
    """A distinct op name for each `def` of the unit, in the order in which they run."""
    found = (node.call for node in unit.walk() if node.call and node.call.qualified == DEF)
    calls = [call for call in found if not is_in_pattern(call.node)]
    # In a chain of calls, the outermost comes first in the tree and runs last.
    calls.sort(key=lambda call: unit.tree.expanded(call.node.cursor.extent.end))
    names = {call.node: string_in(call.args[0]) or "" for call in calls}
    ops: dict[Node, str] = {}
    for node, name in names.items():
        taken = {*names.values(), *ops.values()}
        numbered = (f"{name}_{number}" for number in count(2))
        ops[node] = next(n for n in numbered if n not in taken) if name in ops.values() else name
    return ops


def _read_extras(arguments: list[Node]) -> _Extras:
    extras = _Extras()
    for argument in (argument.bare for argument in arguments):
        kind = argument.type.name
        if kind in ("pybind11::arg", "pybind11::arg_v"):
            extras.keywords.append(argument)
        elif kind in _MARKERS:
            extras.markers.append((len(extras.keywords), _MARKERS[kind]))
        elif "char" in kind or kind == "pybind11::doc":
            extras.doc = docstring(argument)
        elif kind == _RELEASES_GIL:
            extras.releases_gil = True
        elif kind != "pybind11::return_value_policy":  # an op returns its results by value
            why = f"an op has no form of `{kind}`"
            raise CannotPort(why, "Do this inside the function.")
    return extras


def _keyword(argument: Node) -> str:
    """The name in `py::arg("name")`, or "" for `py::arg()`."""
    makers = ("pybind11::arg::arg", "pybind11::arg_v::arg_v", "pybind11::literals::operator")
    for call in (node.call for node in argument.walk() if node.call):
        if call.qualified.startswith(makers) and not call.converted:
            return (string_in(call.args[0]) or "") if call.args else ""
    literals = (node for node in argument.walk() if node.kind == "STRING_LITERAL")
    return next(map(string_in, literals), "") or ""


def _default(argument: Node, crossing: Crossing) -> str:
    for call in (node.call for node in argument.walk() if node.call):
        is_pair = call.qualified == "pybind11::arg_v::arg_v" and len(call.args) > 1
        if call.operator == "=" or is_pair:
            value = call.args[is_pair].bare
            is_enum = crossing.enum == value.type.name and value.value is not None
            return str(value.value) if is_enum else python_value(value)
    return ""


def _parameters(kernel: Kernel, extras: _Extras) -> tuple[Parameter, ...]:
    crossings = [crossing_of(param.type) for param in kernel.params]
    if not extras.keywords:
        names = usable_names((param.name for param in kernel.params), _NOT_PARAMETERS)
        return tuple(map(Parameter, names, crossings))
    names = usable_names(map(_keyword, extras.keywords), _NOT_PARAMETERS)
    defaults = list(map(_default, extras.keywords, crossings))
    positional = min((at for at, marker in extras.markers if marker == "*"), default=len(names))
    has_default = list(map(bool, defaults[:positional]))
    if has_default != sorted(has_default):
        raise CannotPort(
            "a parameter without a default follows one that has one, which Python's `def` forbids",
            "Give it a default.",
        )
    return tuple(map(Parameter, names, crossings, defaults))


def _lost_habits(function: Function, extras: _Extras, place: Span) -> Iterator[Finding]:
    def lost(text: str) -> Finding:
        return change(place, f"{text}; --bindings pybind keeps it as it was")

    for argument, parameter in zip(extras.keywords, function.parameters, strict=False):
        old, subject = _keyword(argument), f"`{parameter.name}` of {function.name}"
        methods = {node.call.name for node in argument.walk() if node.call}
        if old and old != parameter.name:
            yield lost(f"the keyword `{old}` of {function.name} is now `{parameter.name}`")
        if "noconvert" in methods and parameter.crossing.kind != "tensor":
            yield lost(f"{subject} now converts its argument, which noconvert() forbade")
    if any(crossing.enum for result in function.results for crossing in result.walk()):
        yield lost(f"{function.name} raises ValueError for a result that its enum does not list")
