"""Removes API-usage logging and profiler scopes, which the stable ABI cannot reach, and says so.

Before:

    C10_LOG_API_USAGE_ONCE("lib.ops.scale");
    return scale_impl(x);

After:

    return scale_impl(x);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, change, fix, on_macro, replace

_LOST = {
    "C10_LOG_API_USAGE_ONCE": "API-usage logging (C10_LOG_API_USAGE_ONCE) is removed",
    "RECORD_FUNCTION": "a profiler scope (RECORD_FUNCTION) is removed; the op is still recorded",
}


@on_macro(*_LOST)
def instrumentation(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.called and macro.name not in unit.defines:
        run, index = unit.source(macro.span.path).locate(macro.span.start)
        is_sole_body = run.text(index - 1) in (")", "else")
        yield fix(replace(macro.statement, "{}" if is_sole_body else ""))
        yield change(macro.statement, _LOST[macro.name])
