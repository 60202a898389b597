"""Ports `c10::hash` and `get_hash`, and hashes a device that is the key of a standard container.

The hashes are other numbers than before, so an unordered container may list its items in another
order.

Before:

    static std::unordered_map<Key, at::Tensor, c10::hash<Key>> filters;

After:

    static std::unordered_map<Key, torch::stable::Tensor, stable_compat::Hash<Key>> filters;
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Macro,
    Name,
    Span,
    Unit,
    change,
    fix,
    keep,
    on_call,
    on_macro,
    on_name,
    replace,
)
from migrator_rules.tensor.rename import respell

_HELPERS = {"hash": "Hash", "get_hash": "hash_of"}
_ORDER = "hashes are other numbers, so an unordered container may list its items in another order"
# How many template arguments stand before the hash function.
_BEFORE_THE_HASH = {"unordered_set": 1, "unordered_map": 2}
_DEPTHS = {"<": 1, "(": 1, ">": -1, ")": -1, ">>": -2}


@on_name(*_HELPERS)
def hash_function(name: Name, unit: Unit) -> Iterator[Finding]:
    if edit := respell(name, len(name.parts), f"stable_compat::{_HELPERS[name.key]}", unit):
        yield fix(edit)
        yield change(name, _ORDER)


@on_call("c10::hash::*")
def call_of_hash(call: Call, unit: Unit) -> Iterator[Finding]:
    yield keep(call)


@on_macro(*_BEFORE_THE_HASH)
def device_as_key(macro: Macro, unit: Unit) -> Iterator[Finding]:
    """`std::hash` knows ATen's device, and not the stable one."""
    path = macro.anchor.path
    run, at = unit.source(path).locate(macro.anchor.start)
    close, last = run.closing_angle(at + 1, sure=True), at + 2
    while run.text(last + 1) == "::":
        last += 2
    if not close or run.text(last) != "Device" or run.text(last + 1) in ("*", "<"):
        return
    depth, count = 0, 1
    for token in run.tokens[at + 1 : close]:
        depth += _DEPTHS.get(token.text, 0)
        count += token.text == "," and depth == 1
    key = Span(path, run.tokens[at + 2].start, run.tokens[last].end)
    if count == _BEFORE_THE_HASH[macro.name] and (path, key.end) not in unit.coverage.own:
        end = run.tokens[close].start + depth - 1  # the token may be `>>`
        yield fix(replace(Span(path, end, end), ", stable_compat::Hash<torch::stable::Device>"))
        yield change(key, _ORDER)
