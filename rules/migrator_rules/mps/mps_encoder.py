"""Turns the work on a compute encoder into calls of the MPS shim.

Bytes keep their exact length, so a float, a bool or a 32-bit int reaches the shader as before. The
shim counts threads, so `dispatchThreadgroups` multiplies out its grid. Where an encoder is passed
to other functions, gets arguments before its pipeline, or needs a copy or a compile before it can
dispatch, a small recording encoder stands for it.

Before:

    [encoder setComputePipelineState:pipeline];
    [encoder setBytes:&scale length:sizeof(float) atIndex:0];
    [encoder dispatchThreadgroups:{4, 1, 1} threadsPerThreadgroup:{8, 1, 1}];

After:

    stable_compat::mps_encode(pipeline, [&] {
      STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_start_encoding(pipeline));
      STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 0, &scale, sizeof(float)));
      stable_compat::mps_dispatch_threadgroups(pipeline, {4, 1, 1}, {8, 1, 1});
    });
"""

from collections.abc import Iterator

from migrator.api import (
    Call,
    Edit,
    Finding,
    Node,
    Unit,
    fix,
    manual,
    on_unit,
    remove,
    replace,
    span_of,
)
from migrator_rules.mps.reading.buffers import Offset, bindings_of
from migrator_rules.mps.reading.constants import constant_buffers
from migrator_rules.mps.reading.flow import flow_of, per_unit
from migrator_rules.mps.reading.limits import takes_default_group
from migrator_rules.mps.reading.objc import BLIT_ENCODER, ENCODER, Message, is_metal, is_nil, uncast
from migrator_rules.mps.reading.passes import (
    NEW_ENCODERS,
    Block,
    blocks_of,
    escapes,
    needs_staging,
    own_steps,
)
from migrator_rules.mps.reading.statements import (
    after_effects,
    checked,
    drop,
    effects,
    needless_checks,
)
from migrator_rules.mps.reading.steps import DISPATCHES, HELPERS, MESSAGES, Step, steps_of
from migrator_rules.mps.reading.triggers import at_each, on_message, on_typed_call

_ONE_VARIABLE = (
    "Keep the encoder in a variable from its creation to its dispatch; "
    "it may be passed to functions."
)
_NEW_ENCODER = "stable_compat::MpsComputeEncoder::create()"


@per_unit
def _direct_blocks(unit: Unit) -> dict[Node, Block]:
    """The block of each encoder, in the files where all have one: a file keeps to one style."""
    blocks, constants = blocks_of(unit), constant_buffers(unit)
    recorded = {
        encoder.file
        for encoder, block in blocks.items()
        if not block or any(needs_staging(s, constants, unit) for s in own_steps(encoder, unit))
    }
    return {encoder: b for encoder, b in blocks.items() if b and encoder.file not in recorded}


@on_unit()
def encoders(unit: Unit) -> Iterator[Finding]:
    yield from at_each(blocks_of(unit) if is_metal(unit) else (), _declaration, unit)


@on_message(*NEW_ENCODERS)
def created_by_message(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, after_effects(message.receiver, _NEW_ENCODER)))


@on_typed_call("at::mps::MPSStream::commandEncoder")
def created_by_stream(call: Call, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(call, after_effects(call.node, _NEW_ENCODER)))


@on_message(*MESSAGES)
def by_message(message: Message, unit: Unit) -> Iterator[Finding]:
    yield from _step(message.node, unit)


@on_typed_call(*HELPERS)
def by_helper(call: Call, unit: Unit) -> Iterator[Finding]:
    yield from _step(call.node, unit)


def _step(node: Node, unit: Unit) -> Iterator[Finding]:
    if (step := steps_of(unit).get(node)) is None:
        return
    encoder = flow_of(unit).variable(step.encoder)
    if encoder is None:
        yield manual(step.node, "this encoder is not held in a variable", _ONE_VARIABLE)
    elif block := _direct_blocks(unit).get(encoder):
        yield fix(*_direct(step, block.kernels[step.node], unit), helpers=_overloads(step, unit))
    else:
        yield fix(*_recorded(step, unit))


@on_message("endEncoding", "memoryBarrierWithScope:")
def implied(message: Message, unit: Unit) -> Iterator[Finding]:
    """Torch ends its encoder itself, and runs the dispatches on it one after another."""
    if message.to in (ENCODER, BLIT_ENCODER):
        yield fix(drop(message.node, unit, message.receiver))


def _declaration(encoder: Node, unit: Unit) -> Iterator[Finding]:
    flow = flow_of(unit)
    if encoder.kind != "VAR_DECL" or encoder.initializer is None:
        return
    if any(ancestor.name == "runCommandBlock" for ancestor in encoder.ancestors()):
        why = "the shim gives no encoder inside a command block"
        yield manual(encoder, why, "Use the kernel function's setArg and dispatch.")
        return
    made, actions = uncast(encoder.initializer), {step.action for step in own_steps(encoder, unit)}
    is_own = not flow.variable(made) and not escapes(encoder, unit)
    if is_own and actions and not actions.intersection(DISPATCHES):
        yield manual(encoder, "what is set here is dispatched somewhere else", _ONE_VARIABLE)
        return
    checks = [remove(check) for check in needless_checks(flow, encoder, unit)]
    if (block := _direct_blocks(unit).get(encoder)) and encoder.statement:
        kept = "\n".join(f"(void){effect};" for effect in effects(made))
        yield fix(replace(encoder.statement, kept), *checks, _command_block(block, encoder, unit))
    elif checks and made.name in NEW_ENCODERS:
        yield fix(*checks)


