"""Spells out the list where a number or braces become an `OptionalIntArrayRef`.

That type is ported to `std::optional` of a list view. Given a number, `std::optional` would view
a copy that is gone at once; given braces, it would do the same or not compile.

Before:

    total(x, 1);

After:

    total(x, torch::headeronly::IntHeaderOnlyArrayRef(1));
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Call, Finding, Span, Unit, fix, on_call, replace, span_of

_LIST = "torch::headeronly::IntHeaderOnlyArrayRef"


@on_call("c10::OptionalArrayRef::OptionalArrayRef")
def spell_list(call: Call, unit: Unit) -> Iterator[Finding]:
    if not call.type.arguments[0].is_integer or _is_passed_to_torch(call):
        return
    elements = [node for node in call.node.children if node.is_expression]
    if len(elements) != 1:
        return
    given = elements[0].type
    if not (given.is_integer or given.template == "std::initializer_list"):
        return
    written = _with_braces(span_of(call.args[0] if call.args else elements[0]), unit)
    if not re.fullmatch(r"\{\s*\}", unit.text(written)):
        listed = f"{_LIST}({written})"
        is_initialiser = unit.text(written).startswith("{") and _follows_a_name(written, unit)
        yield fix(replace(written, f"{{{listed}}}" if is_initialiser else listed))


def _is_passed_to_torch(call: Call) -> bool:
    """The wrappers of ATen's ops take a number or braces as they are."""
    user = None if call.spells_type else call.node.outermost.parent
    return bool(user and user.call and user.call.callee.is_legacy and not user.call.converted)


def _neighbours(span: Span, unit: Unit) -> tuple[Span, str, str]:
    """The range with one more token on each side, and those tokens."""
    run, first = unit.source(span.path).locate(span.start)
    before, after = run.tokens[first - 1], run.tokens[run.index_at(span.end - 1) + 1]
    return Span(span.path, before.start, after.end), before.text, after.text


def _with_braces(span: Span, unit: Unit) -> Span:
    wider, before, after = _neighbours(span, unit)
    return wider if (before, after) == ("{", "}") else span


def _follows_a_name(span: Span, unit: Unit) -> bool:
    """True for the braces of `OptionalIntArrayRef{1}`, which cannot be left out."""
    before = _neighbours(span, unit)[1]
    return before.isidentifier() and before != "return"
