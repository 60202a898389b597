"""Ports an `#if` that tests one of ATen's macros, which the stable headers do not define.

Left alone, it would take its other branch in silence. A fallback for a torch that lacks the macro
is removed, since its uses are ported. Any other such test needs a person.

Before:

    #ifndef TORCH_CHECK
    #define TORCH_CHECK AT_CHECK
    #endif
    #define CHECK_CUDA(x) TORCH_CHECK(x.is_cuda(), "expected a CUDA tensor")

After:

    #define CHECK_CUDA(x) STD_TORCH_CHECK(x.is_cuda(), "expected a CUDA tensor")
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Source, Span, Unit, fix, manual, on_text, remove


@on_text()
def macro_condition(unit: Unit) -> Iterator[Finding]:
    for place, name in unit.legacy_conditions.items():
        if fallback := _fallback(unit.source(place.path), place, name):
            yield fix(remove(fallback))
        else:
            why = f"`{name}` comes from ATen's headers, so a port would switch this #if"
            yield manual(place, why, "Keep the branch that today's torch takes, and drop the test.")


def _fallback(source: Source, place: Span, name: str) -> Span | None:
    """The whole of `#ifndef NAME`, `#define NAME ...`, `#endif`, if nothing else stands in it."""
    lines = [each for each in source.directives if each.end >= place.end][:3]
    if len(lines) < 3 or (lines[1].macro, lines[2].name) != (name, "endif"):
        return None
    test = lines[0].name + "".join(x.text for x in lines[0].run.tokens if x.text not in "()")
    has_code = source.code.index_at(lines[0].start) != source.code.index_at(lines[2].end)
    if has_code or test not in (f"ifndef{name}", f"if!defined{name}"):
        return None
    return Span(place.path, lines[0].start, lines[2].end)
