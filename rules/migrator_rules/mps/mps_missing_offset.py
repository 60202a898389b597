"""Reports a tensor's buffer that is bound without the tensor's storage offset.

Such a kernel reads and writes the start of the parent when it is given a view, such as a result of
`chunk` or `narrow`. The shim always applies the offset, so the port cures this and is not blocked.
If the code gives the offset to the shader by another way, the port keeps the binding as it was.

Before:

    [encoder setBuffer:getMTLBufferStorage(x) offset:0 atIndex:0];

After:

    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 0, x.get()));
"""

from collections.abc import Iterator

from migrator.api import Finding, Unit, change, note, on_unit
from migrator_rules.mps.reading.buffers import Offset, bindings_of, ignores_storage_offset
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import is_metal

_CURED = (
    "a buffer was bound without its tensor's storage offset, so a view gave wrong results; "
    "the shim applies the offset, which cures that"
)
_KEPT = "this buffer's offset leaves out the tensor's storage offset, and the port keeps it so"
_CHECK = "If a view can reach this kernel, add storage_offset() * element_size()."


@on_unit()
def missing_offsets(unit: Unit) -> Iterator[Finding]:
    for binding in bindings_of(unit).values() if is_metal(unit) else ():
        if binding.kind is Offset.MISSING:
            yield change(binding.buffer, _CURED)
        elif binding.kind is Offset.EXACT and ignores_storage_offset(binding, flow_of(unit)):
            yield note(binding.buffer, _KEPT, _CHECK)
