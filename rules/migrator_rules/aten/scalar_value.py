"""Replaces `at::Scalar` with a small value type that remembers the kind of its number.

Before:

    at::Scalar fill = 7;

After:

    stable_compat::Scalar fill = 7;
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Unit, fix, keep, manual, on_call, on_name, replace

_MEMBERS = (
    *("to", "toBool", "toInt", "toLong", "toFloat", "toDouble"),
    *("isBoolean", "isIntegral", "isFloatingPoint", "operator-", "operator="),
)


@on_name("Scalar")
def port_type(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(name, "stable_compat::Scalar"))


@on_call("c10::Scalar::Scalar")
def keep_construction(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.args and call.args[0].type.template == "c10::complex":
        yield manual(call, "a complex number cannot be a Scalar here", "Use a 0-dim tensor.")
    else:
        yield keep(call)


@on_call(*(f"c10::Scalar::{name}" for name in _MEMBERS))
def keep_member(call: Call, unit: Unit) -> Iterator[Finding]:
    yield keep(call)
