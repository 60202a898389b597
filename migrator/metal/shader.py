"""One Metal source: its kernels, what each reaches, and slices of it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from migrator.core.errors import CannotPort
from migrator.metal.outline import Piece, Role, outline

_FRAMES = (Role.OPEN, Role.MIDDLE, Role.CLOSE)
_GEOMETRY = re.compile(r"threadgroup|simdgroup|quadgroup|^simd_|^quad_")


class Shader:
    """Raises `CannotPort` for text that cannot be taken apart.

    A slice of what `without` leaves is the same text as that slice of the whole, so ops can be
    ported one by one in any order.
    """

    def __init__(self, text: str) -> None:
        self.pieces, self.tail = outline(text)
        self._providers: dict[str, list[int]] = defaultdict(list)
        self._frames: dict[int, list[int]] = defaultdict(list)
        self._homes: dict[str, list[int]] = defaultdict(list)
        for index, piece in enumerate(self.pieces):
            for name in piece.defines:
                self._providers[name].append(index)
            for kernel in piece.kernels:
                self._homes[kernel].append(index)
            if piece.role in _FRAMES:
                self._frames[piece.within[-1]].append(index)
        self._always = {i for i, piece in enumerate(self.pieces) if piece.role is Role.ALWAYS}

    @property
    def kernels(self) -> list[str]:
        return list(self._homes)

    def matching(self, pattern: str) -> list[str]:
        """The kernels whose names match a regular expression. A namespace in it is ignored."""
        return [name for name in self._homes if re.fullmatch(pattern.rpartition("::")[2], name)]

    def reached(self, kernel: str) -> list[Piece]:
        return [self.pieces[index] for index in sorted(self._closure(self._homes[kernel]))]

    def reads_geometry(self, kernel: str) -> bool:
        """Whether its result may depend on how threads are grouped."""
        return any(_GEOMETRY.search(name) for piece in self.reached(kernel) for name in piece.uses)

    def may_write(self, kernel: str, index: int) -> bool:
        return any(piece.writable & {index, -1} for piece in self.reached(kernel))

    def slice(self, kernels: Iterable[str]) -> str:
        """Just these kernels and what they reach."""
        return self._render(self._closure(self._always | self._roots(kernels)))

    def without(self, kernels: Iterable[str]) -> str:
        """All but these kernels and what only they reach."""
        gone = set(kernels)
        others = self._roots(set(self._homes) - gone)
        unrelated = set(range(len(self.pieces))) - self._closure(self._roots(gone))
        code = {index for index in unrelated if self.pieces[index].role is Role.CODE}
        return self._render(self._closure(self._always | others | code))

    def _roots(self, kernels: Iterable[str]) -> set[int]:
        return {index for kernel in kernels for index in self._homes.get(kernel, ())}

    def _closure(self, roots: Iterable[int]) -> set[int]:
        kept: set[int] = set()
        waiting = list(roots)
        while waiting:
            index = waiting.pop()
            if index not in kept:
                kept.add(index)
                piece = self.pieces[index]
                waiting += (
                    provider for name in piece.uses for provider in self._providers.get(name, ())
                )
                waiting += (frame for opener in piece.within for frame in self._frames[opener])
        return kept

    def _banners(self, kept: set[int]) -> set[int]:
        """The lone comments that head something kept, or that head nothing at all."""
        wanted: set[int] = set()
        heading: list[int] = []
        previous = Role.BANNER
        for index, piece in enumerate(self.pieces):
            if piece.role is Role.BANNER:
                heading = [*heading, index] if previous is Role.BANNER else [index]
            elif index in kept:
                wanted.update(heading)
            previous = piece.role
        wanted.update(heading if previous is Role.BANNER else ())
        return {index for index in wanted if kept.issuperset(self.pieces[index].within)}

    def _render(self, kept: set[int]) -> str:
        kept = kept | self._banners(kept)
        out: list[str] = []
        skipped: list[str] = []
        for index, piece in enumerate(self.pieces):
            if index not in kept:
                skipped.append(piece.gap)
                continue
            out += [widest_gap([*skipped, piece.gap]), piece.text]
            skipped = []
        return "".join(out) + (widest_gap(["\n", self.tail]) if skipped else self.tail)


def read_shader(text: str) -> Shader | None:
    """None if the text cannot be taken apart, and so must be kept whole."""
    try:
        return Shader(text)
    except CannotPort:
        return None


def widest_gap(gaps: list[str]) -> str:
    """The last gap, with as many line breaks as the tallest of them has."""
    if len(gaps) == 1:
        return gaps[0]
    lines = max(gap.count("\n") for gap in gaps)
    return "\n" * lines + gaps[-1].rpartition("\n")[2] if lines else " "
