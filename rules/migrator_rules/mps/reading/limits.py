"""Follows a pipeline's largest group size to where it is used."""

from __future__ import annotations

from migrator.api import Node, Unit
from migrator_rules.mps.reading.flow import ValueFlow, flow_of, per_unit, returned
from migrator_rules.mps.reading.kernels import ignores_geometry
from migrator_rules.mps.reading.objc import Message, uncast
from migrator_rules.mps.reading.passes import pipelines_at
from migrator_rules.mps.reading.statements import sole_guard
from migrator_rules.mps.reading.steps import Step, steps_of

LIMIT = "maxTotalThreadsPerThreadgroup"
LIMIT_METHOD = "getMaxThreadsPerThreadgroup"
LARGEST_GROUP = 1024


def is_limit(node: Node) -> bool:
    message = Message.of(node)
    return bool(message and message.selector == LIMIT) or node.name == LIMIT_METHOD


def is_cap(node: Node) -> bool:
    value = uncast(node).value
    return isinstance(value, int) and 0 < value <= LARGEST_GROUP


def least_of(node: Node, flow: ValueFlow) -> list[Node]:
    """The operands, if the expression is the least of them."""
    node = uncast(node)
    if node.call and node.call.qualified == "std::min":
        listed = [part for part in node.call.args[0].walk() if part.kind == "INIT_LIST_EXPR"]
        return listed[0].children if len(node.call.args) == 1 and listed else node.call.args
    if node.kind == "CONDITIONAL_OPERATOR":
        test, branches = node.children[0].bare, node.children[1:]
        if _ordered(test) and list(map(_shape, _ordered(test))) == list(map(_shape, branches)):
            return branches
    return []


def _ordered(test: Node) -> list[Node]:
    """The operands of a comparison, the one that it says is smaller first."""
    if test.kind != "BINARY_OPERATOR" or test.name not in ("<", "<=", ">", ">="):
        return []
    return test.children if test.name[0] == "<" else test.children[::-1]


def _shape(node: Node) -> list[object]:
    parts = (part for part in uncast(node).walk() if part.kind != "UNEXPOSED_EXPR")
    return [(part.kind, part.name, part.value) for part in parts]


def clamp_of(variable: Node, flow: ValueFlow) -> tuple[Node, Node] | None:
    """The statement and the constant, if the variable's next use cuts it down to that constant."""
    writes, uses = flow.writes(variable), flow.uses(variable)
    is_local = variable.kind == "VAR_DECL" and variable.initializer
    if not is_local or not variable.parent or not writes or writes[0].operator != "=":
        return None
    write, value = writes[0].node, writes[0].value
    assert value
    if guard := sole_guard(write):
        statement, operands = guard, _ordered(guard.children[0].bare)
        if not operands or _shape(operands[0]) != _shape(value):
            return None
    else:
        statement, operands = write.outermost, least_of(value, flow)
    caps = [operand for operand in operands if is_cap(operand)]
    is_own = len(operands) == 2 and any(flow.variable(operand) == variable for operand in operands)
    is_next = statement.parent == variable.parent.parent and statement in uses[0].ancestors()
    return (statement, caps[0]) if caps and is_own and is_next else None


def is_uncapped(node: Node | None, flow: ValueFlow, seen: set[Node] | None = None) -> bool:
    """Whether the value derives from the limit, with no constant of the code's own to bound it."""
    seen = set() if seen is None else seen
    if node is None or node in seen:
        return False
    seen.add(node)
    if is_limit(node):
        return True
    if any(map(is_cap, least_of(node, flow))):
        return False
    sources: list[Node | None] = [*node.children]
    if node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") and (variable := flow.variable(node)):
        sources += flow.values(variable)[bool(clamp_of(variable, flow)) * 2 :]
    elif node.call and (function := flow.body(node.call)):
        sources += returned(function)
    return any(is_uncapped(source, flow, seen) for source in sources)


@per_unit
def needs_real_limit(unit: Unit) -> bool:
    """Whether an uncapped limit has a use for which the shim's default group cannot stand in."""
    flow = flow_of(unit)
    for step in steps_of(unit).values():
        if _has_uncapped_group(step, flow):
            is_one_row = all(_is_one_row(size, flow) for size in step.args)
            if not is_one_row or not ignores_geometry(unit, pipelines_at(step, unit)):
                return True
        elif step.action in ("bytes", "memory") and is_uncapped(step.args[0], flow):
            return True
    methods = (call for call in flow.calls if call.name == "dispatch" and call.callee.is_legacy)
    return any(is_uncapped(arg, flow) for call in methods for arg in call.args)


def _is_one_row(size: Node, flow: ValueFlow) -> bool:
    made = flow.resolve(size)
    lengths = made.call.args if made.call and made.name == "MTLSizeMake" else made.children
    return [length.value for length in lengths[1:]] == [1, 1]


def _has_uncapped_group(step: Step, flow: ValueFlow) -> bool:
    return step.action in ("threads", "threadgroups") and is_uncapped(step.args[1], flow)


def takes_default_group(step: Step, unit: Unit) -> bool:
    """Whether the shim picks the group of this dispatch, which only the pipeline's limit bounds."""
    return _has_uncapped_group(step, flow_of(unit)) and not needs_real_limit(unit)
