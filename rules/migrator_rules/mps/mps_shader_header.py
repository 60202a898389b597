"""Moves an op's kernels out of a shared shader library, into `<op>_metal_shader.h`.

The new header is the old one with a plain string in place of the library. The string holds the
kernels that the op can name and just what they reach, comments intact. The shared header keeps
what other ops may still use. A shared header that builds its library by hand is ported into each
copy. `--shader-dir` chooses the new header's folder.

Before:

    #include "kernels.h"  // static MetalShaderLibrary lib(R"(...)");
    auto pipeline = lib.getPipelineStateForFunc("scale_float");

After:

    #include "scale_metal_shader.h"
    auto pipeline = stable_compat::mps_kernel<scale_metal_shader>("scale_float");
"""

from collections import defaultdict
from collections.abc import Iterator

from migrator.api import (
    Detached,
    Finding,
    Node,
    Port,
    Span,
    Unit,
    fix,
    note,
    on_project,
    on_unit,
    replace,
    span_of,
)
from migrator_rules.mps import shader_files
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.kernels import names_in
from migrator_rules.mps.reading.objc import is_metal
from migrator_rules.mps.reading.shared_shader import SharedShader, copyable_headers, shared_shaders
from migrator_rules.mps.reading.statements import after_effects
from migrator_rules.mps.reading.texts import as_pattern, texts
from migrator_rules.mps.shader_files import Move


@on_unit()
def lookups(unit: Unit) -> Iterator[Finding]:
    for number, shader in enumerate(shared_shaders(unit) if is_metal(unit) else ()):
        move = _plan(shader, f"migrate_shader_placeholder_{number}", unit)
        facts = [move, Detached(shader.path)]
        for call, name in shader.lookups.values():
            source = _qualifier(shader.holder, call.node) + move.placeholder
            text = f"stable_compat::mps_kernel<{source}>({name})"
            for other in (each for each in call.args if each != name):
                text = after_effects(other, text)
            yield fix(replace(call, text), facts=facts)
        if not shader.lookups:
            yield fix(at=Span(unit.path, 0, 0), facts=facts)


@on_unit()
def hand_made_libraries(unit: Unit) -> Iterator[Finding]:
    """The other rules port these headers where they stand; `move_kernels` then copies them."""
    for string in copyable_headers(unit) if is_metal(unit) else ():
        flow = flow_of(unit)
        patterns = tuple(sorted(map(as_pattern, names_in(flow, flow.nodes, {}))))
        yield fix(at=string, facts=[Move(unit.path, string, (), patterns, "")])


def _plan(shader: SharedShader, placeholder: str, unit: Unit) -> Move:
    flow = flow_of(unit)
    names = {text for _, name in shader.lookups.values() for text in texts(flow, name, {})}
    holder = shader.holder.statement or span_of(shader.holder)
    patterns = tuple(sorted(map(as_pattern, names)))
    return Move(unit.path, holder, tuple(shader.declarations), patterns, placeholder)


def _qualifier(variable: Node, use: Node) -> str:
    """The namespaces that the use must spell to reach the variable."""
    wanted = variable.qualified.split("::")[:-1]
    around = use.function.qualified.split("::")[:-1] if use.function else []
    while wanted and wanted[:1] == around[:1]:
        wanted, around = wanted[1:], around[1:]
    return "".join(f"{each}::" for each in wanted)


@on_project(order=30)
def move_kernels(port: Port) -> Iterator[Finding]:
    by_header: dict[str, list[Move]] = defaultdict(list)
    for move in _joined(port.facts(Move)):
        by_header[move.holder.path].append(move)
    for header, moves in sorted(by_header.items()):
        if not any(move.placeholder for move in moves) and not shader_files.is_shared(header, port):
            continue
        for move in moves:
            path = shader_files.write_own_header(move, moves, port)
            yield note(move.holder, f"the kernels of {move.source} moved to {path}")
        shader_files.trim_shared_header(header, moves, port)
        yield fix(at=moves[0].holder)


def _joined(moves: list[Move]) -> list[Move]:
    """One for each source and header: each arm of an `#if` may name other kernels."""
    found: dict[tuple[str, Span], Move] = {}
    for move in moves:
        known = found.setdefault((move.source, move.holder), move)
        patterns = tuple(sorted({*known.patterns, *move.patterns}))
        found[move.source, move.holder] = known._replace(patterns=patterns)
    return list(found.values())
