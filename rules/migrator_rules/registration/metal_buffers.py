"""Whether a Metal kernel may write the buffer that its host code binds."""

from __future__ import annotations

from migrator.api import Node, Unit
from migrator_rules.mps.reading.kernels import kernels_of
from migrator_rules.mps.reading.passes import pipelines_at
from migrator_rules.mps.reading.steps import steps_of


def is_only_read(argument: Node, user: Node, unit: Unit) -> bool:
    """Whether `user` binds the argument, and each kernel that may get it declares it const."""
    step = steps_of(unit).get(user) if unit.language == "objective-c++" else None
    if step is None or argument not in step.args:
        return False
    if step.action == "bytes":
        return True
    first = step.first_index if step.indices else None
    kernels = kernels_of(unit, pipelines_at(step, unit))
    if first is None or not kernels:
        return False
    index = first + step.args.index(argument)
    return not any(shader.may_write(kernel, index) for shader, kernel in kernels)
