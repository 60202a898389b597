"""Spells a method call or an operator as a function call."""

from __future__ import annotations

import re
from collections.abc import Sequence

from migrator.api import Call, Node, Unit, Unplaced, span_of
from migrator_rules.aten.sequencing import must_come_first

Operands = Sequence[Node | str]


def applied(call: Call, name: str, operands: Operands, first: Node | None, unit: Unit) -> str:
    """`name(operands)`, through a lambda if it matters that `first` is evaluated first."""
    rest = [operand for operand in operands if isinstance(operand, Node) and operand is not first]
    if not (first and rest and must_come_first(first, rest, unit)):
        return f"{name}({_listed(call, operands, unit)})"
    held, taken = "first", re.findall(r"\w+", unit.text(span_of(call)))
    while held in taken:
        held += "_"
    listed = _listed(call, [held if operand is first else operand for operand in operands], unit)
    value = as_argument(first, call)
    # A reference to any other operand could be to a temporary that ends with the lambda.
    result = " -> decltype(auto)" if first is operands[0] else ""
    return f"[&](auto&& {held}){result} {{ return {name}({listed}); }}({value})"


def as_argument(operand: Node | str, call: Call) -> str:
    """A hole for the operand, less the parentheses that an argument does not need."""
    if isinstance(operand, str):
        return operand
    outer, written = span_of(operand), operand.written
    if not span_of(call).covers(outer):
        raise Unplaced
    if written.kind == "PAREN_EXPR" and not operand.dereferenced:
        inner = written.children[0]
        is_comma = inner.written.kind == "BINARY_OPERATOR" and inner.written.name == ","
        if inner.span and inner.span != outer and outer.covers(inner.span) and not is_comma:
            return str(inner)
    return str(operand)


def _listed(call: Call, operands: Operands, unit: Unit) -> str:
    keeps_list = call.form == "method" and call.args and list(operands[1:]) == call.args
    if not keeps_list or not call.brackets:
        return ", ".join(as_argument(operand, call) for operand in operands)
    # The list moves as a whole, so its layout stays, and a macro may supply any part of it.
    inside = call.brackets._replace(start=call.brackets.start + 1, end=call.brackets.end - 1)
    gap = "" if unit.text(inside)[:1].isspace() else " "
    return f"{as_argument(operands[0], call)},{gap}{inside}"
