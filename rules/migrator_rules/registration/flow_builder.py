"""Collects the data flow of one source, and ties each call to the function that it runs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from migrator.api import Node, Unit
from migrator_rules.registration.flow_graph import (
    LOST,
    RESULT,
    THIS,
    DataFlow,
    Edge,
    exit_of,
    parameter,
)
from migrator_rules.registration.handles import Handles, name_of
from migrator_rules.registration.template_flow import names_called
from migrator_rules.registration.variables import this_of

# Kernels are instantiated by the hundred. Past these, the template is read, which may mark more.
_MAX_INSTANTIATIONS = 64
_MAX_WITH_A_STRUCT = 16


def flow_key(function: Node) -> str:
    """The same in every source, and for a template and all its instantiations."""
    return str((function.cursor.specialized_template or function.cursor).get_usr())


def free_functions(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        if node.kind in ("NAMESPACE", "LINKAGE_SPEC"):
            yield from free_functions(node.children)
        elif node.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE"):
            yield node


class FlowBuilder:
    def __init__(self, unit: Unit, handles: Handles) -> None:
        self._unit, self.handles = unit, handles
        self._edges: set[Edge] = set()
        self._assumed: set[Edge] = set()
        self._defined: set[str] = set()
        self._pending: list[Node] = []

    @cached_property
    def knows_cub(self) -> bool:
        """Whether a method named Load or Store can be taken for CUB's."""
        names = (self._unit.source(path).names for path in self._unit.files)
        return any("cub" in x and x & {"BlockLoad", "WarpLoad"} for x in names)

    @cached_property
    def _by_name(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for function in free_functions(self._unit.roots):
            found[function.name].append(function)
        return found

    def add(self, source: str, target: str, *, loads: str = "", stores: str = "") -> None:
        self._edges.add(Edge(source, target, loads, stores))

    def finished(self) -> DataFlow:
        edges, assumed = tuple(sorted(self._edges)), tuple(sorted(self._assumed))
        return DataFlow(edges, tuple(sorted(self._defined)), assumed)

    def bodies(self, functions: list[Node]) -> Iterator[Node]:
        """The definitions to read: of those functions, and of each that `call` is told of."""
        self._pending += functions
        seen: set[str] = set()
        copies: Counter[str] = Counter()
        while self._pending:
            function = self._pending.pop()
            if (own := function.cursor.get_usr()) in seen or not (body := function.definition):
                continue
            seen.add(own)
            key, template = flow_key(function), function.cursor.specialized_template
            pattern = Node(function.tree, template).definition if template else None
            copies[key] += 1
            takes_struct = any(self.handles.is_carrier(x.type) for x in body.params)
            limit = _MAX_WITH_A_STRUCT if takes_struct else _MAX_INSTANTIATIONS
            # An explicit specialization has a body of its own, in another place.
            if pattern and copies[key] > limit and _is_same_text(pattern, body):
                self._pending.append(pattern)
            else:
                self._define(body, own, key)
                yield body

    def _define(self, body: Node, own: str, key: str) -> None:
        variables: dict[int | str, str] = {at: name_of(x) for at, x in enumerate(body.params)}
        shared: list[int | str] = [
            at for at, x in enumerate(body.params) if self.is_shared_struct(x)
        ]
        if body.kind != "FUNCTION_DECL":
            variables[THIS] = this_of(body)
            shared.append(THIS)
        for index, variable in variables.items():
            for function in {own, key}:
                self._defined.add(parameter(function, index))
                self.add(parameter(function, index), variable)
        for index in shared:
            self.add(variables[index], exit_of(key, index))

    def is_shared_struct(self, param: Node) -> bool:
        is_shared = param.type.is_pointer or (param.type.is_reference and not param.type.is_const)
        return is_shared and self.handles.is_carrier(param.type)

    def call(
        self, source: str, callee: Node, index: int | str, exits: Mapping[int | str, str]
    ) -> None:
        """`exits` gives the caller's value for each way by which the source may come back."""
        self._pending.append(callee)
        key = flow_key(callee)
        passed = parameter(key, index)
        self._edges.add(Edge(source, passed, callee=key))
        for way, value in exits.items():
            self._edges.add(Edge(source, value, gate=(passed, exit_of(key, way))))
        can_write = isinstance(index, str) or self.handles.can_write(callee.params[index].type)
        self._assumed.add(Edge(passed, LOST if can_write else exit_of(key, RESULT)))
        if can_write and callee.cursor.is_virtual_method():
            self.add(source, LOST)

    def callees(self, call: Node) -> list[Node]:
        """For a call that clang has not resolved. Empty unless all are the project's functions."""
        found: list[Node] = []
        for name in names_called(call):
            target = name.declaration if name.kind == "DECL_REF_EXPR" else None
            if name.kind == "OVERLOADED_DECL_REF" and self._is_own_name(name):
                found += self._by_name[name.name]
            elif target and target.kind == "FUNCTION_DECL" and target.in_project:
                found.append(target)
            else:
                return []
        return found

    def _is_own_name(self, name: Node) -> bool:
        """`std::copy` is not the project's `copy`."""
        scopes = (x.declaration for x in (name.parent or name).children if x.is_reference)
        is_foreign = any(x and x.kind == "NAMESPACE" and not x.in_project for x in scopes)
        return name.name in self._by_name and not is_foreign


def _is_same_text(one: Node, other: Node) -> bool:
    return bool(one.cursor.extent.end == other.cursor.extent.end)
