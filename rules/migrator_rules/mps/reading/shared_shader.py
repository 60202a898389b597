"""A header that holds a shader library for the ops that include it."""

from __future__ import annotations

from dataclasses import dataclass

from migrator.api import Call, Node, Span, Unit, span_of
from migrator.api.metal import embedded_shaders, is_shader_header
from migrator_rules.mps.reading.flow import Flow, flow_of, per_unit
from migrator_rules.mps.reading.kernels import LIBRARIES, LOOKUPS, compiled_sources
from migrator_rules.mps.reading.objc import is_from_apple, is_reference, uncast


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
    def declarations(self) -> list[Span]:
        """What a header that only holds the string can do without."""
        others = [each for each in (self.library, *self.forwarders) if each != self.holder]
        return [each.statement or span_of(each) for each in others]


@per_unit
def shared_shaders(unit: Unit) -> list[SharedShader]:
    flow = flow_of(unit)
    libraries = (each for each in flow.variables if each.type.name in LIBRARIES)
    in_headers = (each for each in libraries if each.file != unit.path and each.kind == "VAR_DECL")
    return [found for each in in_headers if (found := _read(each, flow, unit))]


def _read(library: Node, flow: Flow, unit: Unit) -> SharedShader | None:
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
        lookups.update({each.node: (each, each.args[position]) for each in flow.callers(function)})
    found = SharedShader(library, holder, tuple(forwarders), lookups)
    is_local = all(_spelled_in(call, unit.path) for call, _ in lookups.values())
    return (
        found
        if is_local and _rest_is_plain(library.file, {library, holder, *forwarders}, flow)
        else None
    )


def _spelled_in(call: Call, path: str) -> bool:
    return call.span is not None and call.span.path == path


def _holder(library: Node, flow: Flow) -> Node | None:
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
        for each in unit.source(file).includes
        if each.header.rpartition("/")[2] == name
    ]
    return path in unit.files and includers == [unit.path]


def _forwarded(lookup: Call, function: Node, flow: Flow) -> int | None:
    """Which parameter is the name, if all that the function does is to return the lookup."""
    body = function.children[-1].children
    if function.kind != "FUNCTION_DECL" or [each.kind for each in body] != ["RETURN_STMT"]:
        return None
    name = flow.variable(lookup.args[0])
    if body[0].children[0].bare != lookup.node or name not in function.params:
        return None
    position = function.params.index(name)
    return position if all(len(c.args) > position for c in flow.callers(function)) else None


@per_unit
def copyable_headers(unit: Unit) -> list[Span]:
    """The shader strings of other headers, where each source can have a ported copy of its own.

    Such a header builds its library by hand. All its Metal code must be private to a source.
    """
    flow, found = flow_of(unit), []
    handled = {unit.path, *(each.path for each in shared_shaders(unit))}
    for path in (each for each in unit.files if each not in handled):
        strings = embedded_shaders(unit.source(path).text)
        if len(strings) != 1 or is_shader_header(path) or not _only_included_directly(path, unit):
            continue
        (string,) = strings
        is_whole = {each for each in compiled_sources(unit) if string.source in each} == {
            string.source
        }
        declared = (node for node in flow.nodes if node.kind in ("VAR_DECL", "FUNCTION_DECL"))
        private = {n for n in declared if n.file == path and n.cursor.linkage.name == "INTERNAL"}
        span = Span(path, string.start, string.end)
        is_private = any(each.span and each.span.covers(span) for each in private)
        if is_whole and is_private and _rest_is_plain(path, private, flow):
            found.append(span)
    return found


def _rest_is_plain(path: str, moved: set[Node], flow: Flow) -> bool:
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
