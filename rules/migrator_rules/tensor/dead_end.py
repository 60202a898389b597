"""Reports what the stable ABI has no form of, and says what to do instead.

It blocks only the ops that reach the code or share its file. The support matrix lists the dead
ends; they are rows of `tensor/dead_ends.toml`.

Before:

    at::TensorIteratorConfig* config = nullptr;

After:

    for (int64_t i = 0; i < x.numel(); ++i) ...  // by hand
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from migrator.api import Call, Finding, Name, Span, Unit, manual, on_call, on_name
from migrator_rules.tables import table
from migrator_rules.tensor.using_namespace import is_unused_using


def _report(qualified: str, place: Span) -> Iterator[Finding]:
    keys = qualified, qualified.partition("::")[2]
    for row in table("tensor/dead_ends.toml")["dead-end"]:
        if any(fnmatchcase(key, pattern) for pattern in row["names"] for key in keys):
            what = f"`{qualified}`, one of {row['what']}" if row.get("quote") else row["what"]
            yield manual(place, f"the stable ABI has no form of {what}", row["advice"])
            return


@on_name(fallback=True)
def dead_name(name: Name, unit: Unit) -> Iterator[Finding]:
    if not is_unused_using(name, unit):
        yield from _report("::".join(name.parts), name.span)


@on_call(fallback=True)
def dead_call(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.callee.is_legacy and call.anchor and not call.converted:
        yield from _report(call.qualified, call.name_span or call.anchor)
