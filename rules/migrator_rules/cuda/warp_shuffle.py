"""Ports ATen's wrappers of the warp shuffles, for the built-in number types.

Before:

    T sum = WARP_SHFL(*out, 0);

After:

    T sum = stable_compat::warp_shuffle(*out, 0);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, fix, manual, on_call, replace, span_of


@on_call("WARP_SHFL*")
def warp_shuffle(call: Call, unit: Unit) -> Iterator[Finding]:
    if not call.callee.is_legacy:
        return
    if call.type.is_integer or call.type.is_floating:
        name = call.name.lower().replace("shfl", "shuffle")
        edit = replace(span_of(call.name_span or call), f"stable_compat::{name}")
        yield fix(edit, helpers=["warp_shuffles"])
    else:
        why = f"CUDA has no shuffle for {call.type.name}"
        yield manual(call, why, "Convert it to float, or shuffle its parts one by one.")
