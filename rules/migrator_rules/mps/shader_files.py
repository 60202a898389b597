"""Writes an op's own shader header, and trims the shared one that it came from."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from migrator.api import (
    Port,
    Span,
    compose,
    fix,
    is_legacy_header,
    lex,
    remove,
    replace,
    string_value,
)
from migrator.api.metal import Shader, embedded_shaders, headers, read_shader
from migrator_rules.mps.reading.objc import FRAMEWORKS
from migrator_rules.mps.reading.texts import METAL_TYPES

_USING_TORCH = re.compile(r"\busing\s+namespace\s+(::)?(at|c10|torch)\b[\w:]*\s*;")


class Move(NamedTuple):
    source: str
    holder: Span  # the declaration, in the shared header, that holds the raw string
    unneeded: tuple[Span, ...]  # the header's other declarations that need torch
    patterns: tuple[str, ...]  # the kernel names that the source can ask for
    placeholder: str  # stands for the string's name until that is chosen; "" if it keeps its own


def _wanted(shader: Shader, move: Move) -> list[str]:
    """All of them if no name fits, since the shader may not have been understood."""
    found = [shader.matching(pattern) for pattern in move.patterns]
    return [name for each in found for name in each] if any(found) else shader.kernels


def is_shared(header: str, port: Port) -> bool:
    """Whether several sources include the header, or did until they got headers of their own."""
    project = port.project
    if len(project.includers(header)) > 1:
        return True
    holder = headers.holder_name(project.text(header))
    others = filter(headers.is_shader_header, project.code)
    return any(headers.holder_name(project.text(each)) == holder for each in others)


def write_own_header(move: Move, moves: Sequence[Move], port: Port) -> str:
    shared, workspace = move.holder.path, port.workspace
    (string,) = embedded_shaders(port.project.text(shared))
    shader = read_shader(string.source)
    metal = shader.slice(_wanted(shader, move)) if shader else string.source
    path, name = _free_name(move, moves, port)
    source = workspace.read(move.source)
    if move.placeholder:
        declaration = headers.declaration(name, metal, string.delimiter)
        text = _without_torch(move, port).replace(move.placeholder, declaration)
        source = source.replace(move.placeholder, name)
    else:
        ported = workspace.read(shared)
        text = embedded_shaders(ported)[0].replaced(ported, metal)
    text = headers.moved(text, shared, path, port.project)
    workspace.write(path, headers.guarded(text, name))
    workspace.write(move.source, headers.redirect(source, move.source, shared, path))
    return path


def _folder(move: Move, port: Port) -> str:
    """A header outside the project could not include the project's own."""
    shared, chosen = move.holder.path, port.request.shader_dir
    stands_alone = move.placeholder and port.project.closure(shared) == [shared]
    is_possible = chosen and (stands_alone or not headers.is_outside(f"{chosen}/"))
    return chosen if chosen and is_possible else posixpath.dirname(shared)


def _free_name(move: Move, moves: Sequence[Move], port: Port) -> tuple[str, str]:
    """After the op if the source is that op's alone, else after the source."""
    project = port.project
    ops = [op for op in project.ops if any(each.path == move.source for each in op.registrations)]
    stem = posixpath.splitext(posixpath.basename(move.source))[0]
    stem = re.sub(r"(_(kernels?|mps|metal))+$", "", stem) or stem
    if len(ops) == 1 and len({each.source for each in moves} & ops[0].files(["mps"])) == 1:
        stem = ops[0].name.rpartition("::")[2]
    stem = re.sub(r"\W|^(?=\d)", "_", stem, flags=re.ASCII)
    folder = _folder(move, port)
    taken = {
        name for each in project.closure(move.source) for name in lex(project.text(each)).names
    }
    count = 1
    while True:
        name = f"{stem}{f'_{count}' if count > 1 else ''}{headers.SUFFIX}"
        path = posixpath.normpath(posixpath.join(folder, f"{name}.h"))
        is_outside = headers.is_outside(path) and path not in port.workspace.edited
        if name not in taken and (is_outside or not port.workspace.exists(path)):
            return path, name
        count += 1


def _without_torch(move: Move, port: Port) -> str:
    """The shared header with the placeholder for its library, and nothing of torch or Metal."""
    shared = move.holder.path
    source = lex(port.project.text(shared))
    spans = [
        each._replace(start=headers.comment_start(source, each.start)) for each in move.unneeded
    ]
    usings = (Span(shared, *found.span()) for found in _USING_TORCH.finditer(source.text))
    spans += (each for each in usings if not move.holder.covers(each))
    spans += (
        Span(shared, each.start, each.end)
        for each in source.includes
        if is_legacy_header(each.header) or FRAMEWORKS.match(each.header)
    )
    edits = fix(replace(move.holder, move.placeholder), *map(remove, spans))
    return compose([edits], port.project.text).texts[shared]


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
    files = [each for each in port.project.closure(source) if each != header]
    if any(embedded_shaders(port.project.text(each)) for each in files):
        return set(shader.kernels)  # its own Metal code may be compiled together with this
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
