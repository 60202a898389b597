"""The uses of iterators that come down to a position in a list, or to the whole of one."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from migrator.python.translate import code
from migrator.python.translate.effects import flattened, without_copies
from migrator.python.translate.numbers import unwrapped
from migrator.python.translate.syntax import filled, python_name, text
from migrator.python.translate.value_types import ValueType

if TYPE_CHECKING:
    from migrator.python.translate.expressions import Printer

_QUANTIFIERS = {"std::any_of": "any", "std::all_of": "all", "std::none_of": "not any"}


def call(printer: Printer, call: code.Invoke) -> ast.expr | None:
    """`any_of` and its relatives, with a lambda that only returns."""
    match call.arguments:
        case [first, last, test] if call.qualified in _QUANTIFIERS:
            items, test = whole_list(first, last), without_copies(test)
            if items and isinstance(test, code.Lambda) and len(test.parameters) == 1:
                match test.parameters[0], list(flattened(test.body)):
                    case each, [code.Return(value=code.Expression() as value)] if (
                        each.type.name == items.type.items[0].name
                    ):
                        form = f"{_QUANTIFIERS[call.qualified]}(A for B in C)"
                        name = ast.Name(python_name(each.name))
                        return filled(form, printer.value(value), name, printer.value(items))
    return None


def edit(printer: Printer, call: code.Invoke) -> tuple[str, ast.expr] | None:
    """The statement for a call that changes a list's length, as its first words and its value."""
    items = call.receiver
    if not isinstance(items, code.Variable) or items.type.kind != "list" or not call.arguments:
        return None
    name, (first, *rest) = printer.value(items), call.arguments
    if call.name == "resize":
        blanks = printer.value(code.Construct(items.type, call.arguments))
        count = unwrapped(printer.value(first))
        return f"{text(name)} = ", filled("(A + B)[:C]", name, blanks, count)
    start = _position(printer, items, first)
    if start is None:
        return None
    match call.name, rest:
        case "erase", []:
            return "del ", filled("A[B]", name, start)
        case "erase", [last] if end := _position(printer, items, last):
            return "del ", filled("A[B:C]", name, start, end)
        case "insert", [item] if item.type.name == items.type.items[0].name:
            return "", filled("A.insert(B, C)", name, start, printer.value(item))
        case "insert", [*given] if new := (given[0] if len(given) == 1 else whole_list(*given)):
            values = printer.value(code.Convert(items.type, new))
            if text(start) == f"len({text(name)})":
                return "", filled("A.extend(B)", name, values)
            return f"{text(filled('A[B:B]', name, start))} = ", values
    return None


def whole_list(first: code.Expression, last: code.Expression) -> code.Expression | None:
    """The list, if these are its `begin()` and its `end()`."""
    match without_copies(first), without_copies(last):
        case code.Invoke(name="begin" | "cbegin", receiver=code.Expression() as items), code.Invoke(
            name="end" | "cend", receiver=same
        ) if same == items and items.type.kind == "list":
            return items
    return None


def part_of_list(
    printer: Printer, first: code.Expression, last: code.Expression, element: ValueType
) -> ast.expr | None:
    """The slice between two positions in one list of such elements."""
    for items in first.walk():
        if isinstance(items, code.Variable) and items.type.kind == "list":
            start, end = _position(printer, items, first), _position(printer, items, last)
            if start and end and items.type.items[0].name == element.name:
                return filled("A[B:C]", printer.value(items), start, end)
    return None


def _position(printer: Printer, items: code.Variable, iterator: code.Expression) -> ast.expr | None:
    match without_copies(iterator):
        case code.Invoke(name="begin" | "cbegin", receiver=owner) if owner == items:
            return ast.Constant(0)
        case code.Invoke(name="end" | "cend", receiver=owner) if owner == items:
            return filled("len(A)", printer.value(items))
        case (
            code.Invoke(name="operator+" | "operator-" as sign, operands=(base, step))
            | code.Operate(operator="+" | "-" as sign, operands=(base, step))
        ) if step.type.kind == "int" and (start := _position(printer, items, base)):
            offset = unwrapped(printer.value(step))
            return offset if text(start) == "0" else filled(f"A {sign[-1]} B", start, offset)
    return None
