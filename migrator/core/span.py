"""Source ranges, and the holes that stand for them in a fix."""

from __future__ import annotations

import re
from typing import NamedTuple

# Workspace text is Latin-1, so these private-use characters never occur in it.
HOLE = re.compile("\ue000([ted])(-?\\d+),(\\d+),(\\d+),([^\ue001]*)\ue001")
TEXT, EXPRESSION, DEREFERENCED = "ted"


class Unplaced(Exception):
    """A fix needs a range that is not written in one piece, because a macro splits it."""


class Span(NamedTuple):
    """In an f-string, a span is a hole that the engine fills with the range's rewritten text."""

    path: str
    start: int
    end: int

    def hole(self, kind: str, shift: int = 0) -> str:
        return f"\ue000{kind}{shift},{self.start},{self.end},{self.path}\ue001"

    def shifted(self, columns: int) -> str:
        """A hole whose lines after the first move that far to the right, or to the left."""
        return self.hole(TEXT, columns)

    def __str__(self) -> str:
        return self.hole(TEXT)

    def covers(self, other: Span) -> bool:
        return self.path == other.path and self.start <= other.start and other.end <= self.end

    def overlaps(self, other: Span) -> bool:
        return self.path == other.path and self.start < other.end and other.start < self.end

    def through(self, other: Span) -> Span:
        return Span(self.path, self.start, other.end)

    @property
    def before(self) -> Span:
        """The empty range at the start: replace it to insert text."""
        return Span(self.path, self.start, self.start)

    @property
    def after(self) -> Span:
        return Span(self.path, self.end, self.end)
