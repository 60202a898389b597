"""Ports an `#if` that tests one of ATen's macros, which the stable headers do not define.

Left alone, it would take its other branch in silence. A fallback for a torch that lacks an `AT_`,
`C10_` or `TORCH_` macro is not used: the macro is ported as ATen's. In a header it stays, for the
other includers. A fallback for any other name takes over, which is reported. A test for one of
the check or dispatch macros leaves the branch that has it. Any other such test needs a person.
A test of Python's, CUB's or Thrust's version gets the header that ATen brought.

Before:

    #ifndef TORCH_CHECK
    #define TORCH_CHECK AT_CHECK
    #endif
    TORCH_CHECK(x.dim() < TORCH_OWN_LIMIT, "too many dimensions");

After:

    STD_TORCH_CHECK(x.dim() < TORCH_OWN_LIMIT, "too many dimensions");
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Edit,
    Finding,
    Source,
    Span,
    Unit,
    change,
    fix,
    is_legacy_header,
    manual,
    on_text,
    remove,
    replace,
)
from migrator_rules.tensor.thread_backend import BACKEND_MACROS

_ALWAYS_DEFINED = (
    *("TORCH_CHECK", "TORCH_WARN", "TORCH_INTERNAL_ASSERT", "TORCH_LIBRARY", "AT_DISPATCH_"),
    *("AT_ERROR", "AT_ASSERT", "AT_CUDA_CHECK", "C10_CUDA_CHECK", "C10_CUDA_KERNEL_LAUNCH_CHECK"),
)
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
        if name in BACKEND_MACROS:
            continue
        fallback = _fallback(unit.source(place.path), place, name)
        if not fallback and (edits := _as_defined(place, name, unit)):
            yield fix(*edits, at=place)
        elif not fallback:
            why = f"`{name}` comes from ATen's headers, so a port would switch this #if"
            yield manual(place, why, "Keep the branch that today's torch takes, and drop the test.")
        elif name in unit.defines:
            yield change(place, f"the project's own `{name}` takes the place of ATen's")
        elif place.path == unit.path:
            yield fix(remove(fallback))


def _as_defined(place: Span, name: str, unit: Unit) -> list[Edit]:
    """Settles a test of whether torch has a macro that every supported release has."""
    source = unit.source(place.path)
    includes = (x for x in source.includes if x.start < place.start and x.depth == 0)
    has_torch = place.path == unit.path or any(is_legacy_header(x.header) for x in includes)
    test = source.directive_at(place.start)
    if test is None or not has_torch or not name.startswith(_ALWAYS_DEFINED):
        return []
    spelled = test.name + "".join(x.text for x in test.run.tokens if x.text not in "()")
    is_true = spelled in (f"ifdef{name}", f"ifdefined{name}")
    branches = [branch for branch in source.branches if branch.chain[0] == test]
    is_simple = all(x.name == "else" for x in branches[-1].chain[1:]) if branches else False
    if is_simple and (is_true or spelled in (f"ifndef{name}", f"if!defined{name}")):
        closing = source.directive_at(branches[-1].end)
        whole = Span(place.path, test.start, closing.end if closing else branches[-1].end)
        kept = branches[:1] if is_true else branches[1:]
        if not kept:
            return [remove(whole)]
        return [
            remove(whole._replace(end=kept[0].start)),
            remove(whole._replace(start=kept[0].end)),
        ]
    if test.name in ("ifdef", "ifndef"):
        return [replace(Span(place.path, test.start, place.end), f"#if {int(is_true)}")]
    asked = re.compile(rf"defined\s*(\(\s*{name}\s*\)|{name}\b)")
    found = asked.finditer(source.text, test.start, test.end)
    return [replace(Span(place.path, *match.span()), "1") for match in found]


def _fallback(source: Source, place: Span, name: str) -> Span | None:
    """The whole of `#ifndef NAME`, `#define NAME ...`, `#endif`, if nothing else stands in it."""
    lines = [line for line in source.directives if line.end >= place.end][:3]
    if len(lines) < 3 or (lines[1].macro, lines[2].name) != (name, "endif"):
        return None
    test = lines[0].name + "".join(x.text for x in lines[0].run.tokens if x.text not in "()")
    has_code = source.code.index_at(lines[0].start) != source.code.index_at(lines[2].end)
    if has_code or test not in (f"ifndef{name}", f"if!defined{name}"):
        return None
    return Span(place.path, lines[0].start, lines[2].end)
