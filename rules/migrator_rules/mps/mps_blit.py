"""Turns a blit encoder's copies and fills into `copy_`, `zero_` and `fill_` on views of bytes.

Before:

    [blit fillBuffer:scratch range:NSMakeRange(0, size) value:0];
    [blit copyFromBuffer:scratch sourceOffset:0 toBuffer:result destinationOffset:8 size:size];

After:

    stable_compat::mps_fill_bytes(scratch, size, 0);
    stable_compat::mps_copy_bytes(scratch, result.at(8), size);
"""

from collections.abc import Iterator

from migrator.api import Call, CannotPort, Finding, Node, Unit, fix, on_call, replace
from migrator_rules.mps.reading.buffers import BLIT_COPY, BLIT_FILL, bindings_of, range_of
from migrator_rules.mps.reading.objc import Message
from migrator_rules.mps.reading.statements import after_effects, drop, effects
from migrator_rules.mps.reading.triggers import on_message


@on_message(BLIT_COPY)
def copy(message: Message, unit: Unit) -> Iterator[Finding]:
    source, _, target, _, size = message.args
    call = f"stable_compat::mps_copy_bytes({_part(source, unit)}, {_part(target, unit)}, {size})"
    yield fix(replace(message.node, after_effects(message.receiver, call)))


@on_message(BLIT_FILL)
def fill(message: Message, unit: Unit) -> Iterator[Finding]:
    buffer, extent, value = message.args
    if bounds := range_of(extent):
        operands = f"{_part(buffer, unit)}, {bounds[1]}"
    elif effects(extent):
        raise CannotPort("working out this range has effects", "Put the range in a variable.")
    else:
        operands = f"{buffer}.at({extent}.location), {extent}.length"
    call = f"stable_compat::mps_fill_bytes({operands}, {value})"
    yield fix(replace(message.node, after_effects(message.receiver, call)))


def _part(buffer: Node, unit: Unit) -> str:
    return bindings_of(unit)[buffer].part


@on_call("NSMakeRange")
def make_range(call: Call, unit: Unit) -> Iterator[Finding]:
    bounds = f"size_t({call.args[0]}), size_t({call.args[1]})"
    yield fix(replace(call, f"stable_compat::MpsRange{{{bounds}}}"))


@on_call("at::mps::MPSStream::copy")
def copy_on_stream(call: Call, unit: Unit) -> Iterator[Finding]:
    source, target, size, source_offset, target_offset, *rest = call.args
    parts = f"{source}.at({source_offset}), {target}.at({target_offset})"
    waits = any(arg.bare.name == "COMMIT_AND_WAIT" for arg in rest)
    text = f"stable_compat::mps_copy_bytes({parts}, {size})"
    yield fix(replace(call, text + ", stable_compat::mps_synchronize()" * waits))


@on_message("synchronizeResource:", "didModifyRange:")
def implied(message: Message, unit: Unit) -> Iterator[Finding]:
    """The host's copies are kept in step without being asked."""
    yield fix(drop(message.node, unit, message.receiver, *message.args))
