"""Follows addresses that come from a tensor's data pointer or from a buffer's `contents`."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Node, Unit
from migrator_rules.mps.reading.flow import ValueFlow, flow_of, per_unit, user_of
from migrator_rules.mps.reading.objc import BUFFER, Message, is_cast, uncast
from migrator_rules.mps.reading.statements import effects
from migrator_rules.mps.reading.texts import MAX_DEPTH

DATA_POINTERS = ("data_ptr", "const_data_ptr", "mutable_data_ptr")
COPY_BYTES = "newBufferWithBytes:length:options:"
NO_COPY = "newBufferWithBytesNoCopy:length:options:deallocator:"
_ARITHMETIC = ("+", "-", "&")


def owner_of(pointer: Node) -> Node | None:
    """The tensor or the buffer, if the expression just asks one for its address."""
    message, call = Message.of(pointer), pointer.call
    if message and message.selector == "contents" and message.to == BUFFER:
        return message.receiver
    is_data = call and call.name in DATA_POINTERS and call.receiver and call.receiver.type.is_tensor
    return call.receiver if call and is_data else None


def roots_of(address: Node | None, flow: ValueFlow, depth: int = 0) -> list[Node | None]:
    """The expressions with an owner that the address is worked out from. None is any other."""
    if address is None or depth > MAX_DEPTH:
        return [None]
    address = uncast(address)
    if owner_of(address):
        return [address]
    if address.kind == "BINARY_OPERATOR" and address.name in _ARITHMETIC:
        left, right = (roots_of(side, flow, depth + 1) for side in address.children)
        return right if address.name == "+" and not any(left) else left
    variable = flow.variable(address)
    if variable is None:
        return [None]
    moves = [write.value for write in flow.writes(variable) if write.operator in ("+=", "-=", "&=")]
    values = (value for value in flow.values(variable) if value is None or value not in moves)
    return [root for value in values for root in roots_of(value, flow, depth + 1)]


def uses_of(address: Node, flow: ValueFlow, seen: set[Node] | None = None) -> Iterator[Node]:
    """Each node that uses the address, or one that casts, sums or variables make from it."""
    seen = set() if seen is None else seen
    outer, user = user_of(address)
    if user is None or user in seen:
        return
    seen.add(user)
    yield user
    is_sum = user.kind == "BINARY_OPERATOR" and user.name in _ARITHMETIC
    if is_cast(user) or is_sum or user.kind == "CONDITIONAL_OPERATOR":
        yield from uses_of(user, flow, seen)
    elif variable := assigned_variable(outer, user, flow):
        for use in flow.uses(variable):
            yield from uses_of(use, flow, seen)


def assigned_variable(value: Node, user: Node, flow: ValueFlow) -> Node | None:
    """The variable that `user` initialises with the value, or assigns it to."""
    if user.kind == "BINARY_OPERATOR" and user.name == "=" and user.children[1] == value:
        return flow.variable(user.children[0])
    return flow.variables.get(user)


@per_unit
def parents_of(unit: Unit) -> dict[Node, Node]:
    """Map each message that makes a buffer from a tensor's or a buffer's address to that address.

    The owner of the address must still have the same name and value at the message.
    """
    flow, found = flow_of(unit), {}
    for message in flow.messages:
        roots = (
            set(roots_of(message.args[0], flow))
            if message.selector in (COPY_BYTES, NO_COPY)
            else ()
        )
        root = next(iter(roots)) if len(roots) == 1 else None
        if root is None or effects(owner_of(root) or root):
            continue
        if root in message.node.walk() or _is_visible(root, message.node, flow):
            found[message.node] = root
    return found


def _is_visible(root: Node, place: Node, flow: ValueFlow) -> bool:
    owner = owner_of(root)
    if owner is None or root.function != place.function or not root.anchor or not place.anchor:
        return False
    for variable in filter(None, (flow.variable(part) for part in owner.walk())):
        starts = (write.node.anchor.start for write in flow.writes(variable) if write.node.anchor)
        block = variable.parent.parent if variable.parent and variable.kind == "VAR_DECL" else None
        if any(start > root.anchor.start for start in starts):
            return False
        if variable.function and block and block not in place.ancestors():
            return False
    return True
