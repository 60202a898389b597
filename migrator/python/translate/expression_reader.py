"""Reads clang's expressions into `code` values."""

from __future__ import annotations

import ast
import ctypes
import re
from abc import ABC, abstractmethod
from functools import cache
from typing import Any

from clang import cindex

from migrator.core.span import Span
from migrator.core.workspace import readable
from migrator.cpp.typed.call import Call
from migrator.cpp.typed.node import FUNCTIONS, Node
from migrator.cpp.typed.unit import function_key
from migrator.python.translate import code
from migrator.python.translate.constants import LITERALS, read_number
from migrator.python.translate.value_types import INT64, ValueType, value_type

APPLY = "torch::autograd::Function::apply"
# libclang's CXUnaryOperatorKind and CXBinaryOperatorKind, by their numbers.
_UNARY = ["", "++", "--", "++", "--", "&", "*", "+", "-", "~", "!"]
_BINARY = ["", ".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">="]
_BINARY += ["==", "!=", "&", "^", "|", "&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<="]
_BINARY += [">>=", "&=", "^=", "|=", ","]
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
_CASTS = [f"{x}_CAST_EXPR" for x in ("CSTYLE", "CXX_STATIC", "CXX_FUNCTIONAL", "CXX_CONST")]
_ENUMS = ("enum", "dtype", "device_type")
_ATEN_HEADERS = re.compile(r"ATen/(ops/|core/TensorBody\.h)|.*/variable_factories\.h")
_PASS_THROUGH = ("std::move", "std::forward", "std::as_const", "__builtin_expect")
_COPY_THEIR_ARGUMENTS = ("make_tuple", "make_pair", "make_optional", "emplace_back", "value_or")
_ACCESSORS = ("operator[]", "at", "front", "back", "value", "operator*", "operator->", "reserve")


def routine_id(function: Node) -> str:
    return f"{function_key(function)} {function.cursor.get_usr()}"


@cache
def _libclang() -> Any:
    library = ctypes.PyDLL(cindex.conf.get_filename())
    library.clang_getCursorUnaryOperatorKind.argtypes = [cindex.Cursor]
    library.clang_getCursorBinaryOperatorKind.argtypes = [cindex.Cursor]
    return library


def converted(value: code.Expression, target: ValueType) -> code.Expression:
    if isinstance(value, code.Construct) and value.type.kind == "void":  # braces inside braces
        return _listed(target._replace(reference=""), value.arguments)
    same = value.type.name == target.name
    return value if same else code.Convert(target._replace(reference=""), value)


class ExpressionReader(ABC):
    def __init__(self) -> None:
        self.scopes: list[dict[str, code.Variable]] = [{}]
        self.callees: list[tuple[Node, bool]] = []  # each with whether a dispatch macro holds it
        self.in_dispatch = False

    @abstractmethod
    def anything(self, node: Node) -> code.Code: ...

    @abstractmethod
    def closure(self, node: Node) -> code.Lambda: ...

    def expression(self, node: Node) -> code.Expression:
        type_, kind = value_type(node.type), node.kind
        operands = [child for child in node.children if child.is_expression]
        if type_.kind in _ENUMS and (enumerator := self._enumerator(node, type_)):
            return enumerator
        if kind in LITERALS:
            return read_number(node, type_)
        if kind == "STRING_LITERAL" and node.name.startswith('"'):
            text = ast.literal_eval(f"b{node.name}").decode("latin-1")
            return code.Constant(type_, readable(text))
        if kind == "DECL_REF_EXPR" and node.declaration:
            return self._reference(node, node.declaration, type_)
        if kind == "CALL_EXPR":
            return self._dispatch(node, type_) or self._call(node, type_)
        if kind == "LAMBDA_EXPR":
            return self.closure(node)
        if kind in _CASTS and operands:
            return converted(self.expression(operands[-1]), type_)
        if kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(operands) == 1:
            inner = self.expression(operands[0])
            return converted(inner, type_) if type_.is_number else inner
        if kind == "UNEXPOSED_EXPR" and type_.is_number and not self.in_dispatch:
            return read_number(node, type_)  # a template's argument, or `int64_t()`
        read = tuple(map(self.expression, operands))
        if kind == "INIT_LIST_EXPR":
            return _listed(type_, read)
        if kind == "MEMBER_REF_EXPR" and read:
            return code.Member(type_, read[0], node.name)
        if kind == "UNARY_OPERATOR":
            number = _libclang().clang_getCursorUnaryOperatorKind(node.cursor)
            return _operated(type_, _UNARY[number] if number < len(_UNARY) else "", read)
        if kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            number = _libclang().clang_getCursorBinaryOperatorKind(node.cursor)
            return _operated(type_, _BINARY[number], read)
        if kind in ("CONDITIONAL_OPERATOR", "ARRAY_SUBSCRIPT_EXPR"):
            return code.Operate(type_, "?" if kind == "CONDITIONAL_OPERATOR" else "[]", read)
        return self._unknown(node, type_, f"a {kind.lower().replace('_', ' ')}")

    def _unknown(self, node: Node, type_: ValueType, why: str) -> code.Unknown:
        inside = (child for child in node.children if not child.is_reference)
        return code.Unknown(type_, why, tuple(map(self.anything, inside)))

    def _enumerator(self, node: Node, type_: ValueType) -> code.Enumerator | None:
        """In a dispatch macro a constant may differ from one copy of the lambda to the next."""
        if node.type.kind != "ENUM" or node.kind not in ("DECL_REF_EXPR", "UNEXPOSED_EXPR"):
            return None
        target = node.bare.declaration
        if target and target.kind == "ENUM_CONSTANT_DECL":
            return code.Enumerator(type_, target.name)
        is_local = target is not None and self._local(target) is not None
        if is_local or (self.in_dispatch and not (target and target.name.startswith("k"))):
            return None
        if (value := node.value) is None:
            return None
        enum = node.type.raw.get_canonical().get_declaration()
        for constant in node.tree.children(enum):
            if constant.kind.name == "ENUM_CONSTANT_DECL" and constant.enum_value == value:
                return code.Enumerator(type_, constant.spelling)
        return None

    def _local(self, target: Node) -> code.Variable | None:
        if target.owner is None or target.owner.kind not in FUNCTIONS:
            return None
        return next((x[target.name] for x in reversed(self.scopes) if target.name in x), None)

    def _reference(self, node: Node, target: Node, type_: ValueType) -> code.Expression:
        if variable := self._local(target):
            return variable
        if type_.kind == "none":
            return code.Constant(type_, None)
        if target.qualified.startswith("at::indexing::") or target.qualified == "std::ignore":
            return code.Enumerator(type_, target.name)
        in_class = target.owner is not None and target.owner.kind != "NAMESPACE"
        varies = self.in_dispatch and (in_class or not target.in_project)
        is_fixed = node.type.is_const or target.kind != "VAR_DECL"
        if type_.is_number and is_fixed and not varies:
            return read_number(node, type_)
        if target.kind == "ENUM_CONSTANT_DECL":
            return code.Enumerator(type_, target.name)
        if type_.kind == "string" and node.type.is_const and target.initializer:
            if isinstance(text := self.expression(target.initializer), code.Constant):
                return text
        return code.Outer(type_, target.name, target.in_project and not is_fixed)

    def _dispatch(self, node: Node, type_: ValueType) -> code.Dispatch | None:
        """A lambda that a macro writes and calls at once, around the lambdas that it is given."""
        first = node.children[0].bare if node.children else node
        if first.kind != "LAMBDA_EXPR" or _is_spelled_in_place(first):
            return None
        found: dict[tuple[str, int], Node] = {}
        pending = list(first.children)
        while pending:
            inner = pending.pop()
            if inner.kind == "LAMBDA_EXPR" and _is_spelled_in_place(inner):
                found[inner.tree.spelled(inner.tree.location(inner.cursor))] = inner
            else:
                pending += inner.children
        if not found:
            return None
        outer, self.in_dispatch = self.in_dispatch, True
        bodies = tuple(self.closure(inner).body for _, inner in sorted(found.items()))
        self.in_dispatch = outer
        return code.Dispatch(type_, bodies)

    def _call(self, node: Node, type_: ValueType) -> code.Expression:
        call = node.call
        if call is None:
            inner = node.children[0] if len(node.children) == 1 else None
            if inner and inner.type.name == node.type.name:  # an elided copy
                return self.expression(inner)
            return self._unknown(node, type_, "a call through a pointer")
        receiver = self.expression(call.receiver) if call.receiver else None
        arguments = tuple(map(self.expression, call.args))
        operands = (receiver, *arguments) if receiver else arguments
        if call.qualified in _PASS_THROUGH:
            return arguments[0]
        if call.form == "conversion" and receiver:
            return converted(receiver, type_)
        if call.form == "constructor" and not call.callee.in_project:
            return _constructed(type_, arguments)
        if call.operator and not call.callee.in_project:
            if found := _overloaded(type_, call.operator, operands):
                return found
        if call.qualified == "std::get" and arguments[0].type.kind in ("tuple", "list"):
            if call.callee.cursor.get_template_argument_kind(0).name == "INTEGRAL":
                index = code.Constant(INT64, call.callee.cursor.get_template_argument_value(0))
                return code.Operate(type_, "[]", (arguments[0], index))
        if call.qualified.startswith("std::numeric_limits") and not self.in_dispatch:
            return read_number(node, type_)
        return self._invoke(call, type_, receiver, arguments)

    def _invoke(
        self,
        call: Call,
        type_: ValueType,
        receiver: code.Expression | None,
        arguments: tuple[code.Expression, ...],
    ) -> code.Invoke:
        callee, tree = call.callee, call.node.tree
        parameters = callee.params
        by_reference = [
            index
            for index, parameter in enumerate(parameters[: len(arguments)])
            if parameter.type.raw.get_canonical().kind.name == "LVALUEREFERENCE"
            and not parameter.type.is_const
            and call.name not in _COPY_THEIR_ARGUMENTS
        ]
        if receiver and not callee.cursor.is_const_method() and call.name not in _ACCESSORS:
            by_reference.append(-1)
        target = _forward_of(callee) if call.qualified == APPLY else None
        target = callee if callee.in_project else target
        if target:
            self.callees.append((target, self.in_dispatch))
            takes = target.params[1:] if call.qualified == APPLY else parameters
            defaults = (parameter.initializer for parameter in takes[len(arguments) :])
            arguments += tuple(self.expression(value) for value in defaults if value)
        path, offset = tree.expanded(tree.location(call.node.cursor))
        return code.Invoke(
            type_,
            call.qualified,
            receiver,
            arguments,
            tuple(parameter.name for parameter in parameters),
            sum(parameter.initializer is None for parameter in parameters),
            () if call.qualified == APPLY else tuple(by_reference),
            routine_id(target) if target else "",
            bool(_ATEN_HEADERS.match(tree.torch_header(callee.file))),
            call.anchor or Span(path, offset, offset),
        )


def _forward_of(apply: Node) -> Node | None:
    """The `forward` of the class whose `apply` this is."""
    derived = apply.owner.type.arguments if apply.owner else []
    if not derived:
        return None
    definition = Node(apply.tree, derived[0].raw.get_canonical().get_declaration())
    methods = [x for x in definition.children if x.kind == "CXX_METHOD" and x.name == "forward"]
    return methods[0] if len(methods) == 1 else None


def _is_spelled_in_place(node: Node) -> bool:
    """False if the node's first token comes from the body of a macro."""
    location = node.tree.location(node.cursor)
    return node.tree.spelled(location) == node.tree.expanded(location)


def _listed(type_: ValueType, items: tuple[code.Expression, ...]) -> code.Expression:
    """clang shows the items of a braced list without their conversions."""
    if len(items) == 1 and (type_.is_number or items[0].type.name == type_.name):
        return converted(items[0], type_)
    match items:
        case [code.Construct(inner, listed)] if type_.name.startswith("std::array"):
            items = listed if inner.name.endswith("]") else items  # as in {{1, 2}}
    if type_.kind == "list" and type_.items:
        items = tuple(converted(item, type_.items[0]) for item in items)
    return code.Construct(type_, items, is_literal=type_.kind == "list")


def _constructed(type_: ValueType, arguments: tuple[code.Expression, ...]) -> code.Expression:
    if type_.kind == "tuple" and arguments and len(arguments) == len(type_.items):
        if len(arguments) > 1 or arguments[0].type.kind != "tuple":
            return code.Construct(type_, tuple(map(converted, arguments, type_.items)), True)
    is_count = type_.kind == "list" and len(arguments) == 1 and arguments[0].type.is_number
    if len(arguments) == 1 and type_.kind != "other" and not (is_count and "Ref" not in type_.name):
        return converted(arguments[0], type_)
    return code.Construct(type_, arguments)


def _operated(
    type_: ValueType, operator: str, operands: tuple[code.Expression, ...]
) -> code.Expression:
    if operator == "=":
        return code.Assign(type_, operands[0], converted(operands[1], operands[0].type))
    if operator in ("++", "--"):
        operator, operands = f"{operator[0]}=", (operands[0], code.Constant(type_, 1))
    if operator.endswith("=") and operator not in _COMPARISONS:
        target, change = operands
        is_plain = operator in ("<<=", ">>=") or not target.type.is_number
        common = target.type if is_plain or "Sym" in target.type.name else change.type
        value = code.Operate(common, operator[:-1], (converted(target, common), change))
        return code.Assign(type_, target, converted(value, target.type))
    return code.Operate(type_, operator, operands)


def _overloaded(
    type_: ValueType, operator: str, operands: tuple[code.Expression, ...]
) -> code.Expression | None:
    """An overloaded operator that means what the built-in one does."""
    first = operands[0]
    if operator == "=" and not (first.type.kind == "tensor" and _is_temporary(first)):
        return _operated(type_, operator, operands)
    if operator == "[]" and first.type.kind == "list":
        return code.Operate(type_, operator, operands)
    has_tensor = any(operand.type.kind == "tensor" for operand in operands)
    if all(x.type.is_number for x in operands) or (operator in ("==", "!=") and not has_tensor):
        return _operated(type_, operator, operands)
    return None


def _is_temporary(tensor: code.Expression) -> bool:
    """Assigning to a temporary tensor, as in `x[0] = y`, copies the data."""
    return (
        isinstance(tensor, code.Invoke)
        and tensor.operands[:1] != ()
        and (tensor.is_aten or tensor.operands[0].type.kind == "tensor")
    )
