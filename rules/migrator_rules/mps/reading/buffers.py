"""Which tensor a Metal buffer belongs to, and at which offset the code binds it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from migrator.api import Node, Unit
from migrator_rules.mps.reading.flow import (
    ValueFlow,
    flow_of,
    is_exported,
    per_unit,
    returned,
    user_of,
)
from migrator_rules.mps.reading.objc import BUFFER, TORCH, Message, is_nil, type_name, uncast
from migrator_rules.mps.reading.pointers import DATA_POINTERS
from migrator_rules.mps.reading.statements import inside, unneeded
from migrator_rules.mps.reading.steps import steps_of
from migrator_rules.mps.reading.texts import MAX_DEPTH

BLIT_COPY = "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"
BLIT_FILL = "fillBuffer:range:value:"
_ON_THE_WAY = ("data", "mutable_data", "get", "mutable_get", "storage", *DATA_POINTERS)
_FACTORIES = ("empty", "zeros", "ones", "full", "new_", "clone")


class Offset(Enum):
    OWN = auto()  # the tensor's storage offset, which the shim applies
    MISSING = auto()  # zero, though the tensor may be a view; the shim cures that
    EXACT = auto()  # anything else, which the port keeps to the byte


@dataclass(frozen=True)
class Binding:
    buffer: Node
    offset: Node | None  # None: `mtl_setArgs` binds a buffer at zero
    kind: Offset
    tensors: tuple[Node, ...]
    is_torchs: bool  # it is known to be a tensor's buffer or nil, and never one of the code's own
    is_tensor: bool = False  # the port binds the tensor itself, with no `MpsBuffer`

    @property
    def part(self) -> str:
        """The code for the `MpsBuffer` that starts at the offset."""
        if self.kind is Offset.MISSING:
            return f"{self.buffer}.at_tensor()"
        is_start = self.offset is None or self.offset.value == 0
        return str(self.buffer) if is_start else f"{self.buffer}.at({self.offset})"


def tensor_of(node: Node, flow: ValueFlow) -> Node | None:
    """The tensor, if the expression does nothing but take its Metal buffer."""
    if type_name(node) != BUFFER:
        return None
    call = uncast(node).call
    if call and call.qualified == f"{TORCH}getMTLBufferStorage":
        return call.args[0]
    if call and (function := flow.body(call)):
        return call.args[0] if is_extractor(function, flow) else None
    while call and call.name in _ON_THE_WAY and call.receiver and not call.args:
        if call.receiver.type.is_tensor:
            return call.receiver
        call = call.receiver.bare.call
    return None


def is_extractor(function: Node, flow: ValueFlow) -> bool:
    """Whether the function is the project's own copy of `getMTLBufferStorage`."""
    if function.result.name != BUFFER or not function.cursor.is_definition():
        return False
    if len(function.params) != 1 or len(function.children[-1].children) != 1:
        return False
    results = [value for value in returned(function) if not _calls_own(value, flow)]
    tensor = tensor_of(results[0], flow) if len(results) == 1 else None
    return tensor is not None and flow.variable(tensor) == function.params[0]


def _calls_own(node: Node, flow: ValueFlow) -> bool:
    call = uncast(node).call
    return call is not None and flow.body(call) is not None


def _sources(node: Node | None, flow: ValueFlow, depth: int = 0) -> list[Node | None]:
    """The tensors and the allocations whose buffers the expression can give. None is unknown."""
    if node is None or depth > MAX_DEPTH:
        return [None]
    if tensor := tensor_of(node, flow):
        return [tensor]
    node = uncast(node)
    message = Message.of(node)
    if is_nil(node):
        return []
    if message and message.selector.startswith("newBuffer"):
        return [node]
    values: list[Node | None] = [None]
    if node.call and (function := flow.body(node.call)) and depth < MAX_DEPTH:
        results = (
            found for value in returned(function) for found in _sources(value, flow, depth + 1)
        )
        return [found if found and not found.type.is_tensor else None for found in results]
    if node.kind == "CONDITIONAL_OPERATOR":
        values = [*node.children[1:]]
    elif variable := flow.variable(node):
        values = flow.values(variable)
    return [found for value in values for found in _sources(value, flow, depth + 1)]


def _offset_owner(offset: Node, flow: ValueFlow) -> tuple[object, ...] | None:
    """The identity of `t`, if the offset is `t.storage_offset() * t.element_size()`."""
    product = flow.resolve(offset)
    if product.kind != "BINARY_OPERATOR" or product.name != "*":
        return None
    calls = [flow.resolve(factor).call for factor in product.children]
    owners = {
        call.name.replace("itemsize", "element_size"): flow.identity(call.receiver)
        for call in calls
        if call and call.receiver and call.receiver.type.is_tensor
    }
    owner = owners.get("storage_offset")
    return owner if owner == owners.get("element_size") else None


def _is_new(tensor: Node, flow: ValueFlow) -> bool:
    call = flow.resolve(tensor).call
    return call is not None and call.callee.is_legacy and call.name.startswith(_FACTORIES)


