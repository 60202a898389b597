"""Whether a string would differ under other `-D` flags than those of this parse."""

from __future__ import annotations

import re

from migrator.api import Node, Span, Unit, bare_code, span_of
from migrator_rules.mps.reading.flow import flow_of


def depends_on_the_build(expression: Node, unit: Unit) -> bool:
    """True if a flag defines, or a branch of an `#if` mentions, something that goes into it."""
    place = span_of(expression)
    spans, names = _ingredients(expression, unit)
    words = {word for span in spans for word in re.findall(r"\w+", bare_code(unit.text(span)))}
    pending = list(words)
    while pending:
        if macro := unit.defines.get(pending.pop()):
            names.add(macro.macro)
            pending += {token.text for token in macro.run.tokens} - words
            words.update(pending)
    if any(flag[2:].partition("=")[0] in words for flag in unit.flags if flag.startswith("-D")):
        return True
    for path in unit.files:
        source = unit.source(path)
        for branch in source.branches:
            span = Span(path, branch.start, branch.end)
            if source.is_guard(branch) or span.covers(place):
                continue
            mentioned = names.intersection(re.findall(r"\w+", bare_code(unit.text(span))))
            if mentioned or any(ingredient.covers(span) for ingredient in spans):
                return True
    return False


def _ingredients(expression: Node, unit: Unit) -> tuple[list[Span], set[str]]:
    """The code that the expression's value comes from, and the names of its variables."""
    flow, nodes = flow_of(unit), [expression]
    for node in nodes:
        for part in node.walk():
            found = flow.body(part.call) if part.call else flow.variable(part)
            if found and found not in nodes:
                nodes += [found, *(write.node for write in flow.writes(found))]
    names = {node.name for node in nodes if node.kind in ("VAR_DECL", "FUNCTION_DECL")}
    return [node.span for node in nodes if node.span], names
