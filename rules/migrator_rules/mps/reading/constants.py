"""Small buffers that only carry values to a kernel, which the shim can pass as bytes."""

from __future__ import annotations

from migrator.api import Node, Unit
from migrator_rules.mps.reading.flow import flow_of, is_local, per_unit, user_of
from migrator_rules.mps.reading.kernels import kernels_of
from migrator_rules.mps.reading.objc import Message
from migrator_rules.mps.reading.passes import MAX_BYTES, pipelines_at
from migrator_rules.mps.reading.pointers import COPY_BYTES, parents_of
from migrator_rules.mps.reading.statements import effects, inside, needless_checks
from migrator_rules.mps.reading.steps import steps_of


@per_unit
def constant_buffers(unit: Unit) -> dict[Node, Message]:
    """Each such variable, with the message that fills it."""
    flow, found = flow_of(unit), {}
    for variable in flow.variables:
        value = variable.initializer if variable.kind == "VAR_DECL" else None
        made = Message.of(value.bare) if value else None
        if not made or made.selector != COPY_BYTES or effects(made.receiver):
            continue
        if made.node in parents_of(unit):
            continue
        checks = needless_checks(flow, variable, unit)
        uses = (use for use in flow.uses(variable) if not inside(use, checks))
        is_small = 0 < (made.args[1].value or 0) <= MAX_BYTES
        is_plain = is_local(variable) and variable.statement
        if is_small and is_plain and all(_is_only_read(use, unit) for use in uses):
            found[variable] = made
    return found


def _is_only_read(use: Node, unit: Unit) -> bool:
    """Whether this binds the whole buffer, for kernels that cannot write to it."""
    user = user_of(use)[1]
    step = steps_of(unit).get(user) if user else None
    if step is None or step.action != "buffer" or step.args[1].value != 0:
        return False
    index, kernels = step.first_index, kernels_of(unit, pipelines_at(step, unit))
    if index is None or not kernels:
        return False
    return not any(shader.may_write(kernel, index) for shader, kernel in kernels)
