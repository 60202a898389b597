"""Notes the ATen calls that a host loop makes, since the port slows that path.

A stable call finds its op by name and boxes the arguments, which adds half of what a tiny op
takes. A call of the project's own function counts if that function makes such a call.

Before:

    for (int64_t i = 0; i < x.size(0); ++i) total += x[i].sum().item<float>();

After:

    for (int64_t i = 0; i < x.size(0); ++i)
      total += stable_compat::item<float>(torch::stable::sum(stable_compat::select(x, 0, i)));
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import (
    Call,
    Fact,
    Finding,
    Node,
    Phase,
    Port,
    Span,
    Unit,
    function_key,
    note,
    on_project,
    on_unit,
)
from migrator_rules.aten.aten_op import QUERIES
from migrator_rules.aten.calls import form_of
from migrator_rules.tensor.syntax import LOOPS, calls_of

_TEXT = (
    "a host loop makes an ATen call here. The port slows each such call by a fraction of a "
    "microsecond, so a loop over tiny tensors may take twice as long"
)
_ADVICE = "If it is hot, use an accessor or a data pointer, or one op on the whole tensor."
_WITHOUT_SCHEMA = ("index", "index_put_", "contiguous", "cpu", "cuda", "to", "toType")


class RepeatedCall(NamedTuple):
    place: Span


@on_unit()
def see_loops(unit: Unit) -> Iterator[Fact]:
    for call in _slowed_calls(unit):
        if call.anchor and repeats(call.node):
            yield Fact(RepeatedCall(call.anchor), call.anchor)


@on_project(Phase.CHECK)
def call_in_loop(port: Port) -> Iterator[Finding]:
    """One note for a line, and only in the sources that this run ports."""
    places = sorted({fact.place for fact in port.facts(RepeatedCall)}, reverse=True)
    by_line = {(at.path, port.project.text(at.path).find("\n", at.start)): at for at in places}
    yield from (note(place, _TEXT, _ADVICE) for place in sorted(by_line.values()))


def _slowed_calls(unit: Unit) -> list[Call]:
    """The calls of ops, and of the project's functions that reach one in this source."""
    found: list[Call] = []
    callers: dict[str, list[Call]] = defaultdict(list)
    for call in calls_of(unit):
        if call.callee.in_project:
            callers[function_key(call.callee)].append(call)
        elif call.callee.is_legacy and _runs_an_op(call, unit):
            found.append(call)
    for call in found:  # which grows
        if function := call.node.function:
            found += callers.pop(function_key(function), [])
    return found


def _runs_an_op(call: Call, unit: Unit) -> bool:
    if call.operator == "=":  # only assigning to a temporary copies data
        is_temporary = call.callee.cursor.type.get_ref_qualifier().name == "RVALUE"
        return call.type.is_tensor and is_temporary
    if call.operator or call.name in _WITHOUT_SCHEMA:
        return call.type.is_tensor and call.qualified.startswith(("at::Tensor::", "at::operator"))
    return call.name not in QUERIES and form_of(call, unit) is not None


def repeats(node: Node) -> bool:
    """Whether a loop around the node may run it more than once."""
    for inner in (node, *node.ancestors()):
        loop = inner.parent
        if loop and loop.kind in LOOPS and not _runs_once(inner, loop):
            return True
    return False


def _runs_once(part: Node, loop: Node) -> bool:
    if loop.kind == "DO_STMT":  # as in a macro's `do { ... } while (0)`
        return loop.children[-1].bare.value == 0
    if loop.kind == "CXX_FOR_RANGE_STMT":
        return part != loop.children[-1]
    return loop.kind == "FOR_STMT" and part.kind == "DECL_STMT" and part == loop.children[0]
