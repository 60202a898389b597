"""The kernels that a pipeline can hold, as their shaders define them."""

from __future__ import annotations

from collections.abc import Iterable

from migrator.api import Node, Unit
from migrator.api.metal import Shader, read_shader
from migrator_rules.mps.reading.flow import flow_of, per_unit
from migrator_rules.mps.reading.lookups import names_in, names_of, union
from migrator_rules.mps.reading.sources import source_texts
from migrator_rules.mps.reading.texts import as_pattern


@per_unit
def shaders(unit: Unit) -> list[Shader]:
    """All that the file compiles. Empty if one of them is not known, or cannot be taken apart."""
    found = [read_shader(text) for text in source_texts(unit) or ()]
    return [] if None in found else list(filter(None, found))


def kernels_of(unit: Unit, pipelines: Iterable[Node]) -> list[tuple[Shader, str]]:
    """The kernels that the pipelines may hold. Empty if the shader cannot be read."""
    flow, known = flow_of(unit), shaders(unit)
    traced = union(names_of(flow, pipeline, {}) for pipeline in pipelines)
    patterns = [as_pattern(name) for name in sorted(traced or names_in(flow, flow.nodes, {}))]
    found = [(shader, k) for shader in known for name in patterns for k in shader.matching(name)]
    return found or [(shader, kernel) for shader in known for kernel in shader.kernels]


def ignores_geometry(unit: Unit, pipelines: Iterable[Node]) -> bool:
    """Whether the pipelines are known to give the same result in groups of any size."""
    kernels = kernels_of(unit, pipelines)
    return bool(kernels) and not any(shader.reads_geometry(kernel) for shader, kernel in kernels)
