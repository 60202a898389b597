"""Replaces reads of a pipeline's largest threadgroup, which the shim cannot be asked for.

Where the code caps the size with a constant, the cap is used. Where it does not, the shim picks
the group, but only if the shader never looks at its threadgroups; else the op is blocked.

Before:

    NSUInteger group = pipeline.maxTotalThreadsPerThreadgroup;
    if (group > 256) {
      group = 256;
    }

After:

    size_t group = 256;
"""

from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Node,
    Unit,
    change,
    fix,
    manual,
    note,
    on_call,
    on_unit,
    remove,
    replace,
)
from migrator_rules.mps.reading import limits
from migrator_rules.mps.reading.flow import Flow, flow_of
from migrator_rules.mps.reading.kernels import minds_geometry
from migrator_rules.mps.reading.objc import TORCH, Message, is_metal, uncast
from migrator_rules.mps.reading.passes import pipelines_at
from migrator_rules.mps.reading.statements import after_effects, effects, unneeded
from migrator_rules.mps.reading.steps import Step, steps_of
from migrator_rules.mps.reading.triggers import on_message

_CAPPED = (
    "threadgroups are no longer cut down to the pipeline's own limit: "
    "on a GPU that allows fewer threads than the code's cap, the dispatch is an error"
)
_DEFAULT = "the shim now picks the threadgroup size of a kernel that does not depend on it"
_GIVE_A_CAP = "Cap the size with a constant that every GPU allows, such as std::min(limit, 256)."


@on_message(limits.LIMIT, "threadExecutionWidth")
def read_by_message(message: Message, unit: Unit) -> Iterator[Finding]:
    yield from _read(message.node, message.receiver, flow_of(unit))


@on_call(
    f"{TORCH}MetalKernelFunction::{limits.LIMIT_METHOD}",
    f"{TORCH}MetalKernelFunction::getThreadExecutionWidth",
)
def read_by_call(call: Call, unit: Unit) -> Iterator[Finding]:
    yield from _read(call.node, call.node, flow_of(unit))


def _read(node: Node, receiver: Node, flow: Flow) -> Iterator[Finding]:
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


def _just_the_cap(variable: Node, value: Node, read: Node, flow: Flow) -> Iterator[Finding]:
    """Spells the common ways to cap the limit as the constant that they come to."""
    if "auto" in variable.text.split():
        return
    operands = limits.least_of(value, flow)
    caps = [each for each in operands if limits.is_cap(each)]
    if len(operands) == 2 and caps and any(uncast(each).anchor == read.anchor for each in operands):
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
    reading = any(map(limits.is_limit, flow.nodes))
    for step in steps_of(unit).values():
        if limits.takes_default_group(step, flow) or (step.action == "job" and len(step.args) > 2):
            dropped += step.args[1:] if step.action == "threads" else []
            yield _default_group(step, unit)
        elif step.action in ("threads", "threadgroups") and reading:
            yield change(step.node, _CAPPED)
    if spans := unneeded(flow, dropped):
        yield fix(*map(remove, spans))


def _default_group(step: Step, unit: Unit) -> Finding:
    if why := minds_geometry(unit, pipelines_at(step, unit)):
        text = f"the group size comes from the pipeline's limit, which the shim hides, and {why}"
        return manual(step.node, text, _GIVE_A_CAP)
    return note(step.node, _DEFAULT)
