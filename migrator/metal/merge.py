"""Joins slices of a shader into one source that has each helper once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from difflib import SequenceMatcher

from migrator.core.errors import CannotPort, MigrateError
from migrator.metal.outline import Piece, Role
from migrator.metal.shader import Shader, widest_gap

_Keyed = list[tuple[Hashable, Piece]]


def merge(sources: Mapping[str, str]) -> str:
    """Merges the sources, given by file name, or refuses if that would change any kernel."""
    shaders = {path: _read(path, text) for path, text in sources.items()}
    merged: _Keyed = []
    for shader in shaders.values():
        merged = _interleave(merged, _keyed(shader))
    gaps = [
        widest_gap(["\n", piece.gap]) if index else piece.gap
        for index, (_, piece) in enumerate(merged)
    ]
    text = "".join(gap + piece.text for gap, (_, piece) in zip(gaps, merged, strict=True)) + "\n\n"
    whole = _read("the merged shader", text)
    for path, shader in shaders.items():
        _check_unchanged(path, shader, whole)
    return text


def _read(path: str, text: str) -> Shader:
    try:
        return Shader(text)
    except CannotPort as reason:
        raise MigrateError(f"cannot take {path} apart, as {reason}; merge it by hand") from None


def _keyed(shader: Shader) -> _Keyed:
    """Each piece under a key that is equal for the same code in the same place of another slice."""
    keyed: _Keyed = []
    branches: dict[int, Hashable] = {}
    seen: Counter[Hashable] = Counter()
    for index, piece in enumerate(shader.pieces):
        if piece.role is Role.OPEN:
            branches[index] = (piece.words, _first_inside(shader, index))
        elif piece.role is Role.MIDDLE:
            branches[piece.within[-1]] = (branches[piece.within[-1]], piece.words)
        key = (tuple(branches[opener] for opener in piece.within), piece.words or piece.text)
        seen[key] += 1
        keyed.append(((key, seen[key]), piece))
    return keyed


def _first_inside(shader: Shader, opener: int) -> Hashable:
    """Tells apart conditionals that test the same thing. Namespaces of one name are the same."""
    inside = (piece.words for piece in shader.pieces[opener + 1 :] if piece.words)
    return next(inside, ()) if shader.pieces[opener].words[0] == "#" else ()


def _interleave(ours: _Keyed, theirs: _Keyed) -> _Keyed:
    """Both, each in its own order. Of a repeat the first stays, as what it needs precedes it."""
    matcher = SequenceMatcher(None, [key for key, _ in ours], [key for key, _ in theirs], False)
    joined: dict[Hashable, Piece] = {}
    for _, start, end, their_start, their_end in matcher.get_opcodes():
        for key, piece in ours[start:end] + theirs[their_start:their_end]:
            joined.setdefault(key, piece)
    return list(joined.items())


def _check_unchanged(path: str, shader: Shader, whole: Shader) -> None:
    for kernel in shader.kernels:
        before, after = _meaning(shader, kernel), _meaning(whole, kernel)
        if before != after:
            different = {words for _, words in (before - after) + (after - before)}
            names = {n for p in whole.pieces if p.words in different for n in p.defines}
            culprit = ", ".join(f"`{name}`" for name in sorted(names or {kernel})[:3])
            raise MigrateError(
                f"merging would change kernel `{kernel}` of {path}: the headers disagree on "
                f"{culprit}. Make the definitions the same, or rename one"
            )


def _meaning(shader: Shader, kernel: str) -> Counter[tuple[Hashable, tuple[str, ...]]]:
    """The code that a kernel reaches, each piece with the blocks that it stands in."""
    return Counter(
        (tuple(shader.pieces[opener].words for opener in piece.within), piece.words)
        for piece in shader.reached(kernel)
        if piece.role in (Role.CODE, Role.ALWAYS)
    )
