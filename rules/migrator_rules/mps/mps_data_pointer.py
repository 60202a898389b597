"""Blocks arithmetic on, and reads through, the data pointer of an MPS tensor.

That pointer is the address of a Metal buffer object plus an offset, not of the data. A tensor
counts as an MPS one where the code binds it to a kernel or checks `is_mps()`.

Before:

    return (id<MTLBuffer>)(x.data_ptr<float>() + x.stride(0));

After: blocked. Take a view, such as `x.select(0, 1)`, and bind that.
"""

from collections.abc import Iterator
from itertools import islice

from migrator.api import Finding, Node, Unit, manual, on_unit
from migrator_rules.mps.reading.buffers import tensor_of
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import Message, is_metal
from migrator_rules.mps.reading.pointers import owner_of, parents_of, uses_of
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
    on_mps = {flow.variable(tensor) for tensor in tensors} - {None}
    for call in flow.calls:
        tensor = owner_of(call.node)
        if tensor and flow.variable(tensor) in on_mps:
            is_parent = call.node in parents_of(unit).values()
            users = (user for user in uses_of(call.node, flow) if _is_misuse(user, is_parent, unit))
            yield from (manual(user, _WHY, _ADVICE) for user in islice(users, 1))


def _is_required(test: Node, unit: Unit) -> bool:
    """Whether the test is the whole condition of a check, and not a choice between devices."""
    if test.span is None:
        return False
    run, first = unit.source(test.span.path).locate(test.span.start)
    return "CHECK" in run.text(first - 2) and run.text(run.index_at(test.span.end - 1) + 1) in ",)"


def _is_misuse(user: Node, is_parent: bool, unit: Unit) -> bool:
    """Sums are fine if they only tell a new buffer where in the tensor it starts."""
    if user.name in ("+", "-", "+=", "-="):
        return not is_parent
    if Message.of(user):
        return user not in parents_of(unit)
    if user.kind == "UNARY_OPERATOR":
        return not user.type.is_bool
    return user.kind == "ARRAY_SUBSCRIPT_EXPR" or user.name in ("memcpy", "memset", "memmove")
