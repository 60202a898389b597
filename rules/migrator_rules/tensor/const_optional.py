"""Drops the `const` of `optional<const Tensor>`, a type that cannot cross the stable ABI.

A stable tensor's methods are all `const`, so the code means the same without it.

Before:

    void attend(c10::optional<const at::Tensor>& mask);

After:

    void attend(std::optional<torch::stable::Tensor>& mask);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Name, Span, Unit, fix, on_name, remove


@on_name("Tensor")
def const_optional(name: Name, unit: Unit) -> Iterator[Finding]:
    path = name.span.path
    run, first = unit.source(path).locate(name.span.start)
    last = run.index_at(name.span.end - 1)
    before = [run.text(first - back) for back in (3, 2, 1)]
    if before == ["optional", "<", "const"] and run.text(last + 1).startswith(">"):
        yield fix(remove(Span(path, run.tokens[first - 1].start, name.span.start)))
    elif before[1:] == ["optional", "<"] and run.text(last + 1) == "const":
        yield fix(remove(Span(path, name.span.end, run.tokens[last + 1].end)))
