"""The message of one commit: what moved, the torch that it needs, and what behaves otherwise."""

from __future__ import annotations

import textwrap

from migrator.core.outcome import Level, Outcome, State
from migrator.output.commit.git import TRAILER
from migrator.output.report import digest
from migrator.output.report.escape import one_line
from migrator.output.report.layout import some

_WIDTH = 72


def commit_message(outcome: Outcome) -> str:
    floors = [f"{release} for {names}: {why}" for names, release, why in digest.floors(outcome)]
    changes = digest.grouped(digest.at_level(outcome, Level.CHANGE))
    tied = [", ".join(ops) for ops in digest.tied_ops(outcome, State.AUTOMATIC)]
    paragraphs = [
        one_line(_subject(outcome)),
        _list("Ported:", digest.ops_in(outcome, State.AUTOMATIC)),
        _list("Together, as they share source files:", tied),
        _list("Torch floor:", floors),
        _list("Changes in behaviour:", [group.text for group in changes]),
        _list("Left to do:", [group.text for group in digest.blockers(outcome)]),
        TRAILER,
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def preparation_message(outcome: Outcome) -> str:
    subject = f"Prepare {some(digest.ported_names(outcome), 2) or 'the code'} for the stable ABI"
    body = "What has no stable form moves to Python, or to a library of its own."
    return f"{one_line(subject)}\n\n{textwrap.fill(body, _WIDTH)}\n\n{TRAILER}\n"


def _subject(outcome: Outcome) -> str:
    ported = [status for status in outcome.ops if status.state is State.AUTOMATIC]
    if not ported:
        if outcome.blockers:
            return "Port the automatic part of what is left to the stable ABI"
        return "Switch the build to the stable ABI"
    names = some(digest.ported_names(outcome), 2)
    backends = digest.in_backend_order(
        result.backend for result in ported if result.backend != "any"
    )
    where = f" ({', '.join(backends)})" if backends else ""
    return f"Port {names}{where} to the stable ABI"


def _list(title: str, items: list[str]) -> str:
    """Items are indented, so that no line of a user's text reads as a comment or a trailer."""
    lines = [
        textwrap.fill(
            one_line(item),
            _WIDTH,
            initial_indent="- ",
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        for item in items
    ]
    return "\n".join([title, *lines]) if lines else ""
