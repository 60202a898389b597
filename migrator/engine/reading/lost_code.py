"""Finds the uses of tensors that an error has kept clang from typing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from migrator.core.span import Span
from migrator.cpp.lex.outline import declarations_at, enclosing_calls
from migrator.cpp.typed.node import FUNCTIONS, Node
from migrator.cpp.typed.unit import Unit

_NAMING = FUNCTIONS | {
    *("DECL_REF_EXPR", "MEMBER_REF_EXPR", "MEMBER_REF", "VARIABLE_REF"),
    *("VAR_DECL", "PARM_DECL", "FIELD_DECL"),
}
_PATTERNS = frozenset(
    {"FUNCTION_TEMPLATE", "CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION"}
)


class LostCode(NamedTuple):
    untyped: list[Span]  # no rule has seen what the code does with the tensor
    passed: list[Span]  # the tensor is an argument of a function that nothing declares


def lost_code(unit: Unit, tensors: Collection[str], is_wanted: Callable[[Span], bool]) -> LostCode:
    """The unit must have been walked. `tensors` are the names of the tensor variables."""
    nodes = list(unit.walk())
    named = {node.anchor for node in nodes if node.kind in _NAMING and node.name in tensors}
    own = {node.name for node in nodes if node.kind in FUNCTIONS}
    found = LostCode([x for x in _mentions(unit, tensors) if x not in named and is_wanted(x)], [])
    for node in nodes:
        if node.kind in ("DECL_REF_EXPR", "CALL_EXPR", "MEMBER_REF_EXPR") and node.type.is_tensor:
            user = _failed_user(node)
            if user and node.anchor and is_wanted(node.anchor):
                callee = _unresolved_callee(user)
                if callee not in own and "assert" not in _calls_around(unit, node.anchor):
                    (found.passed if callee else found.untyped).append(node.anchor)
    return found


def _mentions(unit: Unit, tensors: Collection[str]) -> Iterator[Span]:
    """Each place where compiled host code names a tensor, unless a macro may have dropped it."""
    for path in unit.files:
        source = unit.source(path)
        for index, token in enumerate(source.code.tokens):
            if token.text in tensors and source.code.text(index - 1) not in (".", "->", "::"):
                place = Span(path, token.start, token.end)
                in_macro = any(
                    x == "assert" or x in unit.defines for x in _calls_around(unit, place)
                )
                on_device = any(x.is_device_only for x in declarations_at(source, token.start))
                if unit.is_active(place) and not in_macro and not on_device:
                    yield place


def _calls_around(unit: Unit, place: Span) -> Iterator[str]:
    return enclosing_calls(*unit.source(place.path).locate(place.start))


def _failed_user(tensor: Node) -> Node | None:
    """The expression that uses the tensor, if clang could not type it outside of a template."""
    user = tensor.outermost.parent
    if user and user.kind == "MEMBER_REF_EXPR" and user.type.kind != "DEPENDENT":
        user = user.parent
    if not user or user.type.kind != "DEPENDENT":
        return None
    if any(x.kind in _PATTERNS or _is_generic_lambda(x) for x in user.ancestors()):
        return None
    return user


def _is_generic_lambda(node: Node) -> bool:
    return node.kind == "LAMBDA_EXPR" and any("type-parameter" in x.type.name for x in node.params)


def _unresolved_callee(call: Node) -> str:
    """The name in `name(...)`, or "" if the expression is no call of a plain function."""
    node = call
    while node.children and node.kind in ("UNEXPOSED_EXPR", "CALL_EXPR"):
        node = node.children[0]
    if node.kind != "DECL_REF_EXPR" or node.type.kind not in ("OVERLOAD", "FUNCTIONPROTO"):
        return ""
    return node.name or next((x.name for x in reversed(node.children)), "")
