"""Follows a pipeline's largest group size, which the shim does not tell, to where it is used."""

from __future__ import annotations

from migrator.api import Node
from migrator_rules.mps.reading.flow import Flow, returned
from migrator_rules.mps.reading.objc import Message, uncast
from migrator_rules.mps.reading.statements import sole_guard
from migrator_rules.mps.reading.steps import Step

LIMIT = "maxTotalThreadsPerThreadgroup"
LIMIT_METHOD = "getMaxThreadsPerThreadgroup"
LARGEST_GROUP = 1024


def is_limit(node: Node) -> bool:
    message = Message.of(node)
    return bool(message and message.selector == LIMIT) or node.name == LIMIT_METHOD


def is_cap(node: Node) -> bool:
    value = uncast(node).value
    return isinstance(value, int) and 0 < value <= LARGEST_GROUP


def least_of(node: Node, flow: Flow) -> list[Node]:
    """The operands, if the expression is the least of them."""
    node = uncast(node)
    if node.call and node.call.qualified == "std::min":
        listed = [each for each in node.call.args[0].walk() if each.kind == "INIT_LIST_EXPR"]
        return listed[0].children if len(node.call.args) == 1 and listed else node.call.args
    if node.kind == "CONDITIONAL_OPERATOR":
        test, arms = node.children[0].bare, node.children[1:]
        if _ordered(test) and list(map(_shape, _ordered(test))) == list(map(_shape, arms)):
            return arms
    return []


def _ordered(test: Node) -> list[Node]:
    """The operands of a comparison, the one that it says is smaller first."""
    if test.kind != "BINARY_OPERATOR" or test.name not in ("<", "<=", ">", ">="):
        return []
    return test.children if test.name[0] == "<" else test.children[::-1]


def _shape(node: Node) -> list[object]:
    parts = (each for each in uncast(node).walk() if each.kind != "UNEXPOSED_EXPR")
    return [(each.kind, each.name, each.value) for each in parts]


def clamp_of(variable: Node, flow: Flow) -> tuple[Node, Node] | None:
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
    caps = [each for each in operands if is_cap(each)]
    is_own = len(operands) == 2 and any(flow.variable(each) == variable for each in operands)
    is_next = statement.parent == variable.parent.parent and statement in uses[0].ancestors()
    return (statement, caps[0]) if caps and is_own and is_next else None


def is_uncapped(node: Node | None, flow: Flow, seen: set[Node] | None = None) -> bool:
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
    return any(is_uncapped(each, flow, seen) for each in sources)


def takes_default_group(step: Step, flow: Flow) -> bool:
    """Whether the dispatch has a group size that only the pipeline itself could bound."""
    return step.action in ("threads", "threadgroups") and is_uncapped(step.args[1], flow)
