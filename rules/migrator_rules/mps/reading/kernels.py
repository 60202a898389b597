"""Which shader source a file compiles, and which kernels a pipeline can hold."""

from __future__ import annotations

from collections.abc import Iterable

from migrator.api import Node, Unit
from migrator.api.metal import Shader, read_shader
from migrator_rules.mps.reading.flow import Flow, flow_of, per_unit, returned
from migrator_rules.mps.reading.objc import TORCH, Message, is_nil, uncast
from migrator_rules.mps.reading.texts import (
    MAX_DEPTH,
    Arguments,
    as_pattern,
    entering,
    is_exact,
    texts,
)

LIBRARY = f"{TORCH}MetalShaderLibrary"
LIBRARIES = (LIBRARY, f"{TORCH}DynamicMetalShaderLibrary")
LOOKUPS = tuple(
    f"{LIBRARY}::{method}"
    for method in (
        "getPipelineStateForFunc",
        "getMTLFunction",
        "getKernelFunction",
        "getCachedKernelFunctionPtr",
    )
)
COMPILE = "newLibraryWithSource:options:error:"
FIND = "newFunctionWithName:"
MAKE_PIPELINE = "newComputePipelineStateWithFunction:error:"


def name_looked_up(node: Node) -> Node | None:
    """The name, if the node asks a library for a kernel."""
    if node.call and node.call.qualified in LOOKUPS:
        return node.call.args[0]
    message = Message.of(node)
    return message.args[0] if message and message.selector == FIND else None


def names_in(flow: Flow, nodes: Iterable[Node], given: Arguments) -> set[str]:
    names = filter(None, map(name_looked_up, nodes))
    return {text for name in names for text in texts(flow, name, given)}


def names_of(flow: Flow, node: Node | None, given: Arguments, depth: int = 0) -> set[str] | None:
    """The names of the kernels that a pipeline can hold, or None if they cannot be traced."""
    if node is None or depth > MAX_DEPTH:
        return None
    node = uncast(node)
    message = Message.of(node)
    sources: Iterable[Node | None]
    if is_nil(node) or name_looked_up(node):
        return names_in(flow, [node], given)
    if node.call and (function := flow.body(node.call)):
        inner = entering(function, node.call, given)
        traced = _union(names_of(flow, each, inner, depth + 1) for each in returned(function))
        return traced or names_in(flow, function.walk(), inner) or None  # a cache of its lookups
    if message and message.selector == MAKE_PIPELINE:
        sources = message.args[:1]
    elif node.kind == "CONDITIONAL_OPERATOR":
        sources = node.children[1:]
    elif (variable := flow.variable(node)) is None:
        return None
    elif variable in given:
        return names_of(flow, *given[variable], depth + 1)
    else:
        sources = flow.values(variable)
    return _union(names_of(flow, each, given, depth + 1) for each in sources)


def _union(results: Iterable[set[str] | None]) -> set[str] | None:
    found: set[str] = set()
    for each in results:
        if each is None:
            return None
        found |= each
    return found


@per_unit
def compiled_sources(unit: Unit) -> set[str]:
    flow = flow_of(unit)
    given = [message.args[0] for message in flow.messages if message.selector == COMPILE]
    constructed = (call for call in flow.calls if call.form == "constructor" and call.args)
    given += [call.args[0] for call in constructed if call.type.name in LIBRARIES]
    return {text for each in given for text in texts(flow, each, {})}


@per_unit
def shaders(unit: Unit) -> list[Shader] | None:
    """All that the file compiles, or None if some of it is known only at run time."""
    sources = compiled_sources(unit)
    found = [shader for each in sources if is_exact(each) and (shader := read_shader(each))]
    return found if len(found) == len(sources) else None


def kernels_of(unit: Unit, pipelines: Iterable[Node]) -> list[tuple[Shader, str]]:
    """The kernels that the pipelines may hold. Empty if the shader cannot be read."""
    flow, known = flow_of(unit), shaders(unit) or []
    names = _union(names_of(flow, each, {}) for each in pipelines) or names_in(flow, flow.nodes, {})
    patterns = [as_pattern(name) for name in sorted(names)]
    found = [(each, k) for each in known for name in patterns for k in each.matching(name)]
    return found or [(each, k) for each in known for k in each.kernels]


def minds_geometry(unit: Unit, pipelines: Iterable[Node]) -> str:
    """Why the pipelines cannot run in groups of another size, or "" if they can."""
    kernels = kernels_of(unit, pipelines)
    for shader, kernel in kernels:
        if shader.reads_geometry(kernel):
            return f"kernel `{kernel}` depends on its threadgroups"
    return "" if kernels else "the shader's source cannot be read from this file"
