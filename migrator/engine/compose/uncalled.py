"""Gives a function that nothing in the project uses the simpler port that its rule offers."""

from __future__ import annotations

from dataclasses import replace

from migrator.build.support.format import format_of
from migrator.core.finding import Finding, IfUncalled
from migrator.cpp.lex.outline import declarations_at
from migrator.cpp.lex.source import lex
from migrator.engine.compose.support import SupportHeader
from migrator.model.project import Project


def simplified(finding: Finding, project: Project, support: SupportHeader) -> Finding:
    for fact in finding.facts:
        if isinstance(fact, IfUncalled) and not _is_used(fact, project):
            edits = tuple(edit._replace(text=support.renamed(edit.text)) for edit in fact.edits)
            return replace(finding, edits=edits)
    return finding


def _is_used(fact: IfUncalled, project: Project) -> bool:
    """Whether the project spells the name, but for the function, its declarations and helpers."""
    name, own = fact.function, fact.definition
    own_code = (path for path in project.code if not format_of(project.text(path)))
    for path in (path for path in own_code if name in project.text(path)):
        source = lex(project.text(path))
        for token in (x for run in source.runs for x in run.tokens if x.text == name):
            if path == own.path and own.start <= token.start < own.end:
                continue
            around = declarations_at(source, token.start)
            if not around or around[0].name != name or token.start >= around[0].body:
                return True
    return False
