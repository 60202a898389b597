"""Reads a source's host functions as values, for the rules that turn C++ into Python."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakSet

from migrator.api import Call, Fact, Node, Span, Unit
from migrator.api.python import Reader, code, extent_of, read_expression, routine_id, value_type

_REGISTERS = re.compile(
    r"torch::Library::(def|impl)|c10::RegisterOperators::(op|RegisterOperators)"
    r"|pybind11::module_::def"
)
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "CLASS_DECL", "STRUCT_DECL")
_FUNCTIONS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR")
_BLOCK_BODIES = re.compile(r"\w*TORCH_LIBRARY\w*_init_\w+|pybind11_\w+|PyInit_\w+")
_FUNCTION_BASE = re.compile(r"torch::autograd::Function<")
_read: WeakSet[Unit] = WeakSet()


class Bound(NamedTuple):
    """The function that one registration or binding names."""

    brackets: Span
    routine: str  # its id
    call: Span  # from the name of the registering method to its closing bracket
    extras: tuple[code.Expression, ...]  # of a binding, such as its py::arg


class AutogradClass(NamedTuple):
    name: str
    span: Span
    forward: str  # ids; "" if the class has none, or several
    backward: str
    comment: tuple[str, ...]
    methods: tuple[str, ...]
    members: tuple[tuple[str, Span], ...]  # the name and the text of each


@dataclass(frozen=True, eq=False)
class HostCode:
    """All that one parse saw."""

    routines: tuple[code.Routine, ...]
    bound: tuple[Bound, ...]
    classes: tuple[AutogradClass, ...]


def host_code(unit: Unit) -> Iterator[Fact]:
    """Several rules need this fact. The first of them to run yields it."""
    if unit in _read:
        return
    _read.add(unit)
    declarations = list(_declarations(unit.roots))
    alerts = any("alertNotDeterministic" in unit.source(path).names for path in unit.files)
    pending = [
        (node, False)
        for node in declarations
        if node.kind in _FUNCTIONS and not _BLOCK_BODIES.fullmatch(node.name)
        if node.cursor.is_definition()
        if alerts or _takes_tensors(node) or (node.file == unit.path and _is_plain(node))
    ]
    bound = []
    for path in unit.files:
        for call in unit.calls_in(Span(path, 0, len(unit.source(path).text))):
            kernel = _kernel_of(call) if _REGISTERS.fullmatch(call.qualified) else None
            if kernel and call.brackets and call.anchor:
                is_binding = call.qualified.startswith("pybind11")
                extras = tuple(map(read_expression, call.args[2:])) if is_binding else ()
                whole = call.anchor.through(call.brackets)
                bound.append(Bound(call.brackets, _identity(kernel), whole, extras))
                pending.append((kernel, False))
    routines = tuple(_routines(pending, everything=alerts))
    classes = tuple(filter(None, map(_autograd_class, declarations)))
    yield Fact(HostCode(routines, tuple(bound), classes), Span(unit.path, 0, 0))


def _declarations(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if node.kind in _SCOPES:
            yield from _declarations(node.children)


def _takes_tensors(function: Node) -> bool:
    return "at::Tensor" in function.cursor.type.get_canonical().spelling


def _is_plain(function: Node) -> bool:
    """Whether it might be arithmetic on sizes: a function that is given memory is not."""
    return all(value_type(parameter.type).kind != "pointer" for parameter in function.params)


def _identity(function: Node) -> str:
    span = extent_of(function)
    is_lambda = function.kind == "LAMBDA_EXPR"
    return f"lambda@{span.path}:{span.start}" if is_lambda else routine_id(function)


def _kernel_of(call: Call) -> Node | None:
    for node in (inner for argument in call.args[1:] for inner in argument.walk()):
        if node.kind == "LAMBDA_EXPR":
            return node
        target = node.declaration if node.kind == "DECL_REF_EXPR" else None
        if target and target.in_project and target.kind in _FUNCTIONS:
            return target
    return None


def _routines(pending: list[tuple[Node, bool]], *, everything: bool) -> Iterator[code.Routine]:
    """The functions, and those that they call. The flag says that a dispatch macro calls one."""
    seen: set[tuple[str, bool]] = set()
    for declared, in_dispatch in pending:
        node = declared if declared.kind == "LAMBDA_EXPR" else declared.definition
        if node is None or not node.in_project:
            continue
        varies = in_dispatch and node.cursor.specialized_template is not None
        if (_identity(node), varies) in seen or _is_device_code(node):
            continue
        seen.add((_identity(node), varies))
        reader = Reader(node)
        reader.in_dispatch = varies
        try:
            yield reader.routine()
        except RecursionError:  # A function without a `Routine` is one that cannot be followed.
            continue
        pending += [
            (callee, within)
            for callee, within in reader.callees
            if everything or _takes_tensors(callee) or (not within and _is_plain(callee))
        ]


def _is_device_code(function: Node) -> bool:
    kinds = {child.kind for child in function.children}
    return bool(kinds & {"CUDAGLOBAL_ATTR", "CUDADEVICE_ATTR"}) and "CUDAHOST_ATTR" not in kinds


def _autograd_class(node: Node) -> AutogradClass | None:
    is_class = node.kind in ("CLASS_DECL", "STRUCT_DECL", "CLASS_TEMPLATE")
    bases = [x for x in node.children if x.kind == "CXX_BASE_SPECIFIER"] if is_class else []
    if not any(_FUNCTION_BASE.match(base.type.name) for base in bases):
        return None
    methods = [child for child in node.children if child.kind == "CXX_METHOD"]

    def only(name: str) -> str:
        found = [method for method in methods if method.name == name]
        return routine_id(found[0]) if len(found) == 1 else ""

    return AutogradClass(
        node.name,
        extent_of(node),
        only("forward"),
        only("backward"),
        Reader(node).comment_above(),
        tuple(map(routine_id, methods)),
        tuple((x.name, extent_of(x)) for x in node.children if x.kind.endswith(("DECL", "METHOD"))),
    )
