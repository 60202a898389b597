"""Merges several rewrites of one file, and tells when two of them overlap."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from migrator.core.errors import CannotPort


class _Hunk(NamedTuple):
    start: int  # the lines `start:end` of the old text become `lines`
    end: int
    lines: tuple[str, ...]


def merge(old: str | None, rewrites: Sequence[str | None]) -> str | None:
    """The text with the changes of every rewrite. None stands for a file that does not exist."""
    distinct = list(dict.fromkeys(rewrites))
    if len(distinct) == 1:
        return distinct[0]
    texts = [text for text in distinct if text is not None]
    if old is None or len(texts) < len(distinct):
        raise CannotPort("the whole file")
    lines = _lines(old)
    found = dict.fromkeys(hunk for text in texts for hunk in _hunks(lines, _lines(text)))
    hunks = sorted(found, key=lambda hunk: (hunk.start, hunk.end))
    for first, second in pairwise(hunks):
        if second.start < first.end:
            raise CannotPort(f"`{lines[second.start].strip()}`")
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.end] = hunk.lines
    return "\n".join(lines)


def _lines(text: str) -> list[str]:
    return text.split("\n")  # `splitlines` would also split at bytes such as 0x85


def _hunks(old: list[str], new: list[str]) -> Iterator[_Hunk]:
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield _Hunk(start, end, tuple(new[new_start:new_end]))
