"""Tells the outcome of a port of edited files in terms of the files as they were before."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from migrator.core.outcome import FileChange, Message, Outcome
from migrator.core.workspace import Workspace


def told_before(outcome: Outcome, edited: Workspace) -> Outcome:
    """`outcome` was planned on the project with that workspace's edits. They become part of it."""
    first = edited.changes()
    moved = _LineMap(first).message
    ops = (dataclasses.replace(x, blockers=tuple(map(moved, x.blockers))) for x in outcome.ops)
    return dataclasses.replace(
        outcome,
        changes=_combined(first, outcome.changes),
        messages=tuple(map(moved, outcome.messages)),
        ops=tuple(ops),
        preparation=_combined(first, outcome.preparation),
    )


def _combined(first: Iterable[FileChange], second: Iterable[FileChange]) -> tuple[FileChange, ...]:
    by_path = {change.path: change for change in first}
    for change in second:
        by_path[change.path] = dataclasses.replace(
            by_path.get(change.path, change), after=change.after
        )
    return tuple(change for _, change in sorted(by_path.items()) if change.before != change.after)


class _LineMap:
    """Finds the original line for a line of an edited file."""

    def __init__(self, changes: Iterable[FileChange]) -> None:
        self._lines: dict[str, list[int]] = {}
        for change in changes:
            if change.before is not None and change.after is not None:
                self._lines[change.path] = list(_origins(change.before, change.after))

    def message(self, message: Message) -> Message:
        lines = self._lines.get(message.path)
        if not lines or message.line < 1:
            return message
        first, last = (lines[min(x, len(lines)) - 1] for x in (message.line, message.end_line))
        return dataclasses.replace(message, line=first, end_line=last)


def _origins(before: bytes, after: bytes) -> Iterator[int]:
    """For each new line, the number of the old one. Code may have moved, or changed its indent."""
    old, new = ([line.strip() for line in text.splitlines()] for text in (before, after))
    counts = Counter(old)
    unique = {line: index for index, line in enumerate(old) if counts[line] == 1}
    for kind, first, last, start, end in SequenceMatcher(None, old, new).get_opcodes():
        for offset, line in enumerate(new[start:end]):
            near = max(min(first + offset, last - 1), 0)
            yield 1 + (near if kind == "equal" else unique.get(line, near))
