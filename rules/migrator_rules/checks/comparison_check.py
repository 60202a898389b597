"""Spells out `TORCH_CHECK_EQ` and its kin, with the same message.

Before:

    TORCH_CHECK_EQ(x.dim(), 2) << "not a matrix";

After:

    STD_TORCH_CHECK(x.dim() == 2, "Check failed: x.dim() == 2 (", x.dim(), " vs. ", 2, "). ",
                    "not a matrix");
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import (
    FUNCTIONS,
    PRECEDENCE,
    Finding,
    Macro,
    Node,
    Piece,
    Span,
    Unit,
    change,
    fix,
    on_macro,
    replace,
)
from migrator_rules.checks.printed_value import printed_form
from migrator_rules.checks.statement import PREFIX, braces_before_else, stringified
from migrator_rules.tensor.syntax import varies_in_type

_OPERATORS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}


@on_macro(*(f"TORCH_{kind}_{name}" for kind in ("CHECK", "DCHECK") for name in _OPERATORS))
def comparison_check(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) != 2 or macro.name in unit.defines:
        return
    (left, right), operator = macro.args, _OPERATORS[macro.name[-2:]]
    head = stringified(left, macro, "Check failed: ", f" {operator} ")
    head = f"{head} {stringified(right, macro, '', ' (')}".replace(
        f' {operator} " "', f" {operator} "
    )
    (first, first_changes), (second, second_changes) = (_shown(x, unit) for x in (left, right))
    extras = list(_streamed(macro, unit))
    arguments = [_condition(left, operator, right, unit), head, first, '" vs. "', second, '"). "']
    whole = macro.span.through(extras[-1]) if extras else macro.span
    is_debug = "DCHECK" in macro.name
    name = "STABLE_COMPAT_DEBUG_CHECK" if is_debug else "STD_TORCH_CHECK"
    yield fix(
        replace(whole, f"{name}({', '.join([*arguments, *map(str, extras)])})"),
        *braces_before_else(whole, unit),
        helpers=["debug_check"] * is_debug,
    )
    yield from (change(macro, finding.text) for finding in first_changes + second_changes)
    yield change(macro, "a failed TORCH_DCHECK raises where it aborted" if is_debug else PREFIX)


def _condition(left: Piece, operator: str, right: Piece, unit: Unit) -> str:
    """The stable list of sizes has no operators before torch 2.14."""
    for one, other in ((left, right), (right, left)):
        node = _node_at(one.span, unit)
        if node and node.written.type.template == "c10::ArrayRef" and operator in ("==", "!="):
            negation = "!" * (operator == "!=")
            if varies_in_type(node, one.span, unit):
                return f"{negation}stable_compat::are_equal({left}, {right})"
            return f"{negation}{one.expression}.equals({other})"
    return f"{left.expression} {operator} {right.expression}"


def _shown(operand: Piece, unit: Unit) -> tuple[str, list[Finding]]:
    node = _node_at(operand.span, unit)
    return printed_form(node, operand.span, unit) if node else (str(operand), [])


def _node_at(span: Span, unit: Unit) -> Node | None:
    """The typed expression that has just this range."""
    calls = (call.node for call in unit.calls_in(span) if call.span == span)
    if found := next(calls, None):
        return found
    pending = list(unit.functions)
    while pending:
        node = pending.pop()
        is_elsewhere = node.kind in FUNCTIONS and node.span and not node.span.covers(span)
        if node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") and node.span == span:
            return node
        pending += [] if is_elsewhere else node.children
    return None


def _streamed(macro: Macro, unit: Unit) -> Iterator[Span]:
    """What follows the macro, each part after a `<<`."""
    run, last = unit.source(macro.span.path).locate(macro.span.end - 1)
    while run.text(last + 1) == "<<":
        first, last = last + 2, run.operand_end(last + 2, PRECEDENCE["<<"])
        yield Span(macro.span.path, run.tokens[first].start, run.tokens[last].end)
