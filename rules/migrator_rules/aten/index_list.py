"""Ports the `c10::List` of optional tensors that `index` and `index_put` take.

Before:

    c10::List<std::optional<at::Tensor>> indices;

After:

    stable_compat::IndexList indices;
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Unit, fix, keep, on_call, on_name, replace

_ELEMENT = re.compile(r"\s*<\s*(?:\w*::)*optional\s*<\s*(?:\w*::)*Tensor\s*>\s*>")
_MEMBERS = ("List", "operator=", "push_back", "emplace_back", "reserve", "size")


@on_name("List")
def port_type(name: Name, unit: Unit) -> Iterator[Finding]:
    if element := _ELEMENT.match(unit.tree.texts[name.span.path], name.span.end):
        yield fix(replace(name.span._replace(end=element.end()), "stable_compat::IndexList"))


@on_call(*(f"c10::List::{name}" for name in _MEMBERS))
def keep_member(call: Call, unit: Unit) -> Iterator[Finding]:
    listed = call.receiver.type if call.receiver else call.type
    if listed.name == "c10::List<std::optional<at::Tensor>>":
        yield keep(call)
