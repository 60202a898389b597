"""Writes an op's own shader header, and trims the shared one that it came from."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from migrator.api import Edit, Port, Span, fix, lex, remove, replace, string_value
from migrator.compose.composer import compose
from migrator.compose.includes import relative_include
from migrator.discover.includes import is_legacy_header
from migrator.shaders import headers
from migrator.shaders.literal import embedded_shaders
from migrator.shaders.shader import Shader, read_shader
from migrator_rules.mps.reading.objc import FRAMEWORKS
from migrator_rules.mps.reading.texts import METAL_TYPES

_USING_TORCH = re.compile(r"\busing\s+namespace\s+(::)?(at|c10|torch)\b[\w:]*\s*;")


class Move(NamedTuple):
    source: str
    holder: Span  # the declaration, in the shared header, that holds the raw string
    unneeded: tuple[Span, ...]  # the header's other declarations that need torch
    patterns: tuple[str, ...]  # the kernel names that the source can ask for
    placeholder: str  # stands for the string's name in the source until that is chosen


def _wanted(shader: Shader, move: Move) -> list[str]:
    """All of them if no name fits, since the shader may not have been understood."""
    found = [shader.matching(pattern) for pattern in move.patterns]
    return [name for each in found for name in each] if any(found) else shader.kernels


def write_own_header(move: Move, moves: Sequence[Move], port: Port) -> str:
    shared, workspace = move.holder.path, port.workspace
    text = port.project.text(shared)
    path, name = _free_name(move, moves, port)
    (string,) = embedded_shaders(text)
    shader = read_shader(string.source)
    metal = shader.slice(_wanted(shader, move)) if shader else string.source
    edits = [replace(move.holder, move.placeholder), *_adapt(move, path, port)]
    skeleton = compose([fix(*edits)], lambda _: text).texts[shared]
    declaration = headers.declaration(name, metal, string.delimiter)
    workspace.write(path, headers.guarded(skeleton, name).replace(move.placeholder, declaration))
    source = workspace.read(move.source).replace(move.placeholder, name)
    workspace.write(move.source, headers.redirect(source, move.source, shared, path))
    return path


def _free_name(move: Move, moves: Sequence[Move], port: Port) -> tuple[str, str]:
    """After the op if the source is that op's alone, else after the source."""
    project, shared = port.project, move.holder.path
    ops = [op for op in project.ops if any(each.path == move.source for each in op.registrations)]
    stem = posixpath.splitext(posixpath.basename(move.source))[0]
    stem = re.sub(r"(_(kernels?|mps|metal))+$", "", stem) or stem
    if len(ops) == 1 and len({each.source for each in moves} & ops[0].files(["mps"])) == 1:
        stem = ops[0].name.rpartition("::")[2]
    stem = re.sub(r"\W|^(?=\d)", "_", stem, flags=re.ASCII)
    folder = port.request.shader_dir or posixpath.dirname(shared)
    taken = {
        name for each in project.closure(move.source) for name in lex(project.text(each)).names
    }
    count = 1
    while True:
        name = f"{stem}{f'_{count}' if count > 1 else ''}{headers.SUFFIX}"
        path = posixpath.normpath(posixpath.join(folder, f"{name}.h"))
        is_outside = path.startswith(("../", "/")) and path not in port.workspace.edited
        if name not in taken and (is_outside or not port.workspace.exists(path)):
            return path, name
        count += 1


def _adapt(move: Move, path: str, port: Port) -> Iterator[Edit]:
    """Takes torch and Metal out of the header's copy, and lets it find the project's headers."""
    shared = move.holder.path
    source = lex(port.project.text(shared))
    for span in move.unneeded:
        yield remove(span._replace(start=headers.comment_start(source, span.start)))
    for found in _USING_TORCH.finditer(source.text):
        if not move.holder.start <= found.start() < move.holder.end:
            yield remove(Span(shared, *found.span()))
    for each in source.includes:
        span, is_quoted = Span(shared, each.start, each.end), each.run.kind(0) == "string"
        own = port.project.includes.resolve(port.workspace, shared, each.header, is_quoted)
        if own and is_quoted:
            yield replace(span, f'#include "{relative_include(path, own)}"')
        elif is_legacy_header(each.header) or FRAMEWORKS.match(each.header):
            yield remove(span)


def trim_shared_header(path: str, moves: Sequence[Move], port: Port) -> None:
    text = port.project.text(path)
    (string,) = embedded_shaders(text)
    if shader := read_shader(string.source):
        gone = {name for move in moves for name in _wanted(shader, move)}
        staying = set(port.project.includers(path)) - {move.source for move in moves}
        for source in staying:
            gone -= _may_name(source, path, shader, port)
        if not staying:
            gone |= _moved_earlier(shader, port)
        text = string.replaced(text, shader.without(gone))
    port.workspace.write(path, text)


def _may_name(source: str, header: str, shader: Shader, port: Port) -> set[str]:
    """The kernels whose names an unported source could put together from its string literals."""
    files = (each for each in port.project.closure(source) if each != header)
    tokens = (t for each in files for run in lex(port.project.text(each)).runs for t in run.tokens)
    literals = [
        re.split(r"%\w*[@sd]|\{\w*\}", string_value(t.text)) for t in tokens if t.kind == "string"
    ]
    starts = tuple(parts[0] for parts in literals if parts[0])
    ends = tuple(
        parts[-1] for parts in literals if re.fullmatch(rf"_(?!(?:{METAL_TYPES})$)\w+", parts[-1])
    )
    named = {kernel for kernel in shader.kernels if kernel.startswith(starts)}
    return named | {k for k in shader.kernels if k.endswith(ends)} if named else set(shader.kernels)


def _moved_earlier(shader: Shader, port: Port) -> set[str]:
    """Kernels that have a header of their own, and stayed only for an op that has now left."""
    own = (each for each in port.project.code if headers.is_shader_header(each))
    strings = (found for each in own for found in embedded_shaders(port.project.text(each)))
    others = [other for each in strings if (other := read_shader(each.source))]
    return {
        kernel
        for other in others
        for kernel in set(other.kernels) & set(shader.kernels)
        if [p.words for p in other.reached(kernel)] == [p.words for p in shader.reached(kernel)]
    }
