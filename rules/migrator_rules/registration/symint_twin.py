"""Removes the `_symint` variant of a C++ entry point, from its source and its header, and says so.

Stable C++ has no SymInt. The schema keeps it, so Python callers still pass symbolic sizes.

Before:

    at::Tensor pool(const at::Tensor& x, int64_t size);
    at::Tensor pool_symint(const at::Tensor& x, c10::SymInt size);

After:

    torch::stable::Tensor pool(const torch::stable::Tensor& x, int64_t size);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Node, Span, Unit, change, fix, on_node, remove, span_of
from migrator_rules.registration.dispatcher_call import is_symint_variant


@on_node("FUNCTION_DECL")
def symint_variant(function: Node, unit: Unit) -> Iterator[Finding]:
    if is_symint_variant(function, unit):
        place = _whole_lines(span_of(function), unit)
        yield fix(remove(place))
        yield change(place, f"the C++ entry point {function.qualified} is removed")


def _whole_lines(span: Span, unit: Unit) -> Span:
    """With the `;`, an export macro that expanded to nothing, and the comments right above."""
    source = unit.source(span.path)
    run, first = source.locate(span.start)
    line = source.line_start(span.start)
    while first and run.is_name(first - 1) and run.tokens[first - 1].start >= line:
        first -= 1
    last = run.index_at(span.end - 1)
    start = run.tokens[first].start
    for comment in reversed(source.comments):
        gap = source.text[comment.end : start]
        is_alone = not source.text[source.line_start(comment.start) : comment.start].strip()
        if comment.end <= start and is_alone and not gap.strip() and gap.count("\n") == 1:
            start = comment.start
    return Span(span.path, start, run.tokens[last + (run.text(last + 1) == ";")].end)
