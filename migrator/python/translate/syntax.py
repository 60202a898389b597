"""Builds Python expressions from templates, and lays them out in lines."""

from __future__ import annotations

import ast
import copy
import json
import keyword
from collections.abc import Iterable, Mapping

from migrator.core.errors import CannotPort

INDENT = "    "
# Builtins and modules that generated code uses, so that no C++ name may hide them.
_RESERVED = {"torch", "math", "ctypes", "abs", "any", "bool", "chr", "float", "getattr", "int"}
_RESERVED |= {"len", "list", "max", "min", "range", "str", "tuple"}
_RESERVED |= {"warnings", "hasattr", "isinstance", "setattr", "vars"}


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name in _RESERVED else name


class _Filler(ast.NodeTransformer):
    def __init__(self, values: tuple[ast.expr, ...]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_hole = len(node.id) == 1 and node.id.isupper()
        if is_hole and ord(node.id) - ord("A") >= len(self._values):
            raise CannotPort("a call with fewer arguments than its Python form needs")
        return self._values[ord(node.id) - ord("A")] if is_hole else node


def filled(template: str, *values: ast.expr) -> ast.expr:
    """The template with the values in place of the names A, B, C and so on."""
    result: ast.expr = _Filler(values).visit(parsed(template))
    return result


def parsed(python: str) -> ast.expr:
    """For text that is no template, in which a name may be one capital letter."""
    return ast.parse(python, mode="eval").body


def called(
    function: ast.expr, arguments: Iterable[ast.expr], keywords: Mapping[str, ast.expr] = {}
) -> ast.Call:
    """The keyword "" unpacks its value with `**`."""
    named = [ast.keyword(name or None, value) for name, value in keywords.items()]
    return ast.Call(function, list(arguments), named)


def constant(value: bool | int | float | str | None) -> ast.expr:
    if isinstance(value, float) and (value != value or abs(value) == float("inf")):
        return filled(f'float("{value}")')
    is_negative = isinstance(value, int | float) and str(value).startswith("-")
    if is_negative and isinstance(value, int | float):
        return ast.UnaryOp(ast.USub(), ast.Constant(-value))
    return ast.Constant(value)


def negated(condition: ast.expr) -> ast.expr:
    """`not condition` for a bool. `<` stays under its `not`, which differs from `>=` for NaN."""
    opposites = {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Is: ast.IsNot, ast.IsNot: ast.Is}
    match condition:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(left, [sign], right) if type(sign) in opposites:
            return ast.Compare(left, [opposites[type(sign)]()], right)
    return ast.UnaryOp(ast.Not(), condition)


class _DoubleQuotes(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        is_text = isinstance(node.value, str)
        return ast.Name(json.dumps(node.value, ensure_ascii=False)) if is_text else node


def text(node: ast.expr) -> str:
    return ast.unparse(_DoubleQuotes().visit(copy.deepcopy(node)))


def laid_out(before: str, node: ast.expr, after: str, room: int) -> list[str]:
    """`before`, the expression and `after`, broken at brackets to fit in `room` columns."""
    whole = text(node)
    is_bare_tuple = isinstance(node, ast.Tuple) and len(node.elts) > 1
    if is_bare_tuple and before == "return " and not after:
        whole = whole[1:-1]
    if len(before + whole + after) <= room:
        return [before + whole + after]
    items: list[tuple[str, ast.expr]]
    match node:
        case ast.Call(ast.Attribute(ast.Call() as receiver)) if len(before + text(receiver)) > room:
            return laid_out(before, receiver, whole.removeprefix(text(receiver)) + after, room)
        case ast.Call(function, arguments, keywords) if arguments or keywords:
            items = [("", argument) for argument in arguments]
            items += [(f"{x.arg}=" if x.arg else "**", x.value) for x in keywords]
            return bracketed(f"{before}{_operand(function)}(", items, f"){after}", room)
        case ast.Tuple(elements) | ast.List(elements) if len(elements) > 1:
            left, right = "()" if isinstance(node, ast.Tuple) else "[]"
            return bracketed(before + left, [("", x) for x in elements], right + after, room)
        case ast.Subscript(ast.Call() as call, ast.Constant() as index):
            return laid_out(before, call, f"[{text(index)}]{after}", room)
        case ast.UnaryOp(ast.Not(), ast.BoolOp() as operand):
            return [f"{before}not (", *_by_operand(operand, room), f"){after}"]
        case ast.BoolOp():
            return [f"{before}(", *_by_operand(node, room), f"){after}"]
        case ast.BinOp() | ast.IfExp() | ast.Compare() if before:
            return [f"{before}(", INDENT + text(node), f"){after}"]
    return [before + whole + after]


def bracketed(
    opening: str, items: list[tuple[str, ast.expr]], closing: str, room: int
) -> list[str]:
    """The items, each after its label, on one line, on a line of their own, or on a line each."""
    together = ", ".join(label + text(item) for label, item in items)
    if len(opening + together + closing) <= room:
        return [opening + together + closing]
    inner = room - len(INDENT)
    if len(together) <= inner:
        return [opening, INDENT + together, closing]
    comma = "," if len(items) > 1 else ""
    lines = (line for label, item in items for line in laid_out(label, item, comma, inner))
    return [opening, *indented(lines), closing]


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else "" for line in lines]


def _operand(node: ast.expr) -> str:
    return text(ast.Attribute(node, "_")).removesuffix("._")


def _by_operand(node: ast.BoolOp, room: int) -> list[str]:
    if len(INDENT + text(node)) <= room:
        return [INDENT + text(node)]
    word = "and " if isinstance(node.op, ast.And) else "or "
    parts = [
        f"({text(x)})" if isinstance(x, ast.BoolOp | ast.IfExp) else text(x) for x in node.values
    ]
    return indented([parts[0], *(word + part for part in parts[1:])])
