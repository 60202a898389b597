"""`--format github`: workflow commands that GitHub Actions shows as annotations."""

from __future__ import annotations

from migrator.core.outcome import Level, Message, Outcome
from migrator.output.report import digest
from migrator.output.report.escape import printable

_COMMANDS = {
    Level.ERROR: "error",
    Level.MANUAL: "error",
    Level.CHANGE: "warning",
    Level.NOTE: "notice",
}
_IN_TEXT = {"%": "%25", "\n": "%0A"}
_IN_PROPERTY = {**_IN_TEXT, ":": "%3A", ",": "%2C"}


def render(outcome: Outcome, *, pending: bool) -> str:
    """Fixes are too many to annotate singly; if they are `pending`, each file gets one line."""
    lines = [
        _finding(outcome, message) for message in outcome.messages if message.level in _COMMANDS
    ]
    if pending:
        lines += [
            annotation(
                "warning",
                f"This file would be {digest.action(change)} by the port.",
                file=digest.from_checkout(outcome, change.path),
                title="migrate",
            )
            for change in outcome.changes
        ]
    return "".join(lines)


def annotation(command: str, text: str, **properties: object) -> str:
    given = (f"{key}={_escape(value, _IN_PROPERTY)}" for key, value in properties.items() if value)
    return f"::{command} {','.join(given)}::{_escape(text, _IN_TEXT)}\n"


def _finding(outcome: Outcome, message: Message) -> str:
    return annotation(
        _COMMANDS[message.level],
        f"{message.text}\n{message.advice}".strip(),
        file=message.path and digest.from_checkout(outcome, message.path),
        line=message.line,
        endLine=message.end_line,
        # GitHub takes a column only for a finding on one line.
        col=message.column if message.line == message.end_line else 0,
        title=f"migrate: {message.rule}",
    )


def _escape(value: object, table: dict[str, str]) -> str:
    return printable(str(value)).translate(str.maketrans(table))
