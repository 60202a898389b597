"""What the rules say about themselves, for reports that give the reason for an edit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from migrator.engine.registry import Rule, load_rules


class RuleDoc(NamedTuple):
    name: str
    subject: str = ""
    summary: str = ""
    body: str = ""


def rule_docs(names: Iterable[str]) -> dict[str, RuleDoc]:
    """A name that no installed rule has gets an entry without text."""
    rules = load_rules()
    return {
        name: _doc(rules[name]) if name in rules else RuleDoc(name) for name in sorted(set(names))
    }


def _doc(rule: Rule) -> RuleDoc:
    return RuleDoc(rule.name, rule.subject, rule.summary, rule.doc.partition("\n\n")[2])
