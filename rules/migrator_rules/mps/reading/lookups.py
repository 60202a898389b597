"""The kernel names that a source asks its libraries for, and which a pipeline can hold."""

from __future__ import annotations

from collections.abc import Iterable

from migrator.api import Node
from migrator_rules.mps.reading.flow import ValueFlow, returned
from migrator_rules.mps.reading.objc import TORCH, Message, is_nil, uncast
from migrator_rules.mps.reading.texts import (
    MAX_DEPTH,
    Arguments,
    entering,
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
FIND_SPECIALIZED = "newFunctionWithName:constantValues:error:"
MAKE_PIPELINE = "newComputePipelineStateWithFunction:error:"


def name_looked_up(node: Node) -> Node | None:
    """The name, if the node asks a library for a kernel."""
    if node.call and node.call.qualified in LOOKUPS:
        return node.call.args[0]
    message = Message.of(node)
    return message.args[0] if message and message.selector in (FIND, FIND_SPECIALIZED) else None


def names_in(flow: ValueFlow, nodes: Iterable[Node], given: Arguments) -> set[str]:
    names = filter(None, map(name_looked_up, nodes))
    return {text for name in names for text in texts(flow, name, given)}


def names_of(
    flow: ValueFlow, node: Node | None, given: Arguments, depth: int = 0
) -> set[str] | None:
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
        traced = union(names_of(flow, value, inner, depth + 1) for value in returned(function))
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
    return union(names_of(flow, source, given, depth + 1) for source in sources)


def union(results: Iterable[set[str] | None]) -> set[str] | None:
    found: set[str] = set()
    for result in results:
        if result is None:
            return None
        found |= result
    return found
