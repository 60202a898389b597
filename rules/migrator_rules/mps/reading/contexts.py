"""Variables for a device, a stream or a queue that nothing needs once the shim does their work."""

from __future__ import annotations

from migrator.api import Node, Span, Unit
from migrator_rules.mps.reading.flow import ValueFlow, flow_of, is_exported, per_unit, user_of
from migrator_rules.mps.reading.objc import CONTEXTS, DEVICE_LIST, Message, type_name
from migrator_rules.mps.reading.shared_shader import shared_shaders
from migrator_rules.mps.reading.sources import LOADS_EMBEDDED
from migrator_rules.mps.reading.statements import effects, inside, needless_checks


@per_unit
def erasable(unit: Unit) -> set[Node]:
    """One that is tested, such as a device that marks a finished set-up, has to stay."""
    flow = flow_of(unit)
    found = {variable for variable in flow.variables if type_name(variable) in CONTEXTS}
    found = {variable for variable in found if _can_go(variable, flow, unit)}
    while True:
        kept = {variable for variable in found if not _all_consumed(variable, found, flow, unit)}
        if not kept:
            return found
        found -= kept


def _can_go(variable: Node, flow: ValueFlow, unit: Unit) -> bool:
    if any(not write.node.statement or not write.value for write in flow.writes(variable)):
        return False
    if any(value and effects(value) for value in flow.values(variable)):
        return False
    if variable.kind == "PARM_DECL":
        return variable.parent is not None and _is_only_called(variable.parent, flow)
    is_private = variable.function or (variable.file == unit.path and not is_exported(variable))
    return variable.kind == "VAR_DECL" and bool(is_private and variable.statement)


def _is_only_called(function: Node, flow: ValueFlow) -> bool:
    """Whether every place that spells the function's parameters or arguments is in view."""
    if function.kind != "FUNCTION_DECL" or is_exported(function):
        return False
    namesakes = [node for node in flow.nodes if node.name == function.name]
    declared = [node for node in namesakes if node.kind == "FUNCTION_DECL"]
    named = [node for node in namesakes if node.kind == "DECL_REF_EXPR"]
    calls = flow.callers(function)
    complete = all(len(call.args) == len(function.params) and call.brackets for call in calls)
    is_plain = function.cursor.is_definition() and function.cursor.specialized_template is None
    return is_plain and complete and len(declared) == 1 and len(named) == len(calls)


def _all_consumed(variable: Node, going: set[Node], flow: ValueFlow, unit: Unit) -> bool:
    checks: list[Span] = needless_checks(flow, variable, unit)
    uses = (use for use in flow.uses(variable) if not inside(use, checks))
    return all(_is_consumed(use, going, flow, unit) for use in uses)


def _is_consumed(use: Node, going: set[Node], flow: ValueFlow, unit: Unit) -> bool:
    """True if rewriting the enclosing expression deletes this use."""
    outer, user = user_of(use)
    if user is None:
        return False
    if Message.of(user) or user.kind == "OBJC_AT_SYNCHRONIZED_STMT":
        return True
    if user.kind == "UNEXPOSED_EXPR" and type_name(use) == DEVICE_LIST:  # devices[index]
        holder = next(node for node in user.ancestors() if node.kind != "UNEXPOSED_EXPR")
        return holder in going
    if user.kind == "MEMBER_REF_EXPR":
        return user.declaration is not None and user.declaration.is_legacy
    if user.kind == "BINARY_OPERATOR" and user.name == "=":
        return flow.variable(user.children[0]) in going
    if user.call and (function := flow.body(user.call)):
        inlined = any(user in shader.lookups for shader in shared_shaders(unit))
        pairs = zip(function.params, user.call.args, strict=False)
        return inlined or any(arg == outer and param in going for param, arg in pairs)
    if user.call:
        is_dropped = "MPSProfiler" in user.call.qualified or user.call.qualified == LOADS_EMBEDDED
        return is_dropped or user.call.name.startswith("dispatch_sync")
    return user in going
