"""`--format sarif`: a SARIF 2.1.0 log, for code-scanning services and editors."""

from __future__ import annotations

import json
import os
import re
from importlib.metadata import version
from urllib.parse import quote

from migrator.core.outcome import Level, Message, Outcome
from migrator.output.report import digest
from migrator.output.report.rule_docs import RuleDoc, rule_docs

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Level.ERROR: "error", Level.MANUAL: "error", Level.CHANGE: "warning"}


def render(outcome: Outcome) -> str:
    docs = rule_docs(message.rule for message in outcome.messages)
    driver = {
        "name": "migrate",
        "version": version("torch-migrate"),
        "rules": [_rule(doc) for doc in docs.values()],
    }
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": [_result(outcome, message) for message in outcome.messages],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(doc: RuleDoc) -> dict[str, object]:
    return {
        "id": doc.name,
        "shortDescription": {"text": doc.summary or doc.name},
        "help": {"text": doc.body or doc.summary or doc.name},
    }


def _result(outcome: Outcome, message: Message) -> dict[str, object]:
    text = f"{message.text}\n{message.advice}".strip() or message.rule
    return {
        "ruleId": message.rule,
        "level": _LEVELS.get(message.level, "note"),
        "message": {"text": _literal(text)},
        "locations": [_location(outcome, message)] if message.path else [],
        "properties": {"level": message.level},
    }


def _literal(text: str) -> str:
    """In a SARIF message `{0}` is a placeholder and `[a](b)` is a link."""
    text = re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", text)
    return text.replace("{", "{{").replace("}", "}}")


def _location(outcome: Outcome, message: Message) -> dict[str, object]:
    uri = quote(os.fsencode(digest.from_checkout(outcome, message.path)))
    physical: dict[str, object] = {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}}
    if message.line > 0:
        physical["region"] = {
            "startLine": message.line,
            "startColumn": max(message.column, 1),
            "endLine": max(message.end_line, message.line),
        }
    return {"physicalLocation": physical}
