"""Blocks Metal and Objective-C that the MPS shim has no form for, and says what to do instead.

The shim compiles source text, binds tensors and bytes, and dispatches threads. It has no MPSGraph,
no textures, no indirect dispatch, and no view of the device or of its command buffer.

Before:

    MPSGraph* graph = [MPSGraph new];

After: blocked. Express the graph with ATen ops or as a Metal kernel.
"""

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Name,
    Node,
    Span,
    Unit,
    bare_code,
    manual,
    on_call,
    on_name,
    on_node,
    on_text,
    on_unit,
)
from migrator_rules.mps.reading.flow import flow_of, user_of
from migrator_rules.mps.reading.objc import is_empty_class, is_from_apple
from migrator_rules.mps.reading.triggers import is_answered, messages_of

_GRAPH = (
    "MPSGraph and the Metal Performance Shaders classes have no stable form",
    "Express the graph with ATen ops or as a Metal kernel, or leave this op behind with --split.",
)
_METALLIB = (
    "the MPS shim cannot load a precompiled .metallib",
    "Embed the Metal source as a string and compile it with newLibraryWithSource.",
)
_BY_HAND = "Rewrite it in plain C++ or with ATen ops, then run migrate again."
_SELECTORS = (
    (
        r"newTextureWith.*|setTexture:.*|newSamplerState.*|setSamplerState:.*",
        ("the MPS shim has no textures or samplers", "Read the data from a buffer."),
    ),
    (
        r"dispatchThreadgroupsWithIndirectBuffer:.*",
        ("the MPS shim has no indirect dispatch", "Dispatch the largest grid, and return early."),
    ),
    (
        r"addCompletedHandler:|GPU(Start|End)Time|encode(Signal|WaitFor)Event:.*",
        ("the MPS shim does not show its command buffer", "Wait for the stream in its place."),
    ),
    (
        r"name|supportsFamily:|architecture|recommendedMaxWorkingSetSize|maxBufferLength",
        ("the MPS shim tells nothing about the device", "Pass the answer in from Python."),
    ),
)
_BECOMES_A_CLASS = re.compile("MTL(Buffer|ComputeCommandEncoder|FunctionConstant)|NS(String|URL)")
_METAL_CODE = re.compile(r"\[\w+\s+\w+[:\]]|\bmtl_\w+|@autoreleasepool|\bgetPipelineStateForFunc")
_GRAPH_CLASS = re.compile(r"MPS(Graph|Matrix|NDArray|Kernel|Image|Cached|UnaryCached|BinaryCached)")


@on_text()
def graphs(unit: Unit) -> Iterator[Finding]:
    """One finding for each file: a graph takes dozens of lines, and all have the same cure."""
    for path in unit.files if unit.language == "objective-c++" else ():
        for token in unit.source(path).code.tokens:
            if _GRAPH_CLASS.match(token.text) and (path, token.end) not in unit.coverage.own:
                yield manual(Span(path, token.start, token.end), *_GRAPH)
                break


@on_text()
def unparsed(unit: Unit) -> Iterator[Finding]:
    for span in (*unit.coverage.inactive, *unit.coverage.broken):
        found = _METAL_CODE.search(bare_code(unit.text(span)))
        if found and unit.language == "objective-c++" and not _is_disabled(span, unit):
            place = Span(span.path, span.start + found.start(), span.start + found.end())
            why = "this Metal code stands in a branch that could not be parsed"
            yield manual(place, why, "Pass the -D flags that enable it after `--`, or remove it.")


def _is_disabled(span: Span, unit: Unit) -> bool:
    return re.match(r"\s*#\s*if\s+0\b", unit.text(span)) is not None


@on_name("native::mps::PrecompiledMetalShaderLibrary")
def precompiled(name: Name, unit: Unit) -> Iterator[Finding]:
    yield manual(name, *_METALLIB)


@on_unit()
def other_messages(unit: Unit) -> Iterator[Finding]:
    for message in messages_of(unit):
        if not (_GRAPH_CLASS.match(message.to) or is_answered(message, unit)):
            name = f"`{message.selector}`" if message.selector else "here"
            generic = f"the Objective-C message {name} has no stable form", _BY_HAND
            known = (why for pattern, why in _SELECTORS if re.fullmatch(pattern, message.selector))
            yield manual(message.node, *next(known, generic))


@on_call("malloc", "std::malloc", "realloc", "std::realloc", "calloc", "std::calloc")
def raw_memory(call: Call, unit: Unit) -> Iterator[Finding]:
    cast = user_of(call.node)[1] if unit.language == "objective-c++" else None
    record = cast.type.pointee if cast else None
    if record is None:
        return
    fields = (node for node in flow_of(unit).variables if node.kind == "FIELD_DECL")
    own = [f.type.name for f in fields if f.parent and f.parent.type.name == record.name]
    if any(map(_BECOMES_A_CLASS.search, [record.name, *own])):
        why = "this memory holds a Metal buffer or a string, which now needs its constructor"
        yield manual(call, why, "Allocate it with `new`.")


@on_call(fallback=True)
def any_other_function(call: Call, unit: Unit) -> Iterator[Finding]:
    is_apples = unit.language == "objective-c++" and is_from_apple(call.callee)
    if is_apples and call.form == "function" and call.name != "MTLSizeMake":
        yield manual(call, f"`{call.name}` has no stable form here", _BY_HAND)


@on_node("OBJC_INTERFACE_DECL", "OBJC_IMPLEMENTATION_DECL", "OBJC_AT_THROW_STMT")
def own_objective_c(node: Node, unit: Unit) -> Iterator[Finding]:
    if node.kind == "OBJC_AT_THROW_STMT":
        why = "the ported code has no handlers for Objective-C exceptions"
        yield manual(node.anchor or node, why, "Throw a C++ exception.")
    elif not is_empty_class(node):
        yield manual(node.anchor or node, "an Objective-C class is not ported", _BY_HAND)
