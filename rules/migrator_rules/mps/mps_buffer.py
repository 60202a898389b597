"""Binds tensors where the code bound their Metal buffers.

The shim binds the parent buffer at the tensor's storage offset, so that arithmetic goes. Any other
offset is kept to the byte. A small buffer that kernels only read is passed as bytes, and any other
that the code allocates becomes a tensor.

Before:

    id<MTLBuffer> buffer = getMTLBufferStorage(x);
    [encoder setBuffer:buffer offset:x.storage_offset() * x.element_size() atIndex:0];

After:

    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 0, x.get()));
"""

from collections.abc import Iterator

from migrator.api import Finding, Node, Unit, fix, manual, on_unit, remove, replace
from migrator_rules.mps.reading.buffers import Offset, aliases, bindings_of, is_extractor, tensor_of
from migrator_rules.mps.reading.constants import COPY_BYTES, constant_buffers
from migrator_rules.mps.reading.flow import Flow, flow_of, is_exported, is_local
from migrator_rules.mps.reading.objc import BUFFER, Message, is_metal, is_nil, type_name, uncast
from migrator_rules.mps.reading.statements import (
    after_effects,
    needless_checks,
    unneeded,
    with_comment,
)
from migrator_rules.mps.reading.triggers import on_message


@on_unit()
def buffers(unit: Unit) -> Iterator[Finding]:
    if not is_metal(unit):
        return
    flow = flow_of(unit)
    for node in flow.nodes:
        if type_name(node) == BUFFER and node.is_expression and node.outermost == node:
            yield from _expression(node, flow)
        elif node.kind == "FUNCTION_DECL" and not is_exported(node) and is_extractor(node, flow):
            yield fix(remove(with_comment(node, unit)))
    for variable in flow.variables:
        if type_name(variable) == BUFFER:
            yield from _variable(variable, unit)
    bindings = bindings_of(unit).values()
    dropped = [each.offset for each in bindings if each.offset and each.kind is not Offset.EXACT]
    if spans := unneeded(flow, dropped):
        yield fix(*map(remove, spans))


def _expression(node: Node, flow: Flow) -> Iterator[Finding]:
    if is_nil(node):
        yield fix(replace(node, "stable_compat::mps_nil_buffer()"))
    elif tensor := tensor_of(node, flow):
        yield fix(replace(node, str(tensor)))


def _variable(variable: Node, unit: Unit) -> Iterator[Finding]:
    flow = flow_of(unit)
    if tensor := aliases(unit).get(variable):
        uses = (replace(use, tensor.name) for use in flow.uses(variable))
        yield fix(remove(variable.statement or variable), *uses)
    elif variable.kind == "VAR_DECL" and not is_local(variable):
        why = "this Metal buffer outlives the call"
        yield manual(variable, why, "Keep a tensor instead, and bind that.")
    elif variable.initializer and uncast(variable.initializer).name.startswith("newBuffer"):
        checks = needless_checks(flow, variable, unit)  # a failed allocation now throws
        yield from (fix(remove(check)) for check in checks)
    if made := constant_buffers(unit).get(variable):
        copy = f"const stable_compat::MpsArgument {variable.name}({made.args[0]}, {made.args[1]});"
        yield fix(replace(variable.statement or variable, copy))


@on_message("newBufferWithLength:options:", COPY_BYTES)
def allocation(message: Message, unit: Unit) -> Iterator[Finding]:
    operands = ", ".join(map(str, reversed(message.args[:-1])))
    call = f"stable_compat::mps_new_buffer({operands})"
    yield fix(replace(message.node, after_effects(message.receiver, call)))
