"""`--report`: the pull request's description, and the page for a reviewer."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import groupby
from textwrap import dedent
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from migrator.core.outcome import Level, Message, Outcome, State
from migrator.output.report import digest, escape, evidence, hunks, layout
from migrator.output.report.rule_docs import RuleDoc, rule_docs

if TYPE_CHECKING:
    from migrator.core.verification import Verification

_SUBJECT_TITLES = {"mps": "Shaders and Metal", "determinism": "Determinism contract"}
_STAND_INS = {
    hunks.NEW_FILE: "A file that the port adds, such as the helpers that the ported code calls.",
    hunks.OTHER: "No finding lies on these lines: they follow from edits nearby, "
    "or were edited by hand.",
}


def markdown(outcome: Outcome, verification: Verification | None) -> str:
    environment = _environment(autoescape=False)
    environment.filters.update(
        prose=escape.markdown, code=escape.markdown_code, cell=escape.table_cell
    )
    return environment.get_template("description.md.j2").render(_context(outcome, verification))


def html(outcome: Outcome, verification: Verification | None) -> str:
    by_file: dict[str, list[Message]] = defaultdict(list)
    added = [change.path for change in outcome.changes if change.before is None]
    for message in outcome.messages:
        if not message.blocks:
            for path in {message.path, *(path for path in added if path in message.text)}:
                by_file[path].append(message)
    diffs = [hunks.file_diff(change, by_file[change.path]) for change in outcome.changes]
    named = {rule for diff in diffs for hunk in diff.hunks for rule in hunk.rules}
    reasons = rule_docs(named.union(message.rule for message in outcome.messages))
    reasons |= {name: RuleDoc(name, "", why) for name, why in _STAND_INS.items() if name in named}
    environment = _environment(autoescape=True)
    environment.filters.update(prose=_html_prose, anchor=_anchor, paragraphs=_paragraphs)
    template = environment.get_template("page.html.j2")
    page = template.render(_context(outcome, verification), diffs=diffs, reasons=reasons)
    return escape.printable(page)


def _environment(*, autoescape: bool) -> Environment:
    return Environment(
        loader=PackageLoader("migrator.output.report"),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _context(outcome: Outcome, verification: Verification | None) -> dict[str, object]:
    backends, rows = digest.op_table(outcome)
    return {
        "outcome": outcome,
        "title": _title(outcome),
        "backends": backends,
        "rows": rows,
        "states": {State.AUTOMATIC: "ported", State.PORTED: "already ported"},
        "remarks": _remarks(outcome),
        "together": digest.tied_ops(outcome, State.AUTOMATIC),
        "tied": digest.tied_ops(outcome, State.BLOCKED),
        "verification": verification,
        "digest": digest,
        "evidence": evidence,
        "layout": layout,
    }


def _title(outcome: Outcome) -> str:
    ops = digest.ported_names(outcome)
    what = layout.count(len(ops), "op") if len(ops) > 3 else ", ".join(ops)
    return " ".join(filter(None, ["Port", what, "to the LibTorch stable ABI"]))


def _remarks(outcome: Outcome) -> dict[str, list[digest.Group]]:
    """Notes and changes by heading. Each stands under one; a change never under "Notes"."""
    docs = rule_docs(message.rule for message in outcome.messages)
    general = {Level.CHANGE: "Changes in behaviour", Level.NOTE: "Notes"}
    found: dict[str, list[Message]] = {
        title: [] for title in (*_SUBJECT_TITLES.values(), *general.values())
    }
    for message in outcome.messages:
        if message.level in general:
            subject = docs[message.rule].subject
            found[_SUBJECT_TITLES.get(subject, general[message.level])].append(message)
    return {title: digest.grouped(messages) for title, messages in found.items() if messages}


def _html_prose(text: str) -> Markup:
    parts = re.split(r"`([^`\n]+)`", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if odd % 2 else part for odd, part in enumerate(parts))


def _paragraphs(doc: str) -> list[tuple[bool, str]]:
    """A rule's docs as (is code, text). Indented blocks are code."""
    blocks = filter(str.strip, doc.split("\n\n"))
    found = []
    for is_code, group in groupby(blocks, key=lambda block: block.startswith("  ")):
        texts = list(group)
        found += [(is_code, text) for text in ([dedent("\n\n".join(texts))] if is_code else texts)]
    return found


def _anchor(rule: str) -> str:
    return "rule-" + re.sub(r"[^\w-]", "_", rule)
