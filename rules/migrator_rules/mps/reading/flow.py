"""Where the values of a translation unit come from and go to, whatever the order of execution."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from typing import NamedTuple, TypeVar

from migrator.api import Call, Node, Unit
from migrator_rules.mps.reading.objc import Message, in_pattern, is_reference, uncast

VARIABLES = ("VAR_DECL", "PARM_DECL", "FIELD_DECL")
_READING = frozenset({"value", "at", "operator*", "operator->", "operator[]"})
_T = TypeVar("_T")


def per_unit(compute: Callable[[Unit], _T]) -> Callable[[Unit], _T]:
    """Works the result out once for each parse, for all the rules that ask."""
    key = f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def cached(unit: Unit) -> _T:
        if key not in vars(unit):
            vars(unit)[key] = compute(unit)
        result: _T = vars(unit)[key]
        return result

    return cached


class Write(NamedTuple):
    node: Node  # the assignment
    operator: str  # "=", "+=", ...; "" where the variable may change in some other way
    value: Node | None


class ValueFlow:
    def __init__(self, unit: Unit) -> None:
        self.nodes = [node for node in unit.walk() if not (is_reference(node) or in_pattern(node))]
        self.messages = [found for node in self.nodes if (found := Message.of(node))]
        self.calls = [node.call for node in self.nodes if node.call]
        self.variables = {node: node for node in self.nodes if node.kind in VARIABLES}
        self._functions = {n: n for n in self.nodes if n.kind in ("FUNCTION_DECL", "CXX_METHOD")}
        self._uses: dict[Node, list[Node]] = defaultdict(list)
        self._callers: dict[Node, list[Call]] = defaultdict(list)
        for node in self.nodes:
            if variable := self._named(node):
                self._uses[variable].append(node)
        for call in self.calls:
            if body := self.body(call):
                self._callers[body].append(call)

    def _named(self, node: Node) -> Node | None:
        if node.kind not in ("DECL_REF_EXPR", "MEMBER_REF_EXPR"):
            return None
        declared = node.definition or node.declaration
        return self.variables.get(declared) if declared else None

    def variable(self, node: Node) -> Node | None:
        """The project's variable, parameter or field that the expression names."""
        return self._named(uncast(node))

    def uses(self, variable: Node) -> list[Node]:
        return self._uses[variable]

    def body(self, call: Call) -> Node | None:
        """The definition of the project's function that the call runs."""
        definition = call.callee.definition if call.callee.in_project else None
        return self._functions.get(definition) if definition else None

    def callers(self, function: Node) -> list[Call]:
        return self._callers[function]

    def reached_from(self, code: Node) -> list[Node]:
        """The nodes of the code, and of all the project's functions that it may call."""
        roots, found = [code], []
        for root in roots:
            for node in root.walk():
                found.append(node)
                if node.call and (body := self.body(node.call)) and body not in roots:
                    roots.append(body)
        return found

    def writes(self, variable: Node) -> list[Write]:
        """What changes the variable, or a part of it, after its declaration."""
        return [write for use in self.uses(variable) if (write := _write_to(use))]

    def values(self, variable: Node) -> list[Node | None]:
        """All that the variable is given. None stands for something unknown."""
        found = [write.value for write in self.writes(variable)]
        function = variable.parent
        if variable.kind == "PARM_DECL" and function:
            position = next((i for i, param in enumerate(function.params) if param == variable), -1)
            calls = self.callers(function)
            found += [c.args[position] if position < len(c.args) else None for c in calls]
            return found if calls and not is_exported(function) else [*found, None]
        if variable.kind == "FIELD_DECL" or is_exported(variable) or _is_loop_item(variable):
            found.append(None)
        return [variable.initializer, *found] if variable.initializer else found

    def resolve(self, node: Node) -> Node:
        """The expression, or what initialises the unchanging variable that it names."""
        variable = self.variable(node)
        is_fixed = variable and variable.kind == "VAR_DECL" and not self.writes(variable)
        value = variable.initializer if variable and is_fixed else None
        return self.resolve(value) if value and node not in value.walk() else uncast(node)

    def identity(self, node: Node) -> tuple[object, ...] | None:
        """Equal for two expressions that always give the same object; None if it may change."""
        parts: list[object] = []
        for part in node.bare.walk():
            variable = self._named(part)
            if variable and self.writes(variable):
                return None
            if part.call and not part.call.converted and part.call.name not in _READING:
                return None
            if part.kind != "UNEXPOSED_EXPR":
                parts.append(variable or (part.kind, part.name, part.value))
        return tuple(parts)


@per_unit
def flow_of(unit: Unit) -> ValueFlow:
    return ValueFlow(unit)


def is_exported(declaration: Node) -> bool:
    """Whether another source file could reach this very definition."""
    in_header = not declaration.file.endswith((".mm", ".cpp", ".cc", ".cxx"))
    is_member = declaration.kind == "CXX_METHOD"
    return declaration.cursor.linkage.name == "EXTERNAL" and not in_header and not is_member


def is_local(variable: Node) -> bool:
    """Whether the variable lives no longer than one call of its function."""
    return variable.function is not None and variable.cursor.storage_class.name != "STATIC"


def returned(function: Node) -> Iterator[Node]:
    """The expressions that the function itself returns."""
    for node in function.walk():
        if node.kind == "RETURN_STMT" and node.children and scope_of(node) == function:
            yield node.children[0]


def scope_of(node: Node) -> Node | None:
    """The function, lambda or block that a `return` at the node would leave."""
    inner = (
        ancestor for ancestor in node.ancestors() if ancestor.kind in ("LAMBDA_EXPR", "BLOCK_EXPR")
    )
    return next(inner, node.function)


def user_of(node: Node) -> tuple[Node, Node | None]:
    """The expression with its implicit wrappers, and the node that uses its value."""
    outer = node.outermost
    return outer, outer.parent


def _is_loop_item(variable: Node) -> bool:
    return variable.parent is not None and variable.parent.kind == "CXX_FOR_RANGE_STMT"


def _write_to(use: Node) -> Write | None:
    target, parent = user_of(use)
    while parent and parent.kind in ("MEMBER_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR"):
        is_part = parent.declaration is None or parent.declaration.kind in VARIABLES
        if not is_part or parent.children[0] != target or target.type.is_pointer:
            break
        target, parent = user_of(parent)
    if parent is None:
        return None
    if parent.kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
        assigns = parent.name == "=" or parent.kind != "BINARY_OPERATOR"
        is_target = assigns and parent.children[0] == target
        return Write(parent, parent.name, parent.children[1]) if is_target else None
    if parent.kind == "UNARY_OPERATOR":  # ++, -- and &, which take the variable and not its value
        is_read = target.kind == "UNEXPOSED_EXPR" or target.type.is_const
        return None if is_read else Write(parent, "", None)
    return _write_by_call(target, parent)


def _write_by_call(target: Node, parent: Node) -> Write | None:
    owner = parent.parent if parent.kind == "MEMBER_REF_EXPR" else parent
    call = owner.call if owner else None
    if call is None:
        return None
    if call.receiver == target:
        if call.callee.cursor.is_const_method() or call.name in _READING or target.type.is_pointer:
            return None
        assigns = call.operator.endswith("=") and len(call.args) == 1
        return Write(call.node, call.operator if assigns else "", call.args[0] if assigns else None)
    for param, arg in zip(call.callee.params, call.args, strict=False):
        if arg == target and param.type.is_reference and not param.type.is_const:
            # Torch takes `Tensor&` and `Args&&` freely, and does not make them another object.
            return None if call.callee.is_legacy else Write(call.node, "", None)
    return None
