"""Replaces reads of a pipeline's largest threadgroup, which the shim has no function for.

Where the code caps the size with a constant, the cap is used. Where it does not, the shim picks
the group of a 1-D dispatch whose shader never looks at its threadgroups. Any other code gets the
real limit, from the error with which the shim refuses a larger group.

Before:

    NSUInteger capped = std::min<NSUInteger>(second.maxTotalThreadsPerThreadgroup, 64);

After:

    size_t capped = 64;
"""

from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Node,
    Unit,
    change,
    fix,
    note,
    on_call,
    on_unit,
    remove,
    replace,
    span_of,
)
from migrator_rules.mps.reading import limits
from migrator_rules.mps.reading.flow import ValueFlow, flow_of
from migrator_rules.mps.reading.objc import TORCH, Message, is_metal, uncast
from migrator_rules.mps.reading.statements import after_effects, effects, unneeded
from migrator_rules.mps.reading.steps import steps_of
from migrator_rules.mps.reading.triggers import on_message

_CAPPED = (
    "threadgroups are no longer cut down to the pipeline's own limit: "
    "on a GPU that allows fewer threads than the code's cap, the dispatch is an error"
)
_DEFAULT = "the shim now picks the threadgroup size of a kernel that does not depend on it"
_ASKED = (
    "a pipeline's largest threadgroup is now read from the text of the shim's refusal of a larger "
    "one; if a later torch leaves the number out, 1024 is assumed"
)


@on_message(limits.LIMIT, "threadExecutionWidth")
def read_by_message(message: Message, unit: Unit) -> Iterator[Finding]:
    yield from _read(message.node, message.receiver, unit)


@on_call(
    f"{TORCH}MetalKernelFunction::{limits.LIMIT_METHOD}",
    f"{TORCH}MetalKernelFunction::getThreadExecutionWidth",
)
def read_by_call(call: Call, unit: Unit) -> Iterator[Finding]:
    yield from _read(call.node, call.receiver or call.node, unit)


def _read(node: Node, receiver: Node, unit: Unit) -> Iterator[Finding]:
    flow = flow_of(unit)
    if limits.is_limit(node) and limits.needs_real_limit(unit):
        asked = f"stable_compat::mps_largest_group({span_of(receiver)})"
        yield fix(replace(node, f"uint64_t({asked})" if node.call else asked))
        yield note(node, _ASKED)
        return
    constant = "mps_nominal_group_size" if limits.is_limit(node) else "mps_simd_width"
    # Torch's methods give a uint64_t, which on a Mac is not a size_t.
    value = f"uint64_t(stable_compat::{constant})" if node.call else f"stable_compat::{constant}"
    yield fix(replace(node, after_effects(receiver, value)))
    if not limits.is_limit(node):
        return
    for outer in (node, *node.ancestors()):
        if outer.kind == "VAR_DECL" and (start := outer.initializer) and not effects(start):
            yield from _just_the_cap(outer, start, node, flow)
            return


def _just_the_cap(variable: Node, value: Node, read: Node, flow: ValueFlow) -> Iterator[Finding]:
    """Spells the common ways to cap the limit as the constant that they come to."""
    if "auto" in variable.text.split():
        return
    operands = limits.least_of(value, flow)
    caps = [operand for operand in operands if limits.is_cap(operand)]
    if (
        len(operands) == 2
        and caps
        and any(uncast(operand).anchor == read.anchor for operand in operands)
    ):
        yield fix(replace(value, str(uncast(caps[0]))), preference=1)
    elif uncast(value) == read and (clamp := limits.clamp_of(variable, flow)):
        statement, cap = clamp
        if statement.statement:
            yield fix(replace(value, str(uncast(cap))), remove(statement.statement), preference=1)


@on_unit()
def dispatches(unit: Unit) -> Iterator[Finding]:
    if not is_metal(unit):
        return
    flow = flow_of(unit)
    dropped: list[Node] = []
    is_assumed = any(map(limits.is_limit, flow.nodes)) and not limits.needs_real_limit(unit)
    for step in steps_of(unit).values():
        if limits.takes_default_group(step, unit):
            dropped += step.args[1:] if step.action == "threads" else []
            yield note(step.node, _DEFAULT)
        elif step.action in ("threads", "threadgroups") and is_assumed:
            yield change(step.node, _CAPPED)
    if spans := unneeded(flow, dropped):
        yield fix(*map(remove, spans))
