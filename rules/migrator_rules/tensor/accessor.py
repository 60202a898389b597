"""Builds accessors and packed accessors with helpers that check rank and dtype as ATen does.

Before:

    corner(x.accessor<float, 2>())

After:

    corner(stable_compat::accessor<float, 2>(x))
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, Unplaced, fix, on_call, replace


@on_call("at::Tensor*::accessor", "at::Tensor*::*packed_accessor*")
def accessor(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.template_span is None:
        raise Unplaced
    name = "packed_accessor" if call.name == "generic_packed_accessor" else call.name
    yield fix(replace(call, f"stable_compat::{name}<{call.template_span}>({call.receiver})"))
