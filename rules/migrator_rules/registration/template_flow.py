"""Follows a pointer through a template that this source does not show instantiated.

Such code has no types and no conversions, so only its syntax tells a pointer from a place.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import FUNCTIONS, Node
from migrator_rules.registration.flow_graph import LOST, WRITTEN
from migrator_rules.registration.library_calls import WRITES_FIRST
from migrator_rules.registration.variables import is_local

_READ = ""
_ARITHMETIC = re.compile(r"[-+*/%<>!~^|]|[<>=!]=|&&|\|\||<<|>>")
_STATEMENTS = ("COMPOUND_STMT", "IF_STMT", "FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_UNARY_EXPR")
_BY_VALUE = re.compile(
    r"(f?(min|max|abs)|exp|log|sqrt|rsqrt|pow|tanh|sin|cos|floor|ceil|isnan|isinf)f?|__ldg|__shfl\w*"
)


class Passed(NamedTuple):
    call: Node
    position: int
    is_pointer: bool
    end: str | None  # what the libraries' functions of that name do with it, if that is known


class Stored(NamedTuple):
    into: Node  # an expression, or the declaration of a variable


def destination(node: Node, *, knows_cub: bool) -> str | Passed | Stored:
    """Where a pointer or a place ends up: WRITTEN, LOST, "" if it is only read, or further on."""
    is_pointer = node.type.is_pointer
    while parent := node.parent:
        operator, position = _operator(parent), _position(node, parent)
        if parent.kind in _STATEMENTS or (parent.kind == "CONDITIONAL_OPERATOR" and not position):
            return _READ
        if parent.kind == "VAR_DECL":
            is_alias = parent.type.is_pointer or (parent.type.is_reference and not is_pointer)
            return Stored(parent) if is_alias else LOST if is_pointer else _READ
        if parent.kind.endswith("CAST_EXPR"):
            if not parent.type.is_pointer and "&" not in _spelled(parent, node):
                return LOST if is_pointer and not parent.type.is_bool else _READ
        elif parent.kind in ("ARRAY_SUBSCRIPT_EXPR", "MEMBER_REF_EXPR"):
            if position and not is_pointer:
                return _READ
            is_pointer = False
        elif operator == "=":
            if position:
                return Stored(parent.children[0]) if is_pointer else _READ
            return _READ if is_pointer else WRITTEN
        elif re.fullmatch(r"\+\+|--|(.|<<|>>)(?<![<>=!])=|<<=|>>=", operator):
            if not is_pointer:
                return _READ if position else WRITTEN
        elif (operator, is_pointer) in (("*", True), ("&", False)) and _is_unary(parent):
            is_pointer = not is_pointer
        elif operator:
            if not _ARITHMETIC.fullmatch(operator) and (is_pointer or operator != "&"):
                return LOST
            if not is_pointer or operator not in ("+", "-"):
                return _READ
        elif parent.kind == "CALL_EXPR":
            if position < 0:
                return _READ if not is_pointer and _makes_a_number(parent) else LOST
            end = _known_end(_callee_name(parent), position, is_pointer, knows_cub)
            return Passed(parent, position, is_pointer, end)
        elif parent.kind == "RETURN_STMT" and not is_pointer and _returns_a_copy(parent):
            return _READ
        elif parent.kind not in ("PAREN_EXPR", "UNEXPOSED_EXPR", "CONDITIONAL_OPERATOR"):
            return _READ if parent.kind == "LAMBDA_EXPR" and "=" not in _captures(parent) else LOST
        elif parent.kind == "UNEXPOSED_EXPR" and len(parent.children) > 1:
            return LOST
        node = parent
    return LOST


def _known_end(name: str, position: int, is_pointer: bool, knows_cub: bool) -> str | None:
    if _BY_VALUE.fullmatch(name) or (knows_cub and (name, position) == ("Load", 0)):
        return _READ
    if WRITES_FIRST.fullmatch(name) or (knows_cub and name == "Store"):
        is_value = position and not is_pointer and name != "swap"
        return _READ if is_value else LOST if position or name == "swap" else WRITTEN
    return None


def _makes_a_number(call: Node) -> bool:
    """As `float(x)` and `T(x)` do."""
    type_ = call.type
    is_number = type_.is_floating or type_.is_integer or type_.name.startswith("type-parameter-")
    return is_number and not (arguments_of(call) or type_.is_pointer or type_.is_reference)


def arguments_of(call: Node) -> list[Node]:
    return [Node(call.tree, x, call) for x in call.cursor.get_arguments() if x is not None]


def names_called(call: Node) -> Iterator[Node]:
    """The references to functions that the call may run, also through a local function pointer."""
    callee = call.children[0].bare
    variable = callee.declaration if callee.kind == "DECL_REF_EXPR" else None
    if variable and variable.kind == "VAR_DECL":
        function = call.function
        uses = (x for x in function.walk() if x.declaration == variable) if function else ()
        if not (variable.initializer and is_local(variable)) or any(map(_may_change, uses)):
            return
        callee = variable.initializer
    yield from _choices(callee)


def _choices(value: Node) -> Iterator[Node]:
    value = value.bare
    if value.kind == "CONDITIONAL_OPERATOR":
        for branch in value.children[1:]:
            yield from _choices(branch)
    elif _operator(value) == "&" and value.kind == "UNARY_OPERATOR":
        yield from _choices(value.children[0])
    else:
        yield next((x for x in value.children if x.kind == "OVERLOADED_DECL_REF"), value)


def _may_change(use: Node) -> bool:
    user = use.outermost.parent if use.kind == "DECL_REF_EXPR" else None
    if user is None:
        return False
    is_by_reference = user.call is not None and use.outermost == use
    return is_by_reference or user.kind == "VAR_DECL" or _operator(user) in ("=", "&")


def _position(node: Node, parent: Node) -> int:
    """Among the operands or arguments; -1 for the function of a call."""
    is_call = parent.kind == "CALL_EXPR"
    operands = arguments_of(parent) if is_call else [x for x in parent.children if x.is_expression]
    return operands.index(node) if node in operands else -1


def _is_unary(operation: Node) -> bool:
    is_call = operation.kind == "CALL_EXPR"
    return len(arguments_of(operation) if is_call else operation.children) == 1


def _operator(node: Node) -> str:
    """Where an overload is in sight, clang shows an operator of a template as a call."""
    if node.kind == "CALL_EXPR":
        references = (x for x in node.children[:2] if x.kind == "DECL_REF_EXPR")
        names = (node.name, *(y.name for x in references for y in x.children))
        own = next((x for x in names if re.fullmatch(r"operator[^\w\s(\[]+", x)), "")
        return own.removeprefix("operator")
    if node.kind == "UNARY_OPERATOR":
        (path, at), operand = (
            x.tree.spelled(x.cursor.extent.start) for x in (node, *node.children)
        )
        sign = re.match(r"\+\+|--|.", node.tree.texts.get(path, "")[at : at + 2] or "?")
        return sign[0] if sign and (path, at) != operand else "++"
    return node.name if node.kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR") else ""


def _callee_name(call: Node) -> str:
    callee = call.children[0].bare
    overloads = (x.name for x in callee.children if x.kind == "OVERLOADED_DECL_REF")
    path, end = call.tree.expanded(callee.cursor.extent.end)
    last = re.search(r"\w*$", call.tree.texts.get(path, "")[max(0, end - 40) : end])
    return next(overloads, callee.name) or (last[0] if last else "")


def _spelled(outer: Node, inner: Node) -> str:
    """The text of `outer` before `inner`; "&" if a macro hides it."""
    (path, start), (other, end) = (x.tree.spelled(x.cursor.extent.start) for x in (outer, inner))
    return outer.tree.texts.get(path, "")[start:end] if path == other and start < end else "&"


def _captures(closure: Node) -> str:
    """Less the default capture, so that a `=` in it is that of a renamed one."""
    return _spelled(closure, closure.children[-1]).partition("]")[0].lstrip("[= ")


def _returns_a_copy(statement: Node) -> bool:
    owner = next(x for x in statement.ancestors() if x.kind in (*FUNCTIONS, "LAMBDA_EXPR"))
    result = owner.result if owner.kind != "LAMBDA_EXPR" else None
    return result is not None and not result.is_reference and "decltype" not in result.spelling
