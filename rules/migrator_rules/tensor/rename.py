"""Gives each type, constant and function its stable name.

The name may be qualified, aliased, or brought in by `using`, and may stand in any `#if` branch or
macro. The support matrix lists the names; they are rows of `tensor/renames.toml`.

Before:

    int64_t count(at::IntArrayRef size, ...
    return x.device().type() == at::kCPU;

After:

    int64_t count(torch::headeronly::IntHeaderOnlyArrayRef size, ...
    return x.device().type() == torch::headeronly::DeviceType::CPU;
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from migrator.api import Edit, Finding, Name, Span, Unit, fix, on_name, remove, replace
from migrator_rules.tables import table


@cache
def renames() -> dict[str, list[str]]:
    rows = table("tensor/renames.toml")
    found = {old: [new] if isinstance(new, str) else new for old, new in rows["names"].items()}
    for dtype, aliases in rows["dtypes"].items():
        for alias in (f"k{dtype}", *aliases):
            found[alias] = [f"torch::headeronly::ScalarType::{dtype}"]
    return found


@on_name()
def rename(name: Name, unit: Unit) -> Iterator[Finding]:
    if name.is_pybind:
        return
    counts = range(len(name.parts), 1, -1)
    count = next((n for n in counts if "::".join(name.parts[1:n]) in renames()), 0)
    if not count or name.before in ("using namespace", "namespace alias"):
        return
    *natives, last = renames()["::".join(name.parts[1:count])]
    new = next((native for native in natives if unit.surface.has(native)), last)
    if edit := respell(name, count, new, unit):
        yield fix(edit)


@on_name("CheckedFrom")
def checked_from(name: Name, unit: Unit) -> Iterator[Finding]:
    """The plain type needs no helper, where a `const` or a second variable cannot misread it."""
    run, first = unit.source(name.span.path).locate(name.span.start)
    last = run.index_at(name.span.end - 1)
    rest = [run.kind(last + 1), run.text(last + 2), run.kind(last + 3), run.text(last + 4)]
    if run.text(first - 1) in (";", "{", "}") and rest == ["name", "=", "string", ";"]:
        yield fix(replace(name, "const char*"), preference=1)


@on_name(fallback=True)
def header_only_name(name: Name, unit: Unit) -> Iterator[Finding]:
    """A name that has no row may be one that torch itself has moved to its header-only part."""
    new = f"torch::headeronly::{name.key}"
    header = unit.surface.header_of(new)
    if header and not unit.surface.has("::".join(name.parts)):
        if edit := respell(name, len(name.parts), new, unit):
            yield fix(edit, includes=[f"<{header}>"])


def respell(name: Name, count: int, new: str, unit: Unit) -> Edit | None:
    """Replaces the first `count` parts, unless a using-declaration already brings the new name."""
    word = name.parts[count - 1]
    keeps_word = new.endswith(f"::{word}") and "::ScalarType::" not in new
    if name.before and not keeps_word:
        return remove(name.statement)
    if name.is_qualified or not (keeps_word and _is_imported(word, name.span, unit)):
        return replace(name.prefix(count), new)
    # A function's name is written again, so that its call counts as ported.
    return replace(name.prefix(count), word) if word.islower() else None


@lru_cache(maxsize=1024)
def _using_offsets(text: str, word: str) -> list[tuple[int, int]]:
    declaration = rf"\busing\s+(::)?(at|c10|torch)::(\w+::)*{word}\s*;"
    return [found.span() for found in re.finditer(declaration, text)]


def _is_imported(word: str, place: Span, unit: Unit) -> bool:
    """Whether a using-declaration of a header, or an earlier one around the place, names it."""
    headers = set(unit.files) - {unit.path, place.path}
    if any(_using_offsets(unit.source(path).text, word) for path in headers):
        return True
    source = unit.source(place.path)
    run, use = source.code, source.code.index_at(place.start)
    earlier = (x for x, end in _using_offsets(source.text, word) if end <= place.start)
    for start in map(run.index_at, earlier):
        if all(run.partner.get(at, at) >= start for at in range(start, use) if run.text(at) == "}"):
            return True
    return False
