"""Removes the device, stream, queue and command buffer: the shim works on torch's own.

Their variables, parameters and null checks go with them. A variable that other code depends on,
such as a device that is tested to see whether set-up has run, stays as a token.

Before:

    id<MTLDevice> device = MPSDevice::getInstance()->device();
    MPSStream* stream = getCurrentMPSStream();

After: neither line is left.
"""

from collections.abc import Iterator

from migrator.api import (
    Call,
    Edit,
    Finding,
    Name,
    Node,
    Span,
    Unit,
    change,
    fix,
    on_call,
    on_name,
    on_unit,
    remove,
    replace,
    span_of,
)
from migrator_rules.mps.reading.contexts import erasable
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import CONTEXTS, DEVICE_LIST, Message, is_metal, type_name
from migrator_rules.mps.reading.statements import after_effects, needless_checks
from migrator_rules.mps.reading.triggers import on_message

_TOKEN = "stable_compat::mps_context()"
_OF_EVERY_APPLE_GPU = {
    "hasUnifiedMemory": "true",
    "maxThreadgroupMemoryLength": "size_t(32768)",
    "maxThreadsPerThreadgroup": "stable_compat::MpsSize(1024, 1024, 1024)",
}
_OWN_QUEUE = "work that had its own Metal command queue now runs, in order, on torch's MPS stream"


@on_call(
    "at::mps::getCurrentMPSStream",
    "at::mps::getDefaultMPSStream",
    "at::mps::MPSDevice::getInstance",
    "at::mps::MPSDevice::device",
    *(
        f"at::mps::MPSStream::{method}"
        for method in ("queue", "device", "commandQueue", "commandBuffer")
    ),
    "torch::mps::get_command_buffer",
    "torch::mps::get_dispatch_queue",
    "MTLCreateSystemDefaultDevice",
    "MTLCopyAllDevices",
)
def from_torch(call: Call, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(call, after_effects(call.node, _TOKEN)))
    if call.name == "getDefaultMPSStream":
        yield change(call, "work for the default MPS stream now runs on the current one")


@on_message(
    "device",
    "commandQueue",
    "newCommandQueue",
    "commandBuffer",
    "blitCommandEncoder",
    "defaultManager",
    "new",
    "init",
)
def from_metal(message: Message, unit: Unit) -> Iterator[Finding]:
    if type_name(message.node) in CONTEXTS:
        yield fix(replace(message.node, after_effects(message.receiver, _TOKEN)))


@on_message("count")
def device_count(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to == DEVICE_LIST:
        yield fix(replace(message.node, "size_t(1)"))
        yield change(
            message.node, "the list of Metal devices now holds just the one that torch uses"
        )


@on_message(*_OF_EVERY_APPLE_GPU)
def device_property(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to == "id<MTLDevice>":
        value = _OF_EVERY_APPLE_GPU[message.selector]
        yield fix(replace(message.node, after_effects(message.receiver, value)))


@on_name("mps::MPSStream", "mps::MPSDevice")
def class_pointer(name: Name, unit: Unit) -> Iterator[Finding]:
    run, last = unit.source(name.span.path).locate(name.span.end - 1)
    if run.text(last + 1) == "*":
        span = name.span._replace(end=run.tokens[last + 1].end)
        space = " " * (unit.text(span._replace(start=span.end, end=span.end + 1)).isidentifier())
        yield fix(replace(span, f"stable_compat::MpsContext{space}"))


@on_unit()
def variables(unit: Unit) -> Iterator[Finding]:
    if not is_metal(unit):
        return
    flow = flow_of(unit)
    for message in flow.messages:
        if message.selector == "newCommandQueue":
            yield change(Span(unit.path, 0, 0), _OWN_QUEUE)
    for variable in flow.variables:
        if variable in erasable(unit):
            yield fix(*_erase(variable, unit))


def _erase(variable: Node, unit: Unit) -> Iterator[Edit]:
    flow = flow_of(unit)
    statements = [write.node.statement for write in flow.writes(variable)]
    yield from map(remove, filter(None, statements + needless_checks(flow, variable, unit)))
    if variable.kind == "VAR_DECL":
        yield remove(variable.statement or variable)
        return
    function = variable.parent
    assert function
    going = [param in erasable(unit) for param in function.params]
    for listed in (function.params, *(call.args for call in flow.callers(function))):
        yield remove(_with_comma(listed, function.params.index(variable), going))


def _with_comma(listed: list[Node], position: int, going: list[bool]) -> Span:
    """An item of a list and one comma: the one after it, unless nothing that stays follows."""
    own = span_of(listed[position])
    if not all(going[position:]):
        return own._replace(end=span_of(listed[position + 1]).start)
    return own._replace(start=span_of(listed[position - 1]).end) if position else own
