"""Turns the work on a compute encoder into calls of the MPS shim.

Bytes keep their exact length, so a float, a bool or a 32-bit int reaches the shader as before. The
shim counts threads, so `dispatchThreadgroups` multiplies out its grid. Where an encoder is passed
to other functions, or gets arguments before its pipeline, a small recording encoder stands for it.

Before:

    [encoder setComputePipelineState:pipeline];
    [encoder setBytes:&scale length:sizeof(float) atIndex:0];
    [encoder dispatchThreads:grid threadsPerThreadgroup:group];

After:

    stable_compat::mps_encode(pipeline, [&] {
      STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_start_encoding(pipeline));
      STABLE_TORCH_ERROR_CODE_CHECK(torch_mps_set_arg_bytes(pipeline, 0, &scale, sizeof(float)));
      stable_compat::mps_dispatch_threads(pipeline, grid, group);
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
from migrator_rules.mps.reading.flow import flow_of, is_local
from migrator_rules.mps.reading.limits import takes_default_group
from migrator_rules.mps.reading.objc import ENCODER, Message, is_metal, uncast
from migrator_rules.mps.reading.passes import Block, blocks_of, direct_block, escapes, own_steps
from migrator_rules.mps.reading.statements import checked, drop, effects, needless_checks
from migrator_rules.mps.reading.steps import DISPATCHES, HELPERS, MESSAGES, Step, steps_of
from migrator_rules.mps.reading.triggers import on_message, on_typed_call

_ONE_VARIABLE = (
    "Keep the encoder in one local variable from its creation to its dispatch; "
    "it may be passed to functions."
)


@on_unit()
def encoders(unit: Unit) -> Iterator[Finding]:
    for encoder in blocks_of(unit) if is_metal(unit) else ():
        yield from _declaration(encoder, unit)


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
    elif block := direct_block(encoder, unit):
        yield fix(*_direct(step, block.kernels[step.node], unit))
    else:
        yield fix(*_recorded(step, unit))


@on_message("endEncoding", "memoryBarrierWithScope:")
def implied(message: Message, unit: Unit) -> Iterator[Finding]:
    """Torch ends its encoder itself, and runs the dispatches on it one after another."""
    if message.to == ENCODER:
        yield fix(drop(message.node, unit, message.receiver))


def _declaration(encoder: Node, unit: Unit) -> Iterator[Finding]:
    flow = flow_of(unit)
    if encoder.kind == "PARM_DECL" and not flow.writes(encoder):
        return
    made = uncast(encoder.initializer) if encoder.initializer else None
    is_new = made and made.name in ("commandEncoder", "computeCommandEncoder")
    if not (made and is_new and is_local(encoder) and encoder.statement) or flow.writes(encoder):
        yield manual(encoder, "this encoder outlives one pass, or is shared", _ONE_VARIABLE)
        return
    if any(each.name == "runCommandBlock" for each in encoder.ancestors()):
        why = "the shim gives no encoder inside a command block"
        yield manual(encoder, why, "Use the kernel function's setArg and dispatch.")
        return
    actions = {step.action for step in own_steps(encoder, unit)}
    if actions and not actions.intersection(DISPATCHES) and not escapes(encoder, unit):
        yield manual(encoder, "what is set here is dispatched somewhere else", _ONE_VARIABLE)
        return
    block = direct_block(encoder, unit)
    kept = [f"(void){each};" for each in effects(made)]
    kept += [] if block else [f"stable_compat::MpsEncoder {encoder.name};"]
    checks = map(remove, needless_checks(flow, encoder, unit))
    wrapped = [_command_block(block, encoder, unit)] if block else []
    yield fix(replace(encoder.statement, "\n".join(kept)), *checks, *wrapped)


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
        yield from _values(step, f"stable_compat::mps_set_args({kernel}, ", unit)
    elif step.action in DISPATCHES:
        name, geometry = _dispatch(step, unit)
        yield replace(step.node, f"stable_compat::mps_{name}({kernel}, {geometry})")
    elif step.action == "kernel":
        yield checked(step.node, f"aoti_torch_mps_start_encoding({kernel})", unit)
    elif step.action == "bytes":
        call = f"torch_mps_set_arg_bytes({kernel}, {args[2]}, {args[0]}, {args[1]})"
        yield checked(step.node, call, unit)
    elif args[0].type.is_tensor or (step.action == "buffer" and not _is_constant(args[0], unit)):
        tensor = _bound(args[0], unit)
        call = f"aoti_torch_mps_set_arg_tensor({kernel}, {args[-1]}, {tensor}.get())"
        yield checked(step.node, call, unit)
    else:
        call = f"stable_compat::mps_set_args({kernel}, {args[-1]}, {_bound(args[0], unit)})"
        yield replace(step.node, call)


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
    else:
        method, operands = "set_args", f"{args[-1]}, {_bound(args[0], unit)}"
    yield replace(step.node, f"{step.encoder}.{method}({operands})")


def _values(step: Step, opening: str, unit: Unit) -> Iterator[Edit]:
    """Only the head of an `mtl_setArgs` changes, so the list keeps its lines and comments."""
    head = span_of(step.node)._replace(end=span_of(step.encoder).end)
    yield replace(head, f"{opening}{step.first_index}")
    for arg in step.args:
        if (text := _bound(arg, unit)) != str(arg):
            yield replace(arg, text)


def _bound(value: Node, unit: Unit) -> str:
    binding = bindings_of(unit).get(value)
    if binding and binding.kind is Offset.EXACT:
        return f"stable_compat::mps_at_offset({value}, {binding.offset or 0})"
    return str(value)


def _dispatch(step: Step, unit: Unit) -> tuple[str, str]:
    """The helper's name and its operands."""
    if step.action == "job":
        return "dispatch_threads", f"stable_compat::MpsSize({', '.join(map(str, step.args[1:]))})"
    grid, group = step.args
    if not takes_default_group(step, flow_of(unit)):
        return f"dispatch_{step.action}", f"{grid}, {group}"
    threads = (
        str(grid) if step.action == "threads" else f"stable_compat::mps_threads({grid}, {group})"
    )
    return "dispatch_threads", threads
