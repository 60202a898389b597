"""Moves an op's kernels into a header of their own, `<op>_metal_shader.h`.

The header's string holds the kernels that the op can name and just what they reach, comments
intact. They may come from a shared shader library, a `.metal` file that was read at run time, the
sources of a `.metallib`, or a string that was put together from parts. A shared header keeps what
other ops may still use, and goes with its last kernel. One that builds its library by hand is
ported into each copy. `--shader-dir` chooses the new header's folder.

Before:

    #include "kernels.h"  // static MetalShaderLibrary lib(R"(...)");
    return lib.getPipelineStateForFunc("fill");

After:

    #include "fill_metal_shader.h"
    return stable_compat::mps_kernel_in(fill_metal_shader, "fill");
"""

import posixpath
import re
from collections.abc import Iterator

from migrator.api import (
    Detached,
    Fact,
    Finding,
    Node,
    Phase,
    Port,
    Rewrite,
    Span,
    Unit,
    change,
    fix,
    on_project,
    on_unit,
    remove,
    replace,
    rewrites_between,
    span_of,
    string_value,
)
from migrator_rules.mps.moves import LeftHeader, Move, UnknownShader
from migrator_rules.mps.reading.dead_code import dead_code, is_mentioned, lasting_effects
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.lookups import FIND_SPECIALIZED
from migrator_rules.mps.reading.objc import Message, is_metal
from migrator_rules.mps.reading.shared_shader import SharedShader, private_code, shared_shaders
from migrator_rules.mps.reading.sources import (
    Origin,
    header_name,
    name_of,
    origins_of,
    wanted_patterns,
)
from migrator_rules.mps.reading.statements import after_effects, following
from migrator_rules.mps.reading.steps import SIZES_MEMORY
from migrator_rules.mps.reading.texts import as_pattern, texts
from migrator_rules.mps.shader_files import ShaderFiles

_SPECIALIZABLE = re.compile(r"function_constant|threadgroup\s*\(")
_EMBEDDED = "the shader is now built into the library, so its .metal file is no longer read"


@on_unit()
def shared_libraries(unit: Unit) -> Iterator[Finding | Fact]:
    """The lookups name the op's own string, and the header's library is not ported."""
    if not is_metal(unit):
        return
    flow = flow_of(unit)
    for number, shader in enumerate(shared_shaders(unit), 1):
        name = header_name(unit, unit.path, number)
        holder = shader.holder.statement or span_of(shader.holder)
        names = {text for _, asked in shader.lookups.values() for text in texts(flow, asked, {})}
        patterns = tuple(sorted(map(as_pattern, names)))
        wrappers = tuple(shader.declarations)
        yield Fact(
            Move(unit.path, holder, patterns, name, shader.source, (), True, wrappers), holder
        )
        yield Fact(Detached(shader.path), holder)
        yield from _lookups(shader, name, unit)


def _lookups(shader: SharedShader, variable: str, unit: Unit) -> Iterator[Finding]:
    """Only a shader that may be specialized needs the helper that remembers its source."""
    is_set = any(m.selector in (SIZES_MEMORY, FIND_SPECIALIZED) for m in flow_of(unit).messages)
    is_plain = not is_set and not _SPECIALIZABLE.search(shader.source)
    for call, name in shader.lookups.values():
        source = _qualifier(shader.holder, call.node) + variable
        text = f"stable_compat::mps_shader_kernel<{source}>({name})"
        text = f"stable_compat::mps_kernel_in({source}, {name})" if is_plain else text
        for other in (arg for arg in call.args if arg != name):
            text = after_effects(other, text)
        yield fix(replace(call, text))


def _qualifier(variable: Node, use: Node) -> str:
    """The namespaces that the use must spell to reach the variable."""
    wanted = variable.qualified.split("::")[:-1]
    enclosing = use.function.qualified.split("::")[:-1] if use.function else []
    while wanted and wanted[:1] == enclosing[:1]:
        wanted, enclosing = wanted[1:], enclosing[1:]
    return "".join(f"{namespace}::" for namespace in wanted)


