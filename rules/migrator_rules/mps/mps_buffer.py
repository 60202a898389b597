"""Binds tensors where the code bound their Metal buffers.

The shim binds the parent buffer at the tensor's storage offset, so that arithmetic goes. Any other
offset is kept to the byte. A small buffer that kernels only read is passed as bytes. Any other that
the code allocates, tests, or keeps in a struct or a cache becomes an `MpsBuffer`, which holds a
tensor.

Before:

    id<MTLBuffer> buffer = getMTLBufferStorage(x);
    [encoder setBuffer:buffer offset:x.storage_offset() * x.element_size() atIndex:0];

After:

    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_set_arg_tensor(pipeline, 0, x.get()));
"""

from collections.abc import Iterator

from migrator.api import Finding, Node, Span, Unit, change, fix, on_unit, remove, replace
from migrator_rules.mps.reading.buffers import Offset, aliases, bindings_of, is_extractor, tensor_of
from migrator_rules.mps.reading.constants import constant_buffers
from migrator_rules.mps.reading.flow import flow_of, is_exported
from migrator_rules.mps.reading.objc import BUFFER, Message, is_metal, type_name, uncast
from migrator_rules.mps.reading.pointers import COPY_BYTES, owner_of, parents_of
from migrator_rules.mps.reading.statements import (
    after_effects,
    needless_checks,
    unneeded,
    with_comment,
)
from migrator_rules.mps.reading.triggers import at_each, on_message

_ZEROED = "newBufferWithLength:options:"
_WAITS = "copying the host's bytes into a new buffer now waits for the GPU"
_FROM_TENSOR = (
    "a buffer that is copied from an MPS tensor's data pointer now gets the tensor's values; "
    "that pointer is not the address of its data, so it got other bytes before"
)


@on_unit()
def buffers(unit: Unit) -> Iterator[Finding]:
    if not is_metal(unit):
        return
    flow = flow_of(unit)
    values = (node for node in flow.nodes if node.is_expression and type_name(node) == BUFFER)
    yield from at_each((node for node in values if node.outermost == node), _expression, unit)
    for node in flow.nodes:
        if node.kind == "FUNCTION_DECL" and not is_exported(node) and is_extractor(node, flow):
            yield fix(remove(_with_its_namespaces(node, unit)))
    yield from at_each((v for v in flow.variables if type_name(v) == BUFFER), _variable, unit)
    bindings = (binding for binding in bindings_of(unit).values() if binding.is_tensor)
    dropped = [b.offset for b in bindings if b.offset and b.kind is not Offset.EXACT]
    if spans := unneeded(flow, dropped):
        yield fix(*map(remove, spans))


def _with_its_namespaces(function: Node, unit: Unit) -> Span:
    """The function's range, or that of the outermost namespace that holds nothing else."""
    outer = function
    while outer.parent and outer.parent.children == [outer]:
        outer = outer.parent
    span, source = with_comment(outer, unit), unit.source(function.file)
    rest = source.text[span.end : source.line_end(span.end)]
    return span._replace(end=span.end + len(rest)) if rest.lstrip().startswith("//") else span


def _expression(node: Node, unit: Unit) -> Iterator[Finding]:
    if tensor := tensor_of(node, flow_of(unit)):
        binding = bindings_of(unit).get(node)
        is_bound = binding is not None and binding.is_tensor
        text = str(tensor) if is_bound else f"stable_compat::MpsBuffer({tensor})"
        yield fix(replace(node, text))


def _variable(variable: Node, unit: Unit) -> Iterator[Finding]:
    flow = flow_of(unit)
    made = Message.of(uncast(variable.initializer)) if variable.initializer else None
    if tensor := aliases(unit).get(variable):
        uses = (replace(use, tensor.name) for use in flow.uses(variable))
        yield fix(remove(variable.statement or variable), *uses)
    elif made and made.selector in (_ZEROED, COPY_BYTES) and made.args[-2].value:
        checks = needless_checks(flow, variable, unit)  # a failed allocation now throws
        yield from (fix(remove(check)) for check in checks)
    if made and variable in constant_buffers(unit):
        copy = f"const stable_compat::MpsArgument {variable.name}({made.args[0]}, {made.args[1]});"
        yield fix(replace(variable.statement or variable, copy))


@on_message(_ZEROED)
def zeroed(message: Message, unit: Unit) -> Iterator[Finding]:
    call = f"stable_compat::mps_zeroed_buffer({message.args[0]})"
    yield fix(replace(message.node, after_effects(message.receiver, call)))


@on_message(COPY_BYTES)
def copied(message: Message, unit: Unit) -> Iterator[Finding]:
    start, length, _ = message.args
    root = parents_of(unit).get(message.node)
    owner = owner_of(root) if root else None
    if owner:
        call = f"stable_compat::mps_copied_part({owner}, {start}, {length})"
        if owner.type.is_tensor:
            yield change(message.node, _FROM_TENSOR)
    else:
        call = f"stable_compat::mps_copied_buffer({start}, {length})"
    yield fix(replace(message.node, after_effects(message.receiver, call)))
    if message not in constant_buffers(unit).values():
        yield change(message.node, _WAITS)


@on_message("length")
def length(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to == BUFFER:
        yield fix(replace(message.node, f"{message.receiver}.length()"))
