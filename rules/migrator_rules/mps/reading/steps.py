"""What host code does with a compute encoder, by message or through torch's `mtl_*` helpers."""

from __future__ import annotations

from dataclasses import dataclass

from migrator.api import Call, Node, Unit
from migrator_rules.mps.reading.flow import flow_of, per_unit
from migrator_rules.mps.reading.objc import ENCODER, TORCH, Message, type_name

SIZES_MEMORY = "setThreadgroupMemoryLength:atIndex:"
# Each step's action, by selector. The operands follow the selector's order.
MESSAGES = {
    "setComputePipelineState:": "kernel",
    "setBuffer:offset:atIndex:": "buffer",
    "setBytes:length:atIndex:": "bytes",
    SIZES_MEMORY: "memory",
    "dispatchThreads:threadsPerThreadgroup:": "threads",
    "dispatchThreadgroups:threadsPerThreadgroup:": "threadgroups",
}
HELPERS = {
    f"{TORCH}mtl_setBuffer": "value",
    f"{TORCH}mtl_setBytes": "value",
    f"{TORCH}detail::mtl_setArg": "value",
    f"{TORCH}mtl_setArgs": "values",
    f"{TORCH}mtl_dispatch1DJob": "job",
    f"{TORCH}mtl_dispatch2DJob": "job",
}
DISPATCHES = ("threads", "threadgroups", "job")


@dataclass(frozen=True)
class Step:
    node: Node
    action: str
    encoder: Node  # the expression
    args: tuple[Node, ...]

    @property
    def first_index(self) -> int | None:
        """The first buffer index that it binds, if that is a constant."""
        if self.action != "values":
            value = self.args[-1].value
        else:  # mtl_setArgs<first>(...)
            assert self.node.call
            value = self.node.call.callee.cursor.get_template_argument_unsigned_value(0)
        return value if isinstance(value, int) else None

    @property
    def indices(self) -> set[int | None]:
        if self.action not in ("buffer", "bytes", "value", "values"):
            return set()
        first = self.first_index
        count = len(self.args) if self.action == "values" else 1
        return {None} if first is None else set(range(first, first + count))


def _by_message(message: Message) -> Step | None:
    if message.selector in MESSAGES and message.to == ENCODER:
        return Step(message.node, MESSAGES[message.selector], message.receiver, message.args)
    return None


def _by_call(call: Call) -> Step | None:
    if call.qualified in HELPERS and type_name(call.args[0]) == ENCODER:
        return Step(call.node, HELPERS[call.qualified], call.args[0], tuple(call.args[1:]))
    return None


@per_unit
def steps_of(unit: Unit) -> dict[Node, Step]:
    """In source order."""
    found = (
        _by_call(node.call) if node.call else (message := Message.of(node)) and _by_message(message)
        for node in flow_of(unit).nodes
    )
    return {step.node: step for step in found if step}