def _command_block(block: Block, encoder: Node, unit: Unit) -> Edit:
    source, function = unit.source(block.span.path), encoder.function
    assert function
    first = span_of(function.children[-1].children[0])
    step = source.indent(first.start).removeprefix(source.indent(span_of(function).start))
    width = len(step) if step.strip("\t") else 2
    kernel = next(iter(block.kernels.values()))
    body = " " * width + block.span.shifted(width)
    return replace(block.span, f"stable_compat::mps_encode({kernel}, [&] {{\n{body}\n}});")


def _direct(step: Step, kernel: Node, unit: Unit) -> Iterator[Edit]:
    args = step.args
    if step.action == "values":
        yield from _values(step, f"stable_compat::mps_set_args({kernel}, ", unit, as_tensors=True)
    elif step.action in DISPATCHES:
        name, geometry = _dispatch(step, unit)
        yield replace(step.node, f"stable_compat::mps_{name}({kernel}, {geometry})")
    elif step.action == "kernel":
        yield checked(step.node, f"aoti_torch_mps_start_encoding({kernel})", unit)
    elif step.action == "bytes":
        call = f"torch_mps_set_arg_bytes({kernel}, {args[2]}, {args[0]}, {args[1]})"
        yield checked(step.node, call, unit)
    elif args[0].type.is_tensor or (step.action == "buffer" and not _is_constant(args[0], unit)):
        tensor = _bound(args[0], unit, as_tensor=True)
        call = f"aoti_torch_mps_set_arg_tensor({kernel}, {args[-1]}, {tensor}.get())"
        yield checked(step.node, call, unit)
    else:
        value = _bound(args[0], unit, as_tensor=True)
        yield replace(step.node, f"stable_compat::mps_set_args({kernel}, {args[-1]}, {value})")


def _is_constant(buffer: Node, unit: Unit) -> bool:
    return flow_of(unit).variable(buffer) in constant_buffers(unit)


def _recorded(step: Step, unit: Unit) -> Iterator[Edit]:
    args = step.args
    if step.action == "values":
        yield from _values(step, f"{step.encoder}.set_args(", unit)
        return
    if step.action in DISPATCHES:
        method, operands = _dispatch(step, unit)
    elif step.action == "kernel":
        method, operands = "set_kernel", str(args[0])
    elif step.action == "bytes":
        method, operands = "set_bytes", f"{args[2]}, {args[0]}, {args[1]}"
    elif step.action == "memory":
        method, operands = "set_threadgroup_memory", f"{args[1]}, {args[0]}"
    else:
        method, operands = "set_args", f"{args[-1]}, {_bound(args[0], unit)}"
    yield replace(step.node, f"{step.encoder}.{method}({operands})")


def _values(step: Step, opening: str, unit: Unit, *, as_tensors: bool = False) -> Iterator[Edit]:
    """Only the head of an `mtl_setArgs` changes, so the list keeps its lines and comments."""
    head = span_of(step.node)._replace(end=span_of(step.encoder).end)
    yield replace(head, f"{opening}{step.first_index}")
    for arg in step.args:
        if (text := _bound(arg, unit, as_tensor=as_tensors)) != str(arg):
            yield replace(arg, text)


def _bound(value: Node, unit: Unit, *, as_tensor: bool = False) -> str:
    """What is bound for the value. Only the recording encoder takes an `MpsBuffer`."""
    binding = bindings_of(unit).get(value)
    if binding is None or _is_constant(value, unit):
        return str(value)
    if is_nil(value):
        return "stable_compat::mps_nil_buffer()"
    if not binding.is_tensor:
        return f"{binding.part}.tensor()" if as_tensor else binding.part
    if binding.kind is Offset.EXACT:
        return f"stable_compat::mps_at_offset({value}, {binding.offset or 0})"
    return str(value)


def _overloads(step: Step, unit: Unit) -> list[str]:
    if step.action not in DISPATCHES or _dispatch(step, unit)[0] != "dispatch_threads":
        return []
    has_group = step.action != "job" and not takes_default_group(step, unit)
    return [f"mps_dispatch_threads.{'grouped' if has_group else 'widest'}"]


def _dispatch(step: Step, unit: Unit) -> tuple[str, str]:
    """The helper's name and its operands."""
    if step.action == "job":
        lengths = step.args[1:]
        name = "dispatch_threads" if len(lengths) == 1 else "dispatch_rows"
        return name, f"stable_compat::MpsSize({', '.join(map(str, lengths))})"
    grid, group = step.args
    if not takes_default_group(step, unit):
        return f"dispatch_{step.action}", f"{grid}, {group}"
    if step.action == "threads":
        return "dispatch_threads", str(grid)
    return "dispatch_threads", f"stable_compat::mps_threads({grid}, {group})"
