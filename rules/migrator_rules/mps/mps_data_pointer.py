"""Blocks arithmetic on, and reads through, the data pointer of an MPS tensor.

That pointer is the address of a Metal buffer object plus an offset, not of the data. A tensor
counts as an MPS one where the code binds it to a kernel or checks `is_mps()`.

Before:

    float* second_row = x.data_ptr<float>() + x.stride(0);

After: blocked. Take a view, such as `x.select(0, 1)`, and bind that.
"""

from collections.abc import Iterator

from migrator.api import Finding, Node, Unit, manual, on_unit
from migrator_rules.mps.reading.buffers import DATA_POINTERS, tensor_of
from migrator_rules.mps.reading.flow import Flow, flow_of, user_of
from migrator_rules.mps.reading.objc import is_cast, is_metal
from migrator_rules.mps.reading.steps import steps_of

_WHY = "the data pointer of an MPS tensor is not the address of its data, so this is meaningless"
_ADVICE = "Take a view with narrow or select and bind it, or copy the tensor to the CPU to read it."


@on_unit()
def data_pointers(unit: Unit) -> Iterator[Finding]:
    if not is_metal(unit):
        return
    flow = flow_of(unit)
    tensors = [found for node in flow.nodes if (found := tensor_of(node, flow))]
    tensors += [arg for step in steps_of(unit).values() for arg in step.args if arg.type.is_tensor]
    tensors += [
        c.receiver
        for c in flow.calls
        if c.name == "is_mps" and c.receiver and _is_required(c.node, unit)
    ]
    on_mps = {flow.variable(each) for each in tensors} - {None}
    for call in flow.calls:
        tensor = call.receiver if call.name in DATA_POINTERS else None
        if tensor and flow.variable(tensor) in on_mps and (use := _misuse(call.node, flow, set())):
            yield manual(use, _WHY, _ADVICE)


def _is_required(test: Node, unit: Unit) -> bool:
    """Whether the test is the whole condition of a check, and not a choice between devices."""
    if test.span is None:
        return False
    run, first = unit.source(test.span.path).locate(test.span.start)
    return "CHECK" in run.text(first - 2) and run.text(run.index_at(test.span.end - 1) + 1) in ",)"


def _misuse(pointer: Node, flow: Flow, seen: set[Node]) -> Node | None:
    """The first place that computes with the pointer, following casts and variables."""
    _, user = user_of(pointer)
    if user is None or user in seen:
        return None
    seen.add(user)
    if is_cast(user):
        return _misuse(user, flow, seen)
    if user.kind == "ARRAY_SUBSCRIPT_EXPR" or user.name in ("+", "-", "+=", "-="):
        return user
    if user.kind == "UNARY_OPERATOR" and not user.type.is_bool:
        return user
    variable = flow.variable(user.children[0]) if user.name == "=" else flow.variables.get(user)
    uses = flow.uses(variable) if variable else []
    return next(filter(None, (_misuse(use, flow, seen) for use in uses)), None)
