"""Decides which kernels a shared shader must keep for the sources that still use it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from migrator.api import Project, lex, string_value
from migrator.api.metal import Shader, embedded_shaders, headers, read_shader, wanted_kernels
from migrator_rules.mps.moves import Move
from migrator_rules.mps.reading.texts import METAL_TYPES


def without_moved_kernels(header: str, moves: Sequence[Move], project: Project) -> str:
    """The header's shader, less the kernels that only the moved sources can name."""
    shader = read_shader(moves[0].literal)
    if shader is None:
        return moves[0].literal
    gone = {name for move in moves for name in wanted_kernels(shader, move.patterns)}
    staying = set(project.includers(header)) - {move.source for move in moves}
    for source in staying:
        gone -= _may_name(source, header, shader, project)
    return shader.without(gone if staying else gone | _moved_earlier(shader, project))


def _may_name(source: str, header: str, shader: Shader, project: Project) -> set[str]:
    """The kernels whose names an unported source could put together from string literals."""
    files = project.closure(source)
    if any(embedded_shaders(project.text(path)) for path in files if path != header):
        return set(shader.kernels)  # its own Metal code may be compiled together with this
    own = _named_in([path for path in files if path != header], shader, project)
    return own | _named_in([header], shader, project) if own else set(shader.kernels)


def _named_in(files: list[str], shader: Shader, project: Project) -> set[str]:
    tokens = (t for path in files for run in lex(project.text(path)).runs for t in run.tokens)
    literals = [
        re.split(r"%\w*[@sd]|\{\w*\}", string_value(token.text))
        for token in tokens
        if token.kind == "string" and "\n" not in token.text
    ]
    starts = tuple(parts[0] for parts in literals if parts[0])
    ends = tuple(
        parts[-1] for parts in literals if re.fullmatch(rf"_(?!(?:{METAL_TYPES})$)\w+", parts[-1])
    )
    named = {kernel for kernel in shader.kernels if kernel.startswith(starts)}
    return named | {k for k in shader.kernels if k.endswith(ends)} if named else named


def _moved_earlier(shader: Shader, project: Project) -> set[str]:
    """Kernels that have a header of their own, and stayed only for an op that has now left."""
    paths = filter(headers.is_shader_header, project.code)
    strings = (string for path in paths for string in embedded_shaders(project.text(path)))
    others = [other for string in strings if (other := read_shader(string.source))]
    return {
        kernel
        for other in others
        for kernel in set(other.kernels) & set(shader.kernels)
        if [p.words for p in other.reached(kernel)] == [p.words for p in shader.reached(kernel)]
    }
