"""Finds the encoders whose work fits one command block of the shim, call for call.

The shim binds arguments through a kernel's handle, inside a callback that must not run ops. Code
of any other shape goes through a helper that records the arguments first.
"""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

from migrator.api import Call, Node, Span, Unit
from migrator_rules.mps.reading.buffers import BLIT_COPY, BLIT_FILL, bindings_of
from migrator_rules.mps.reading.flow import (
    ValueFlow,
    flow_of,
    is_local,
    per_unit,
    scope_of,
    user_of,
)
from migrator_rules.mps.reading.objc import ENCODER, TORCH, Message, type_name, uncast
from migrator_rules.mps.reading.statements import inside, needless_checks, whole
from migrator_rules.mps.reading.steps import Step, steps_of

MAX_BYTES = 4096  # the most that the shim passes by value
LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")
_DESCRIBE_A_TENSOR = frozenset(
    {"size", "sizes", "stride", "strides", "dim", "ndimension", "numel", "scalar_type", "dtype"}
    | {"element_size", "itemsize", "storage_offset", "storage", "data_ptr", "defined", "device"}
    | {"is_contiguous", "is_mps", "Tensor", "TensorBase"}
)
NEW_ENCODERS = ("commandEncoder", "computeCommandEncoder", "computeCommandEncoderWithDispatchType:")
_SHORT_LISTS = ("sizes", "strides")
_WAIT = (
    "synchronize",
    "waitUntilCompleted",
    "dispatch_sync",
    "dispatch_sync_with_rethrow",
    "contents",
    BLIT_COPY,
    BLIT_FILL,
)


@dataclass(frozen=True)
class Block:
    """Consecutive statements, from the first choice of a pipeline to the encoder's last step."""

    span: Span
    kernels: dict[Node, Node]  # for each step, the expression that names its pipeline


def own_steps(encoder: Node, unit: Unit) -> list[Step]:
    flow = flow_of(unit)
    return [step for step in steps_of(unit).values() if flow.variable(step.encoder) == encoder]


def escapes(encoder: Node, unit: Unit) -> bool:
    """Whether anything but a message, one of torch's helpers or a check gets the encoder."""
    flow = flow_of(unit)
    checks = needless_checks(flow, encoder, unit)
    users = (user_of(use)[1] for use in flow.uses(encoder) if not inside(use, checks))
    return not all(user and (Message.of(user) or user in steps_of(unit)) for user in users)


@per_unit
def blocks_of(unit: Unit) -> dict[Node, Block | None]:
    encoders = (variable for variable in flow_of(unit).variables if type_name(variable) == ENCODER)
    return {encoder: _block(encoder, unit) for encoder in encoders}


def pipelines_at(step: Step, unit: Unit) -> list[Node]:
    """The expressions for the pipelines that may be set when the step runs."""
    encoder = flow_of(unit).variable(step.encoder)
    if encoder and (block := blocks_of(unit).get(encoder)):
        return [block.kernels[step.node]]
    is_own = encoder and encoder.kind == "VAR_DECL" and not escapes(encoder, unit)
    steps = own_steps(encoder, unit) if encoder and is_own else steps_of(unit).values()
    return [step.args[0] for step in steps if step.action == "kernel"]


def _block(encoder: Node, unit: Unit) -> Block | None:
    flow, steps = flow_of(unit), own_steps(encoder, unit)
    if encoder.kind != "VAR_DECL" or escapes(encoder, unit) or not steps:
        return None
    if _is_conditional(encoder, unit) or not all(_is_plain_code(step, unit) for step in steps):
        return None
    if flow.writes(encoder) or not is_local(encoder) or not encoder.statement:
        return None
    if not encoder.initializer or uncast(encoder.initializer).name not in NEW_ENCODERS:
        return None
    statements = _statements(steps, encoder)
    if not statements:
        return None
    first, last = statements[0].statement, statements[-1].statement
    if not first or not last:
        return None
    span = first.through(last)
    nodes = [node for statement in statements for node in statement.walk()]
    foreign = any(node in steps_of(unit) and steps_of(unit)[node] not in steps for node in nodes)
    if foreign or not _is_closed(nodes, span, flow, unit) or not _rebinds_all(steps):
        return None
    kernels: dict[Node, Node] = {}
    for step in steps:
        kernel = step.args[0] if step.action == "kernel" else kernels[next(reversed(kernels))]
        variable = flow.variable(kernel) if kernel.bare.kind == "DECL_REF_EXPR" else None
        if not variable or any(write.node in nodes for write in flow.writes(variable)):
            return None
        kernels[step.node] = kernel
    return Block(span, kernels)


