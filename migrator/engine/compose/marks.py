"""The comments by which people and the tool leave each other notes in the source."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from migrator.core.finding import Edit, Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.lex.source import lex
from migrator.model.project import UNFINISHED

_IGNORE = re.compile(r"migrate:\s*ignore\[([^\]]*)\]")
_BANNER = f"{UNFINISHED} Finish each TODO(migrate), then run migrate again.\n"
# A block comment, since clang-format may spread it over several lines.
_LEFT = re.compile(
    rf"^[ \t]*(/\* TODO\(migrate\)[\s\S]*?\*/[ \t]*|{re.escape(UNFINISHED)}.*)\n", re.MULTILINE
)


def is_suppressed(finding: Finding, text: str) -> bool:
    """`// migrate: ignore[rule] reason` counts on its own line, and on the next if it is alone."""
    if "migrate:" not in text:
        return False
    source = lex(text)
    line, _ = source.position(finding.span.start)
    for comment in source.comments:
        if found := _IGNORE.search(comment.text):
            alone = not text[source.line_start(comment.start) : comment.start].strip()
            own = source.position(comment.end)[0]
            if line in (own, own + alone) and finding.rule in re.findall(r"[\w-]+", found[1]):
                return True
    return False


def todo_marks(blockers: Iterable[Finding], read: Callable[[str], str]) -> list[Finding]:
    """A comment above each line that needs a person, for --partial."""
    marks: dict[Span, Finding] = {}
    for blocker in blockers:
        source = lex(read(blocker.span.path))
        directive = source.directive_at(blocker.span.start)
        start = source.line_start(directive.start if directive else blocker.span.start)
        words = " ".join(f"[{blocker.rule}] {blocker.text}. {blocker.advice}".split())
        line = f"{source.indent(start)}/* TODO(migrate): {words.replace('*/', '* /')} */\n"
        span = Span(blocker.span.path, start, start)
        if not any(mark.end() == start for mark in _LEFT.finditer(source.text)):
            marks.setdefault(span, Finding(Level.FIX, span, edits=(Edit(span, line),)))
    return list(marks.values())


def mark_unfinished(text: str) -> str:
    return text if UNFINISHED in text else _BANNER + text


def mark_finished(text: str) -> str:
    return _LEFT.sub("", text)
