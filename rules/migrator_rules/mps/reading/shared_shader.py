"""A header that holds a shader library for the ops that include it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from migrator.api import Call, Node, Span, Unit, span_of
from migrator.api.metal import embedded_shaders, is_shader_header
from migrator_rules.mps.reading.flow import ValueFlow, flow_of, is_local, per_unit
from migrator_rules.mps.reading.lookups import LIBRARIES, LOOKUPS
from migrator_rules.mps.reading.objc import is_from_apple, is_reference, uncast

_OWN_TO_A_COPY = re.compile(
    r"MTL(Device|Library|Function|ComputePipelineState)|MetalShaderLibrary|const char|mutex|once"
)
_DEFINITIONS = ("VAR_DECL", "FUNCTION_DECL", "FUNCTION_TEMPLATE")


@dataclass(frozen=True)
class SharedShader:
    """All that needs torch in the header is the library and functions that forward to it."""

    library: Node
    holder: Node  # the variable that the raw string initialises: the library, or one before it
    forwarders: tuple[Node, ...]
    lookups: dict[Node, tuple[Call, Node]]  # each of the source's own, with the name it asks for

    @property
    def path(self) -> str:
        return self.library.file

    @property
    def source(self) -> str:
        return embedded_shaders(self.library.tree.texts[self.path])[0].source

    @property
    def declarations(self) -> list[Span]:
        """What a header that only holds the string can do without."""
        others = [node for node in (self.library, *self.forwarders) if node != self.holder]
        return [node.statement or span_of(node) for node in others]


@per_unit
def shared_shaders(unit: Unit) -> list[SharedShader]:
    flow = flow_of(unit)
    libraries = (variable for variable in flow.variables if variable.type.name in LIBRARIES)
    in_headers = (
        library for library in libraries if library.file != unit.path and library.kind == "VAR_DECL"
    )
    return [found for library in in_headers if (found := _read(library, flow, unit))]


def _read(library: Node, flow: ValueFlow, unit: Unit) -> SharedShader | None:
    holder = _holder(library, flow)
    if holder is None or library.function or not _only_included_directly(library.file, unit):
        return None
    calls = [c for c in flow.calls if c.receiver and flow.variable(c.receiver) == library]
    if len(calls) < len(flow.uses(library)):
        return None
    if any(call.qualified not in LOOKUPS or len(call.args) != 1 for call in calls):
        return None
    lookups = {call.node: (call, call.args[0]) for call in calls if _spelled_in(call, unit.path)}
    forwarders = []
    for call in calls:
        function = call.node.function
        if call.node in lookups:
            continue
        if function is None or (position := _forwarded(call, function, flow)) is None:
            return None
        forwarders.append(function)
        lookups.update(
            {caller.node: (caller, caller.args[position]) for caller in flow.callers(function)}
        )
    found = SharedShader(library, holder, tuple(forwarders), lookups)
    is_local = all(_spelled_in(call, unit.path) for call, _ in lookups.values())
    return (
        found
        if is_local and _rest_is_plain(library.file, {library, holder, *forwarders}, flow)
        else None
    )


def _spelled_in(call: Call, path: str) -> bool:
    return call.span is not None and call.span.path == path


def _holder(library: Node, flow: ValueFlow) -> Node | None:
    made = library.initializer.written.call if library.initializer else None
    if made is None or len(made.args) != 1 or not library.statement:
        return None
    holder = flow.variable(made.args[0]) or library
    text = made.args[0] if holder == library else holder.initializer
    strings = embedded_shaders(library.tree.texts[library.file])
    if text is None or len(strings) != 1 or (holder != library and len(flow.uses(holder)) > 1):
        return None
    is_whole = uncast(text).span == Span(library.file, strings[0].start, strings[0].end)
    return holder if is_whole and holder.statement else None


def _only_included_directly(path: str, unit: Unit) -> bool:
    name = path.rpartition("/")[2]
    includers = [
        file
        for file in unit.files
        for line in unit.source(file).includes
        if line.header.rpartition("/")[2] == name
    ]
    return path in unit.files and includers == [unit.path]


def _forwarded(lookup: Call, function: Node, flow: ValueFlow) -> int | None:
    """Which parameter is the name, if all that the function does is to return the lookup."""
    body = function.children[-1].children
    if function.kind != "FUNCTION_DECL" or [statement.kind for statement in body] != [
        "RETURN_STMT"
    ]:
        return None
    name = flow.variable(lookup.args[0])
    if body[0].children[0].bare != lookup.node or name not in function.params:
        return None
    position = function.params.index(name)
    return position if all(len(c.args) > position for c in flow.callers(function)) else None


def private_code(path: str, unit: Unit) -> set[Node] | None:
    """The header's functions and variables, if each source can have a ported copy of its own.

    That needs all its Metal code to be `static`, or `inline` and so free to become `static`.
    """
    if path == unit.path or is_shader_header(path) or not _only_included_directly(path, unit):
        return None
    flow = flow_of(unit)
    pending, private = [root for root in unit.roots if root.file == path], set()
    while pending:
        node = pending.pop()
        if node.kind == "NAMESPACE":
            pending += node.children
        elif node.kind in _DEFINITIONS:
            if node.cursor.linkage.name == "EXTERNAL" and not _can_become_static(node):
                return None
            private.add(node)
    return private if _rest_is_plain(path, private, flow) else None


def _can_become_static(node: Node) -> bool:
    """Whether it is inline, and keeps nothing between calls that the sources need to share."""
    is_inline = node.kind == "FUNCTION_TEMPLATE" or (
        node.span and "inline" in node.text.split()[:2]
    )
    kept = (part for part in node.walk() if part.kind == "VAR_DECL" and not is_local(part))
    is_stateless = all(part.type.is_const or _OWN_TO_A_COPY.search(part.type.name) for part in kept)
    return bool(is_inline) and node.cursor.is_definition() and is_stateless


def _rest_is_plain(path: str, moved: set[Node], flow: ValueFlow) -> bool:
    """Whether the header's other code is the same in every copy: free of torch and Metal."""
    pending = [node for node in flow.nodes if node.parent is None and node.file == path]
    while pending:
        node = pending.pop()
        if node in moved or node.kind == "USING_DIRECTIVE":
            continue
        target = node.declaration if is_reference(node) or node.is_expression else None
        if target and (target.is_legacy or is_from_apple(target) or _has_state(target, moved)):
            return False
        pending += node.children
    return True


def _has_state(declaration: Node, moved: set[Node]) -> bool:
    is_number = declaration.type.is_const and (
        declaration.type.is_integer or declaration.type.is_floating
    )
    return declaration in moved and not is_number
