"""Binds the parent at an offset, where the code laid a second buffer over existing memory.

Metal does not know that such a buffer and its parent are the same memory, so it does not order the
work on them and a kernel can read stale data. Over an MPS tensor or another buffer, it becomes a
part of that parent. Over the host's memory, it is copied to the device before each kernel and back
after it.

Before:

    [device newBufferWithBytesNoCopy:x.data_ptr() length:size options:0 deallocator:nil];

After:

    stable_compat::mps_buffer_over(x, x.data_ptr(), size);
"""

from collections.abc import Iterator

from migrator.api import CannotPort, Finding, Node, Unit, change, fix, note, replace
from migrator_rules.mps.reading.flow import flow_of, user_of
from migrator_rules.mps.reading.objc import Message, is_nil
from migrator_rules.mps.reading.pointers import NO_COPY, owner_of, parents_of, roots_of
from migrator_rules.mps.reading.statements import after_effects
from migrator_rules.mps.reading.triggers import on_message

_CHANGED = (
    "a no-copy buffer over device memory is now that memory's own buffer at an offset, which cures "
    "stale reads; one over the host's memory is copied both ways, and waited for, at each kernel"
)
_NEVER_USED = "nothing uses this buffer, so it writes nothing to the memory under it, as before"
_BIND_THE_TENSOR = "Make the buffer in the function that has the tensor, from its data_ptr()."


@on_message(NO_COPY)
def no_copy(message: Message, unit: Unit) -> Iterator[Finding]:
    flow, (start, length, _, deallocator) = flow_of(unit), message.args
    if not is_nil(deallocator) and not _is_empty_block(deallocator):
        why = "the stable ABI has no buffer that calls back when it is freed"
        raise CannotPort(why, "Pass nil, and free the memory after the wait.")
    root = parents_of(unit).get(message.node)
    owner = owner_of(root) if root else None
    if not owner and _may_be_device_memory(start, unit):
        raise CannotPort(
            "it is not clear whose memory this no-copy buffer lies over", _BIND_THE_TENSOR
        )
    call = f"stable_compat::mps_buffer_over({f'{owner}, ' if owner else ''}{start}, {length})"
    yield fix(replace(message.node, after_effects(message.receiver, call)))
    yield change(message.node, _CHANGED)
    holder = user_of(message.node)[1]
    if holder in flow.variables and not flow.uses(holder):
        yield note(message.node, _NEVER_USED, "If a kernel is meant to fill that memory, bind it.")


def _is_empty_block(node: Node) -> bool:
    body = next((part for part in node.walk() if part.kind == "COMPOUND_STMT"), None)
    return body is not None and not body.children


def _may_be_device_memory(start: Node, unit: Unit) -> bool:
    """True of a tensor's address, and of a parameter or field that other code may set to one."""
    flow = flow_of(unit)
    named = (flow.variable(part) for part in start.walk() if part.kind.endswith("REF_EXPR"))
    pointers = [variable for variable in named if variable and variable.type.is_pointer]
    return any(roots_of(start, flow)) or any(None in flow.values(p) for p in pointers)
