"""Gives each type, constant and function its stable name.

The name may be qualified, aliased, or brought in by `using`, and may stand in any `#if` branch or
macro. The support matrix lists the names; they are rows of `tensor/renames.toml`.

Before:

    at::Tensor f(at::IntArrayRef size, c10::optional<at::ScalarType> dtype = at::kFloat);

After:

    torch::stable::Tensor f(
        torch::headeronly::IntHeaderOnlyArrayRef size,
        std::optional<torch::headeronly::ScalarType> dtype = torch::headeronly::ScalarType::Float);
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from migrator.api import Finding, Name, Unit, fix, on_name, remove, replace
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
    counts = range(len(name.parts), 1, -1)
    count = next((n for n in counts if "::".join(name.parts[1:n]) in renames()), 0)
    if not count or name.before in ("using namespace", "namespace alias"):
        return
    *natives, last = renames()["::".join(name.parts[1:count])]
    new = next((each for each in natives if unit.surface.has(each)), last)
    word = name.parts[count - 1]
    keeps_word = new.endswith(f"::{word}") and "::ScalarType::" not in new
    if name.before and not keeps_word:
        yield fix(remove(name.statement))
    elif name.is_qualified or not (keeps_word and _is_imported(word, unit)):
        yield fix(replace(name.prefix(count), new))


def _is_imported(word: str, unit: Unit) -> bool:
    declaration = re.compile(rf"\busing\s+(::)?(at|c10|torch)::(\w+::)*{word}\s*;")
    return any(declaration.search(unit.source(path).text) for path in unit.files)
