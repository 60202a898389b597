"""What the rules say about themselves, for reports that give the reason for an edit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class RuleDoc(NamedTuple):
    name: str
    subject: str = ""
    summary: str = ""
    body: str = ""


def rule_docs(names: Iterable[str]) -> dict[str, RuleDoc]:
    """Findings of the engine's own, such as a parse error, have a name and no rule."""
    return {name: RuleDoc(name) for name in sorted(set(names))}
