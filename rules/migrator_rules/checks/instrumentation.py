"""Keeps profiler scopes, and removes API-usage logging, which the stable ABI cannot reach.

Before:

    C10_LOG_API_USAGE_ONCE("lib.ops.scale");
    RECORD_FUNCTION("scale", {x});

After:

    stable_compat::ProfilerScope guard("scale");
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, change, fix, on_macro, replace

# For each macro, the position of the scope's name among its arguments.
_NAME_POSITION = {
    "RECORD_FUNCTION": 0,
    "RECORD_FUNCTION_WITH_SCOPE": 1,
    "RECORD_USER_SCOPE": 0,
    "RECORD_USER_SCOPE_WITH_INPUTS": 0,
}


@on_macro("C10_LOG_API_USAGE_ONCE")
def usage_logging(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.called and macro.name not in unit.defines:
        run, index = unit.source(macro.span.path).locate(macro.span.start)
        is_sole_body = run.text(index - 1) in (")", "else")
        yield fix(replace(macro.statement, "{}" if is_sole_body else ""))
        yield change(macro.statement, "API-usage logging (C10_LOG_API_USAGE_ONCE) is removed")


@on_macro(*_NAME_POSITION)
def profiler_scope(macro: Macro, unit: Unit) -> Iterator[Finding]:
    """The variable gets the name that ATen's macro gave it, so it cannot clash with another."""
    position = _NAME_POSITION[macro.name]
    if len(macro.args) > position and macro.name not in unit.defines:
        text = f"stable_compat::ProfilerScope guard({macro.args[position]});"
        yield fix(replace(macro.statement, text))
        yield change(
            macro.statement,
            "a profiler scope keeps its name and its time, but records no inputs and does not "
            "count as a user annotation",
        )
