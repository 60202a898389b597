"""Ports an `#if` that tests one of ATen's macros, which the stable headers do not define.

Left alone, it would take its other branch in silence. A fallback for a torch that lacks an `AT_`,
`C10_` or `TORCH_` macro is not used: the macro is ported as ATen's. In a header it stays, for the
other includers. A fallback for any other name takes over, which is reported. Any other such test
needs a person. A test of Python's, CUB's or Thrust's version gets the header that ATen brought.

Before:

    #ifndef TORCH_CHECK
    #define TORCH_CHECK AT_CHECK
    #endif
    TORCH_CHECK(x.dim() < TORCH_OWN_LIMIT, "too many dimensions");

After:

    STD_TORCH_CHECK(x.dim() < TORCH_OWN_LIMIT, "too many dimensions");
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Source, Span, Unit, change, fix, manual, on_text, remove

_VERSION_HEADERS = {
    "/patchlevel.h": "<Python.h>",
    "/cub/version.cuh": "<cub/version.cuh>",
    "/thrust/version.h": "<thrust/version.h>",
}


@on_text()
def library_version(unit: Unit) -> Iterator[Finding]:
    for place, home in unit.tested_macros.items():
        for file, header in _VERSION_HEADERS.items():
            if home.endswith(file):
                yield fix(at=place, includes=[header])


@on_text()
def macro_condition(unit: Unit) -> Iterator[Finding]:
    for place, name in unit.legacy_conditions.items():
        fallback = _fallback(unit.source(place.path), place, name)
        if not fallback:
            why = f"`{name}` comes from ATen's headers, so a port would switch this #if"
            yield manual(place, why, "Keep the branch that today's torch takes, and drop the test.")
        elif name in unit.defines:
            yield change(place, f"the project's own `{name}` takes the place of ATen's")
        elif place.path == unit.path:
            yield fix(remove(fallback))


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
