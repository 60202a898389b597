"""Which tensor a Metal buffer belongs to, and at which offset the code binds it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from migrator.api import Node, Unit
from migrator_rules.mps.reading.flow import Flow, flow_of, per_unit, returned, user_of
from migrator_rules.mps.reading.objc import BUFFER, TORCH, Message, is_nil, type_name, uncast
from migrator_rules.mps.reading.statements import inside, unneeded
from migrator_rules.mps.reading.steps import steps_of
from migrator_rules.mps.reading.texts import MAX_DEPTH

DATA_POINTERS = ("data_ptr", "const_data_ptr", "mutable_data_ptr")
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


def tensor_of(node: Node, flow: Flow) -> Node | None:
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


def is_extractor(function: Node, flow: Flow) -> bool:
    """Whether the function is the project's own copy of `getMTLBufferStorage`."""
    if function.result.name != BUFFER or not function.cursor.is_definition():
        return False
    if len(function.params) != 1 or len(function.children[-1].children) != 1:
        return False
    results = [each for each in returned(function) if not _calls_own(each, flow)]
    tensor = tensor_of(results[0], flow) if len(results) == 1 else None
    return tensor is not None and flow.variable(tensor) == function.params[0]


def _calls_own(node: Node, flow: Flow) -> bool:
    call = uncast(node).call
    return call is not None and flow.body(call) is not None


def _sources(node: Node | None, flow: Flow, depth: int = 0) -> list[Node | None]:
    """The tensors whose buffers the expression can give. None stands for an unknown one."""
    if node is None or depth > MAX_DEPTH:
        return [None]
    if tensor := tensor_of(node, flow):
        return [tensor]
    node = uncast(node)
    message = Message.of(node)
    if is_nil(node) or (message and message.selector.startswith("newBuffer")):
        return []
    values: list[Node | None] = [None]
    if node.kind == "CONDITIONAL_OPERATOR":
        values = [*node.children[1:]]
    elif variable := flow.variable(node):
        values = flow.values(variable)
    return [found for value in values for found in _sources(value, flow, depth + 1)]


def _offset_owner(offset: Node, flow: Flow) -> tuple[object, ...] | None:
    """The identity of `t`, if the offset is `t.storage_offset() * t.element_size()`."""
    product = flow.resolve(offset)
    if product.kind != "BINARY_OPERATOR" or product.name != "*":
        return None
    calls = [flow.resolve(each).call for each in product.children]
    owners = {
        call.name.replace("itemsize", "element_size"): flow.identity(call.receiver)
        for call in calls
        if call and call.receiver and call.receiver.type.is_tensor
    }
    owner = owners.get("storage_offset")
    return owner if owner == owners.get("element_size") else None


def _is_new(tensor: Node, flow: Flow) -> bool:
    call = flow.resolve(tensor).call
    return call is not None and call.callee.is_legacy and call.name.startswith(_FACTORIES)


@per_unit
def bindings_of(unit: Unit) -> dict[Node, Binding]:
    """By the buffer's expression."""
    flow, pairs = flow_of(unit), _bound(unit)
    sources = {buffer: _sources(buffer, flow) for buffer, _ in pairs}
    passed_on = _offsets_passed_on(flow, [offset for _, offset in pairs if offset])
    every = {flow.identity(each) for found in sources.values() for each in found if each}
    bindings = {}
    for buffer, offset in pairs:
        tensors = tuple(each for each in sources[buffer] if each)
        names = {flow.identity(each) if each else None for each in sources[buffer]}
        if offset and flow.resolve(offset).value != 0:
            owner = _offset_owner(offset, flow)
            kind = Offset.OWN if owner and names == {owner} else Offset.EXACT
        elif all(each and _is_new(each, flow) for each in sources[buffer]):
            kind = Offset.OWN
        else:  # a shader that is told the offset adds it itself, and must not get it twice
            is_told = passed_on & names or passed_on - every or (passed_on and None in names)
            kind = Offset.EXACT if is_told else Offset.MISSING
        bindings[buffer] = Binding(buffer, offset, kind, tensors)
    return bindings


def _bound(unit: Unit) -> list[tuple[Node, Node | None]]:
    pairs: list[tuple[Node, Node | None]] = []
    for step in steps_of(unit).values():
        if step.action == "buffer":
            pairs.append((step.args[0], step.args[1]))
        elif step.action in ("value", "values"):
            pairs += [(arg, None) for arg in step.args if type_name(arg) == BUFFER]
    return pairs


def _offsets_passed_on(flow: Flow, offsets: list[Node]) -> set[tuple[object, ...] | None]:
    """The tensors whose storage offset is read for something other than a binding or a test."""
    spans = [span for each in offsets if (span := each.span)] + unneeded(flow, offsets)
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
    bound = {binding.buffer.bare for binding in bindings_of(unit).values()}
    for variable in flow.variables:
        value = variable.initializer if variable.kind == "VAR_DECL" else None
        tensor = tensor_of(value, flow) if value and variable.function else None
        if not tensor or tensor.bare.kind != "DECL_REF_EXPR" or tensor.dereferenced:
            continue
        namesakes = [each for each in flow.variables if each.name == tensor.bare.name]
        is_unique = sum(each.function == variable.function for each in namesakes) == 1
        only_bound = bound.issuperset(flow.uses(variable))
        if is_unique and only_bound and flow.identity(tensor) and variable.statement:
            found[variable] = tensor.bare
    return found


def ignores_storage_offset(binding: Binding, flow: Flow) -> bool:
    """Whether a tensor's buffer is bound in a function that never asks for a storage offset."""
    function = binding.buffer.function
    asks = any(c.name == "storage_offset" and c.node.function == function for c in flow.calls)
    return bool(binding.tensors) and not asks
