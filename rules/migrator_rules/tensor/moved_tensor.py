"""Keeps `defined()` safe on a tensor that may have been moved from.

ATen's is then undefined. The stable one has no handle at all, and asking it would crash.

Before:

    queue.push_back(std::move(pending));
    if (pending.defined()) {

After:

    queue.push_back(std::move(pending));
    if (pending.get() && pending.defined()) {
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Span, Unit, fix, on_call, replace


@on_call("at::TensorBase::defined")
def moved_tensor(call: Call, unit: Unit) -> Iterator[Finding]:
    tensor = call.receiver.bare if call.receiver else None
    if not tensor or tensor.kind not in ("DECL_REF_EXPR", "MEMBER_REF_EXPR"):
        return
    moved = re.compile(rf"\bmove\(\s*(?:\w+(?:\.|->))*{re.escape(tensor.name)}\s*\)")
    if any(map(moved.search, _code_that_may_run_first(call, tensor, unit))):
        yield fix(replace(call, f"{call.receiver}.get() && {call.receiver}.defined()"))


def _code_that_may_run_first(call: Call, tensor: Node, unit: Unit) -> list[str]:
    function, variable, place = call.node.function, tensor.declaration, call.span
    body = function.span if function else None
    if not (body and place and variable and variable.anchor and body.covers(variable.anchor)):
        return [unit.source(path).text for path in unit.files]
    repeats = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT", "LAMBDA_EXPR")
    if not body.covers(place) or any(each.kind in repeats for each in call.node.ancestors()):
        return [unit.text(body)]
    return [unit.text(Span(body.path, body.start, place.start))]
