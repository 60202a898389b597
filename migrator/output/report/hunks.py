"""A file's change as side-by-side hunks, each with the rules whose findings lie in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from migrator.core.outcome import FileChange, Message

INCLUDES = "includes"  # the engine's own rule, which leaves no finding on each line
# Stand-ins for a rule, where no finding explains a hunk.
NEW_FILE = "(new file)"
OTHER = "(other edit)"

_CONTEXT = 3
_FEW_RULES = 3
_TOKEN = re.compile(r"\w+|\s+|.")
_INCLUDE_OR_PIN = re.compile(r"\s*(#\s*(include|import|if|ifn?def|endif|define|undef)\b.*)?")
_MAX_TOKENS_MARKED = 2000  # matching words is quadratic


class Line(NamedTuple):
    number: int
    pieces: list[tuple[str, bool]]  # text, and whether the other side lacks it


class Row(NamedTuple):
    changed: bool
    old: Line | None
    new: Line | None


@dataclass(frozen=True)
class Hunk:
    rules: tuple[str, ...]
    rows: list[Row]


@dataclass(frozen=True)
class FileDiff:
    change: FileChange
    hunks: list[Hunk]
    added: int
    removed: int


def file_diff(change: FileChange, messages: Sequence[Message]) -> FileDiff:
    """`messages` are the findings made in this file or, if it is new, those that name it."""
    old, new = _lines(change.before), _lines(change.after)
    hunks, added, removed = [], 0, 0
    of_file = dict.fromkeys(message.rule for message in messages)
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > 5000)
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        rows: list[Row] = []
        rules: dict[str, None] = {}
        for tag, old_start, old_end, new_start, new_end in group:
            left, right = old[old_start:old_end], new[new_start:new_end]
            if tag == "equal":
                rows += _context(left, old_start, new_start)
                continue
            rows += _changed(left, right, old_start, new_start)
            added, removed = added + len(right), removed + len(left)
            names = _rules_at(messages, old_start, old_end) if old else list(of_file)
            rules |= dict.fromkeys(names or [_stand_in(change, left + right)])
        if len(rules) > 1:
            rules.pop(OTHER, None)
        elif OTHER in rules and 0 < len(of_file) <= _FEW_RULES:
            rules = of_file  # a rule that edits a build script reports once, not at each edit
        hunks.append(Hunk(tuple(rules), rows))
    return FileDiff(change, hunks, added, removed)


def _lines(data: bytes | None) -> list[str]:
    if not data:
        return []
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _rules_at(messages: Sequence[Message], start: int, end: int) -> list[str]:
    """A pure insertion belongs to a finding on the line before or after it."""
    first, last = (start + 1, end) if end > start else (start, start + 1)
    return [m.rule for m in messages if m.line <= last and max(m.line, m.end_line) >= first]


def _stand_in(change: FileChange, lines: list[str]) -> str:
    if change.before is None:
        return NEW_FILE
    only_directives = all(map(_INCLUDE_OR_PIN.fullmatch, lines))
    return INCLUDES if only_directives and any("include" in line for line in lines) else OTHER


def _context(lines: list[str], old_start: int, new_start: int) -> Iterator[Row]:
    for step, text in enumerate(lines, 1):
        pieces = [(text, False)]
        yield Row(False, Line(old_start + step, pieces), Line(new_start + step, pieces))


def _changed(left: list[str], right: list[str], old_start: int, new_start: int) -> Iterator[Row]:
    """Words are matched over the whole block, since formatting moves them between lines."""
    old, new = _words(left), _words(right)
    kept_old, kept_new = set(range(len(old))), set(range(len(new)))
    if old and new and len(old) + len(new) < _MAX_TOKENS_MARKED:
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        kept_old = {block.a + step for block in blocks for step in range(block.size)}
        kept_new = {block.b + step for block in blocks for step in range(block.size)}
    pairs = zip_longest(_marked(left, kept_old, old_start), _marked(right, kept_new, new_start))
    return (Row(True, *pair) for pair in pairs)


def _words(lines: list[str]) -> list[str]:
    return [token for line in lines for token in _TOKEN.findall(line) if not token.isspace()]


def _marked(lines: list[str], kept: set[int], start: int) -> Iterator[Line]:
    word = 0
    for number, line in enumerate(lines, start + 1):
        pieces: list[tuple[str, bool]] = []
        for token in _TOKEN.findall(line):
            marked = not token.isspace() and word not in kept
            word += not token.isspace()
            if pieces and pieces[-1][1] == marked:
                pieces[-1] = (pieces[-1][0] + token, marked)
            else:
                pieces.append((token, marked))
        yield Line(number, pieces)
