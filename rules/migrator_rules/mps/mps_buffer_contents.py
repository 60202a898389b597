"""Gives the host a copy of a buffer whose `contents` it reads or writes.

The shim gives the host no access to device memory. The copy goes to the device before each kernel
that the buffer is bound to, and comes back after it. The contents of a tensor's own buffer block
the op, as torch's ops would not know of the copy.

Before:

    std::memcpy(result, buffer.contents, size);

After:

    std::memcpy(result, stable_compat::mps_contents(buffer), size);
"""

from collections.abc import Iterator

from migrator.api import CannotPort, Finding, Node, Unit, change, fix, replace
from migrator_rules.mps.reading.buffers import may_be_a_tensors
from migrator_rules.mps.reading.flow import ValueFlow, flow_of, is_local, user_of
from migrator_rules.mps.reading.objc import BUFFER, Message, is_cast
from migrator_rules.mps.reading.pointers import assigned_variable, parents_of, uses_of
from migrator_rules.mps.reading.steps import DISPATCHES, steps_of
from migrator_rules.mps.reading.triggers import on_message

_COPIED = "a buffer whose contents the host uses is now copied between host and device, with a wait"
_USE_A_TENSOR = "Use a tensor, and copy it to or from the CPU with `to`."
_SUBMITS = ("commit", "synchronize", "waitUntilCompleted")


@on_message("contents")
def contents(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to != BUFFER:
        return
    flow = flow_of(unit)
    users = list(uses_of(message.node, flow))
    if message.node in parents_of(unit).values():
        if not all(_only_computes(user, unit) for user in users):
            why = "this address is both read by the host and given to another buffer"
            raise CannotPort(why, "Ask the buffer for its contents once for each purpose.")
        yield fix(replace(message.node, f"{message.receiver}.address()"))
        return
    if may_be_a_tensors(message.receiver, unit):
        raise CannotPort(
            "the MPS shim gives the host no access to a tensor's memory", _USE_A_TENSOR
        )
    if _outliving_use(message, users, flow):
        why = "these contents may outlive their buffer, which is now freed with its variable"
        raise CannotPort(why, "Copy the contents while the buffer is in scope.")
    if _precedes_commit(message.node, unit):
        why = (
            "the host uses a buffer between a dispatch and its commit, and the shim runs it at once"
        )
        raise CannotPort(why, "Fill the buffer before the dispatch, and read it after the wait.")
    yield fix(replace(message.node, f"stable_compat::mps_contents({message.receiver})"))
    yield change(message.node, _COPIED)


def _only_computes(user: Node, unit: Unit) -> bool:
    is_step = is_cast(user) or user.kind in ("VAR_DECL", "BINARY_OPERATOR")
    return is_step or user in parents_of(unit) or user.kind == "COMPOUND_ASSIGNMENT_OPERATOR"


def _outliving_use(message: Message, users: list[Node], flow: ValueFlow) -> Node | None:
    """A use that keeps the address. Without ARC, the legacy buffer was often never freed."""
    buffer = flow.variable(message.receiver)
    if buffer is None or not is_local(buffer) or buffer.kind != "VAR_DECL" or not buffer.parent:
        return next((user for user in users if _is_uncopied_view(user, flow)), None)
    scope = buffer.parent.parent
    for user in users:
        holder = assigned_variable(user.children[-1], user, flow) if user.children else None
        is_outer = holder and not (is_local(holder) and scope in list(holder.ancestors()))
        if is_outer or user.kind == "RETURN_STMT" or _is_uncopied_view(user, flow):
            return user
    return None


def _is_uncopied_view(user: Node, flow: ValueFlow) -> bool:
    """Whether this is a `from_blob` whose result is used for more than being copied."""
    if user.call is None or user.call.name != "from_blob":
        return False
    holder = user_of(user)[1]
    views = flow.uses(holder) if holder in flow.variables else [user]
    return not all(map(_is_copied, views))


def _is_copied(view: Node) -> bool:
    outer, user = user_of(view)
    if user is not None and user.kind == "MEMBER_REF_EXPR" and user.parent and user.parent.call:
        to_device = user.name == "to" and "MPS" in user.parent.text
        return user.name == "clone" or to_device
    return bool(user and user.call and user.call.name == "copy_" and outer in user.call.args)


def _precedes_commit(node: Node, unit: Unit) -> bool:
    """Whether, in its function, a dispatch comes before the node and its commit after."""
    flow, steps, is_pending, is_passed = flow_of(unit), steps_of(unit), False, False
    for other in (other for other in flow.nodes if other.function == node.function):
        submits = other.name in _SUBMITS and other.is_expression
        if is_passed and submits:
            return is_pending
        if not is_passed:
            dispatches = other in steps and steps[other].action in DISPATCHES
            is_pending = dispatches or (is_pending and not submits)
        is_passed = is_passed or other == node
    return False
