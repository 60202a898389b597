"""Blocks a second Metal buffer that is laid over existing memory.

Metal does not know that such a buffer and its parent are the same memory, so it does not order the
work on them and a kernel can read stale data. The shim cannot make one either.

Before:

    [device newBufferWithBytesNoCopy:start length:size options:0 deallocator:nil];

After: blocked. Bind the tensor's own buffer at a byte offset, or bind a `narrow` of the tensor.
"""

from collections.abc import Iterator

from migrator.api import Finding, Unit, manual
from migrator_rules.mps.reading.objc import Message
from migrator_rules.mps.reading.triggers import on_message


@on_message("newBufferWithBytesNoCopy:length:options:deallocator:")
def no_copy(message: Message, unit: Unit) -> Iterator[Finding]:
    yield manual(
        message.node,
        "a no-copy buffer aliases memory behind Metal's back, and may read stale data",
        "Bind the tensor's own buffer at a byte offset, after moving the tensor to MPS if need be.",
    )