@on_unit()
def other_libraries(unit: Unit) -> Iterator[Finding | Fact]:
    if not is_metal(unit):
        return
    handled = {shader.path for shader in shared_shaders(unit)}
    origins = [origin for origin in origins_of(unit) if origin.node.file not in handled]
    moves = [move for origin in origins for move in _moves(origin, unit)]
    yield from (Fact(move, move.place) for move in moves)
    for path in sorted({move.place.path for move in moves if move.is_copyable}):
        yield from _made_static(path, unit)
        if len({(move.literal, move.parts) for move in moves if move.place.path == path}) == 1:
            yield Fact(Detached(path, is_copied=True), Span(path, 0, 0))
    for origin in origins:
        if origin.parts and not origin.is_precompiled:
            yield from _named(origin, unit)
        elif not origin.parts and not origin.literals:
            yield Fact(UnknownShader(unit.path), Span(unit.path, 0, 0))
    yield from _leftovers([origin for origin in origins if origin.parts], unit)


def _moves(origin: Origin, unit: Unit) -> Iterator[Move]:
    patterns = wanted_patterns(unit)
    for span in origin.literals:
        is_copyable = private_code(span.path, unit) is not None
        yield Move(unit.path, span, patterns, "", string_value(unit.text(span)), (), is_copyable)
    if origin.parts:
        place, parts = span_of(origin.node), tuple(origin.parts.items())
        is_copyable = private_code(place.path, unit) is not None
        yield Move(unit.path, place, patterns, name_of(origin, unit), "", parts, is_copyable)


def _made_static(header: str, unit: Unit) -> Iterator[Finding]:
    """The copies of a header differ in their shaders, so the linker must not merge their code."""
    for node in private_code(header, unit) or ():
        if node.cursor.linkage.name == "EXTERNAL":
            run, first = unit.source(header).locate(span_of(node).start)
            if run.text(first) == "template":
                first = next(at for at in range(first, len(run)) if run.text(at) == ">") + 1
            start = run.tokens[first].start
            yield fix(replace(Span(header, start, start), "static "))


def _named(origin: Origin, unit: Unit) -> Iterator[Finding]:
    kept = lasting_effects(origin.node, flow_of(unit))
    yield fix(replace(origin.node, following(kept, name_of(origin, unit))), preference=1)
    if any(origin.parts):
        yield change(origin.node, _EMBEDDED)


def _leftovers(origins: list[Origin], unit: Unit) -> Iterator[Finding | Fact]:
    """Removes the code that built or found the shaders, and the includes that only it needed."""
    dropped: list[Node] = []
    for origin in origins:
        message = Message.of(origin.node) if origin.is_precompiled else None
        dropped += message.args[:1] if message else [] if origin.is_precompiled else [origin.node]
    dead = dead_code(dropped, unit)
    yield from (fix(remove(span), preference=1) for span in dead)
    gone = dead + [node.span for node in dropped if node.span]
    for line in unit.source(unit.path).includes if dropped else ():
        name = posixpath.basename(line.header)
        header = next((path for path in unit.files if posixpath.basename(path) == name), None)
        if header and _only_served(header, gone, unit):
            include = Span(unit.path, line.start, line.end)
            yield fix(remove(include))
            yield Fact(LeftHeader(unit.path, header), include)


def _only_served(header: str, gone: list[Span], unit: Unit) -> bool:
    """Whether the header has nothing but strings and macros, and only the gone code names them."""
    source = unit.source(header)
    nodes = [node for node in flow_of(unit).nodes if node.file == header]
    declared = [node for node in nodes if not node.is_expression and node.kind != "NAMESPACE"]
    if any("/" in line.header or "." in line.header for line in source.includes):
        return False
    if any(node.kind != "VAR_DECL" for node in declared):
        return False
    names = [*(node.name for node in declared), *(line.macro for line in source.macros)]
    others = [path for path in unit.files if path != header]
    spelled = [name for name in names if is_mentioned(name, [], others, unit)]
    return bool(spelled) and not any(is_mentioned(name, gone, others, unit) for name in spelled)


@on_project(Phase.SHADERS)
def write_headers(port: Port) -> Iterator[Finding | Rewrite]:
    files = ShaderFiles(port)
    yield from files.write()
    yield from rewrites_between(port.workspace, files.draft)