def _is_plain_code(step: Step, unit: Unit) -> bool:
    """Whether it is a whole statement outside any `#define`, whose uses differ in their kernel."""
    span = step.node.span
    in_macro = span is None or unit.source(span.path).directive_at(span.start)
    return not in_macro and whole(step.node, unit) is not None


def needs_staging(step: Step, constants: Container[Node], unit: Unit) -> bool:
    """Whether the step may need a copy or a compile first, which no command block allows.

    `constants` are the buffer variables that become plain bytes.
    """
    if step.action == "bytes":
        return not 0 < (step.args[1].value or 0) <= MAX_BYTES
    for arg in step.args if step.action in ("buffer", "value", "values") else ():
        binding, call = bindings_of(unit).get(arg), flow_of(unit).resolve(arg).call
        if binding and not binding.is_torchs and flow_of(unit).variable(arg) not in constants:
            return True
        is_list = re.search("vector|ArrayRef|span|string", arg.type.template, re.IGNORECASE)
        if arg.type.size > MAX_BYTES or (is_list and not (call and call.name in _SHORT_LISTS)):
            return True
    return step.action == "memory"


def _is_conditional(encoder: Node, unit: Unit) -> bool:
    """Whether an `#if` decides some of its steps, so that one parse cannot see them all."""
    function = encoder.function.span if encoder.function else None
    if function is None:
        return True
    branches = (
        Span(function.path, branch.start, branch.end)
        for branch in unit.source(function.path).branches
    )
    texts = (unit.text(branch) for branch in branches if function.covers(branch))
    return any(re.search(rf"\b{re.escape(encoder.name)}\b", text) for text in texts)


def _statements(steps: list[Step], encoder: Node) -> list[Node]:
    """The statements that hold the steps, if pipelines are set first and unconditionally."""
    opening, scope = user_of(steps[0].node)
    if steps[0].action != "kernel" or not scope or scope.kind != "COMPOUND_STMT":
        return []
    if any(user_of(step.node)[1] != scope for step in steps if step.action == "kernel"):
        return []
    between = set(opening.ancestors()) - set(encoder.ancestors())
    holders = [
        next((part for part in (step.node, *step.node.ancestors()) if part.parent == scope), None)
        for step in steps
    ]
    if (
        any(ancestor.kind in LOOPS for ancestor in between)
        or holders[-1] is None
        or None in holders
    ):
        return []
    return scope.children[scope.children.index(opening) : scope.children.index(holders[-1]) + 1]


def _rebinds_all(steps: list[Step]) -> bool:
    """Whether no kernel relies on what was bound for the one before it."""
    bound: list[set[int | None]] = []
    for step in steps:
        if step.action == "kernel":
            bound.append(set())
        bound[-1] |= step.indices
    return all(None not in earlier and earlier <= later for earlier, later in pairwise(bound))


def _is_closed(nodes: list[Node], span: Span, flow: ValueFlow, unit: Unit) -> bool:
    """Whether the statements mean the same inside a lambda that runs on the stream's queue."""
    source = unit.source(span.path)
    cut = (
        b for b in source.branches if (b.start < span.start < b.end) != (b.start < span.end < b.end)
    )
    if any(cut) or any(_jumps_out(node, nodes) for node in nodes):
        return False
    declared = (node for node in nodes if node.kind == "VAR_DECL")
    later = (use for variable in declared for use in flow.uses(variable) if use.anchor)
    if any(use.anchor and use.anchor.start >= span.end and use.file == span.path for use in later):
        return False
    called = (flow.body(node.call) for node in nodes if node.call)
    reached = [node for body in filter(None, called) for node in flow.reached_from(body)]
    return not any(_may_wait(node, flow) for node in (*nodes, *reached))


def _jumps_out(node: Node, nodes: list[Node]) -> bool:
    if node.kind in ("BREAK_STMT", "CONTINUE_STMT"):
        return not any(
            ancestor.kind in LOOPS and ancestor in nodes for ancestor in node.ancestors()
        )
    return node.kind in ("RETURN_STMT", "GOTO_STMT") and scope_of(node) not in nodes


def _may_wait(node: Node, flow: ValueFlow) -> bool:
    """Whether the node may run an op or wait for the stream: on its queue, that would hang."""
    if message := Message.of(node):
        return message.selector.startswith("newBuffer") or message.selector in _WAIT
    call = node.call
    if call and call.callee.in_project:
        return call.form != "constructor" and flow.body(call) is None
    return call is not None and (call.name in _WAIT or (call.callee.is_legacy and _is_op(call)))


def _is_op(call: Call) -> bool:
    if call.name in _DESCRIBE_A_TENSOR or call.qualified.startswith((TORCH, "at::mps::")):
        return False
    return call.type.is_tensor or any(operand.type.is_tensor for operand in call.operands)
