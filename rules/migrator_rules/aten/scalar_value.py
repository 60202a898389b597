"""Replaces `at::Scalar` with a small value type that remembers the kind of its number.

Before:

    at::Scalar fill = 7;

After:

    stable_compat::Scalar fill = 7;
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Unit, fix, keep, on_call, on_name, replace

_MEMBERS = (
    *("Scalar", "operator-", "operator=", "to", "toBool", "toByte", "toChar", "toShort", "toInt"),
    *("toLong", "toHalf", "toBFloat16", "toFloat", "toDouble", "toComplexFloat", "toComplexDouble"),
    *("isBoolean", "isIntegral", "isFloatingPoint", "isComplex"),
)


@on_name("Scalar")
def port_type(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(name, "stable_compat::Scalar"))


@on_call(*(f"c10::Scalar::{name}" for name in _MEMBERS))
def keep_member(call: Call, unit: Unit) -> Iterator[Finding]:
    yield keep(call)
