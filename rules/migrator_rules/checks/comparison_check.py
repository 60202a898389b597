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
    PRECEDENCE,
    Finding,
    Macro,
    Piece,
    Span,
    Unit,
    change,
    fix,
    on_macro,
    replace,
)
from migrator_rules.checks.statement import PREFIX, braces_before_else, stringified

_OPERATORS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_PRINTERS = {
    "sizes": "show",
    "strides": "show",
    "device": "show_device",
    "layout": "show_layout",
    "dtype": "element_type_name",
}


@on_macro(*(f"TORCH_CHECK_{name}" for name in _OPERATORS))
def comparison_check(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) != 2 or macro.name in unit.defines:
        return
    (left, right), operator = macro.args, _OPERATORS[macro.name[-2:]]
    condition = f"{left.expression} {operator} {right.expression}"
    printers = [_PRINTERS.get(_last_method(each)) for each in (left, right)]
    if _last_method(left) in ("sizes", "strides") and operator in ("==", "!="):
        condition = f"{'!' * (operator == '!=')}{left.expression}.equals({right})"
        printers[1] = "show"
    shown = [
        f"stable_compat::{printer}({piece})" if printer else str(piece)
        for piece, printer in zip((left, right), printers, strict=True)
    ]
    head = stringified(left, macro, "Check failed: ", f" {operator} ")
    head = f"{head} {stringified(right, macro, '', ' (')}".replace(
        f' {operator} " "', f" {operator} "
    )
    extras = list(_streamed(macro, unit))
    arguments = [condition, head, shown[0], '" vs. "', shown[1], '"). "', *map(str, extras)]
    whole = macro.span.through(extras[-1]) if extras else macro.span
    braces = [] if extras else braces_before_else(macro.statement, unit)
    yield fix(replace(whole, f"STD_TORCH_CHECK({', '.join(arguments)})"), *braces)
    yield change(macro, PREFIX)


def _last_method(piece: Piece) -> str:
    words = [token.text for token in piece.tokens[-3:]]
    return words[0] if words[1:] == ["(", ")"] else ""


def _streamed(macro: Macro, unit: Unit) -> Iterator[Span]:
    """What follows the macro, each part after a `<<`."""
    run, last = unit.source(macro.span.path).locate(macro.span.end - 1)
    while run.text(last + 1) == "<<":
        first, last = last + 2, run.operand_end(last + 2, PRECEDENCE["<<"])
        yield Span(macro.span.path, run.tokens[first].start, run.tokens[last].end)
