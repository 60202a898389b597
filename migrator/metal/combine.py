"""Makes one source for some kernels out of shaders that were compiled separately."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache

from migrator.core.errors import CannotPort, MigrateError
from migrator.cpp.lex.source import lex
from migrator.metal.merge import merge
from migrator.metal.outline import Piece, Role
from migrator.metal.shader import Shader, read_shader

_DIRECTIVE_NAME = re.compile(r"#\s*\w+\s+(\w+)")
_SYSTEM_HEADER = re.compile(r"metal_\w+|(simd|MetalPerformancePrimitives)/.*")


def wanted_kernels(shader: Shader, patterns: Collection[str]) -> list[str]:
    """The kernels whose names match. All if none does: the shader may not have been understood."""
    return [name for pattern in patterns for name in shader.matching(pattern)] or shader.kernels


def sliced(text: str, patterns: Collection[str]) -> str:
    """The wanted kernels and what they reach; the whole text if it cannot be taken apart."""
    shader = read_shader(text)
    return shader.slice(wanted_kernels(shader, patterns)) if shader else text


def combine(sources: Mapping[str, str], patterns: Collection[str]) -> str:
    """The kernels of all the sources, given by file name, whose names match one of the patterns."""
    return _combined(tuple(sources.items()), tuple(patterns))


@lru_cache(maxsize=64)
def _combined(sources: tuple[tuple[str, str], ...], patterns: tuple[str, ...]) -> str:
    slices = _slices(dict(sources), patterns)
    for path, text in slices.items():
        _check_self_contained(path, text)
    if len(slices) == 1:
        return next(iter(slices.values()))
    # Slices of a header that the files share may differ too much to be seen as the same.
    with suppress(CannotPort, MigrateError):
        whole = {path: text for path, text in sources if path in slices}
        return sliced(merge(_with_distinct_names(whole)), patterns)
    try:
        return merge(_with_distinct_names(slices))
    except MigrateError as error:
        raise CannotPort(str(error)) from None


def _slices(sources: Mapping[str, str], patterns: Collection[str]) -> dict[str, str]:
    if len(sources) == 1:
        return {path: sliced(text, patterns) for path, text in sources.items()}
    found: dict[str, str] = {}
    for path, text in sorted(sources.items()):
        if shader := read_shader(text):
            kernels = [name for pattern in patterns or [".*"] for name in shader.matching(pattern)]
            found |= {path: shader.slice(kernels)} if kernels else {}
        elif any(re.search(pattern, text) for pattern in patterns or [""]):
            found[path] = text
    if not found:
        raise CannotPort("no .metal file in the project defines the kernels that the code names")
    return found


def _check_self_contained(path: str, text: str) -> None:
    for line in lex(text).includes:
        if not _SYSTEM_HEADER.fullmatch(line.header):
            raise CannotPort(f"{path} includes {line.header}, which is not in the project")
    pieces = [piece for piece in _pieces(text) if piece.role is Role.CODE]
    providers = Counter(name for piece in pieces for name in piece.defines)
    for piece in pieces:
        is_prototype = piece.words[-2:] == (")", ";") and not {"=", "{", "#"} & set(piece.words)
        is_plain = not piece.kernels and "template" not in piece.words and piece.words[1] != "("
        for name in piece.defines if is_prototype and is_plain else ():
            if providers[name] == 1 and piece.words[0] != "constant":
                raise CannotPort(f"{path} calls `{name}`, which another file defines")


def _pieces(text: str) -> tuple[Piece, ...]:
    shader = read_shader(text)
    return shader.pieces if shader else ()


def _with_distinct_names(slices: Mapping[str, str]) -> dict[str, str]:
    """Rename what one file defines and another gives a different meaning."""
    texts = dict(slices)
    for number, path in reversed(list(enumerate(texts, 1))):
        while names := _clashes(path, texts):
            texts[path] = _renamed(texts[path], names, f"_{number}")
    return texts


def _clashes(path: str, texts: Mapping[str, str]) -> set[str]:
    """The names that the file defines, and that mean something else in another."""
    own, found = _definitions(texts[path]), set()
    for other in (text for other_path, text in texts.items() if other_path != path):
        theirs = _definitions(other)
        unclaimed = lex(other).names - theirs.keys()
        for name, words in own.items():
            is_macro = any(definition[0] == "#" for definition in words)
            if theirs.get(name, words) != words or (is_macro and name in unclaimed):
                found.add(name)
    return found


def _definitions(text: str) -> dict[str, list[tuple[str, ...]]]:
    """Map each name that the host never asks for to the tokens of its definitions."""
    pieces = _pieces(text)
    kernels = {name for piece in pieces for name in piece.kernels}
    found: dict[str, list[tuple[str, ...]]] = {}
    for piece in (piece for piece in pieces if piece.role is Role.CODE):
        is_macro_call = len(piece.words) > 1 and piece.words[1] == "("  # its names may be pasted
        for name in sorted(piece.defines - kernels) if not is_macro_call else ():
            found.setdefault(name, []).append(piece.words)
    return found


def _renamed(text: str, names: set[str], suffix: str) -> str:
    source = lex(text)
    ends = {t.end: t.text for run in source.runs for t in run.tokens if t.text in names}
    heads = (_DIRECTIVE_NAME.match(text, line.start) for line in source.directives)
    ends |= {head.end(): head[1] for head in heads if head and head[1] in names}
    if pasted := names - set(ends.values()):
        raise CannotPort(f"two .metal files define `{min(pasted)}` differently")
    for end in sorted(ends, reverse=True):
        text = text[:end] + suffix + text[end:]
    return text