@per_unit
def bindings_of(unit: Unit) -> dict[Node, Binding]:
    """Map each buffer expression that an encoder gets to its `Binding`."""
    flow, bound = flow_of(unit), _bound(unit)
    pairs = [*bound, *_blitted(flow)]
    origins = {buffer: _sources(buffer, flow) for buffer, _ in pairs}
    sources = {b: [s for s in found if not s or s.type.is_tensor] for b, found in origins.items()}
    passed_on = _offsets_passed_on(flow, [offset for _, offset in pairs if offset])
    every = {flow.identity(tensor) for found in sources.values() for tensor in found if tensor}
    bindings = {}
    for buffer, offset in pairs:
        tensors = tuple(filter(None, sources[buffer]))
        names = {flow.identity(tensor) if tensor else None for tensor in sources[buffer]}
        if offset and flow.resolve(offset).value != 0:
            owner = _offset_owner(offset, flow)
            kind = Offset.OWN if owner and names == {owner} else Offset.EXACT
        elif all(tensor and _is_new(tensor, flow) for tensor in sources[buffer]) or (
            not tensors and _allocates(flow) and not may_be_a_tensors(buffer, unit)
        ):
            kind = Offset.OWN
        else:  # a shader that is told the offset adds it itself, and must not get it twice
            is_told = passed_on & names or passed_on - every or (passed_on and None in names)
            kind = Offset.EXACT if is_told or _spans_buffer(buffer, flow) else Offset.MISSING
        is_tensor = tensor_of(buffer, flow) or flow.variable(buffer) in aliases(unit)
        is_torchs = len(tensors) == len(origins[buffer])
        is_tensor_bound = bool(is_tensor) and (buffer, offset) in bound
        bindings[buffer] = Binding(buffer, offset, kind, tensors, is_torchs, is_tensor_bound)
    return bindings


def may_be_a_tensors(buffer: Node, unit: Unit) -> bool:
    """Whether the buffer may be a tensor's own. An untraced one may, if the file stores any."""
    flow = flow_of(unit)
    sources = _sources(buffer, flow)
    if any(source and source.type.is_tensor for source in sources):
        return True
    bound = {operand for operand, _ in _bound(unit)}
    taken = (node for node in flow.nodes if node.outermost == node and tensor_of(node, flow))
    stored = (node for node in taken if node not in bound and node.parent not in aliases(unit))
    return None in sources and any(not _in_extractor(node, flow) for node in stored)


def _in_extractor(node: Node, flow: ValueFlow) -> bool:
    function = node.function
    return function is not None and not is_exported(function) and is_extractor(function, flow)


def _allocates(flow: ValueFlow) -> bool:
    return any(message.selector.startswith("newBuffer") for message in flow.messages)


def _spans_buffer(buffer: Node, flow: ValueFlow) -> bool:
    """Whether a blit takes its size from a buffer's length, and so means the whole storage."""
    blit = user_of(buffer)[1]
    if blit is None or blit.name not in (BLIT_COPY, BLIT_FILL):
        return False
    return any(part.name == "length" for node in blit.walk() for part in flow.resolve(node).walk())


def _bound(unit: Unit) -> list[tuple[Node, Node | None]]:
    pairs: list[tuple[Node, Node | None]] = []
    for step in steps_of(unit).values():
        if step.action == "buffer":
            pairs.append((step.args[0], step.args[1]))
        elif step.action in ("value", "values"):
            pairs += [(arg, None) for arg in step.args if type_name(arg) == BUFFER]
    return pairs


def _blitted(flow: ValueFlow) -> Iterator[tuple[Node, Node]]:
    for message in flow.messages:
        if message.selector == BLIT_COPY:
            yield from ((message.args[0], message.args[1]), (message.args[2], message.args[3]))
        elif message.selector == BLIT_FILL and (bounds := range_of(message.args[1])):
            yield message.args[0], bounds[0]


def range_of(node: Node) -> list[Node]:
    """The start and the length, if the expression is a call of `NSMakeRange`."""
    call = node.bare.call
    return call.args if call and call.name == "NSMakeRange" else []


def _offsets_passed_on(flow: ValueFlow, offsets: list[Node]) -> set[tuple[object, ...] | None]:
    """The tensors whose storage offset is read for something other than a binding or a test."""
    spans = [span for offset in offsets if (span := offset.span)] + unneeded(flow, offsets)
    return {
        flow.identity(call.receiver)
        for call in flow.calls
        if call.name == "storage_offset" and call.receiver and not inside(call.node, spans)
        if not ((user := user_of(call.node)[1]) and user.name in ("==", "!="))
    }


@per_unit
def aliases(unit: Unit) -> dict[Node, Node]:
    """The buffer variables that are only bound, each with the tensor variable to bind instead."""
    flow, found = flow_of(unit), {}
    bound = {buffer.bare for buffer, _ in _bound(unit)}
    for variable in flow.variables:
        value = variable.initializer if variable.kind == "VAR_DECL" else None
        tensor = tensor_of(value, flow) if value and variable.function else None
        if not tensor or tensor.bare.kind != "DECL_REF_EXPR" or tensor.dereferenced:
            continue
        namesakes = [other for other in flow.variables if other.name == tensor.bare.name]
        is_unique = sum(other.function == variable.function for other in namesakes) == 1
        only_bound = bound.issuperset(flow.uses(variable))
        if is_unique and only_bound and flow.identity(tensor) and variable.statement:
            found[variable] = tensor.bare
    return found


def ignores_storage_offset(binding: Binding, flow: ValueFlow) -> bool:
    """Whether a tensor's buffer is bound in a function that never asks for a storage offset."""
    function = binding.buffer.function
    asks = any(c.name == "storage_offset" and c.node.function == function for c in flow.calls)
    return bool(binding.tensors) and not asks
