"""Words the `[tool.migrate]` lines that leave out what cannot be compiled here."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from migrator.core.finding import Finding
from migrator.core.workspace import readable
from migrator.model.build_conditions import BuildConditions
from migrator.model.project import Project

_LINE = 80  # characters; a longer list has a line for each item


class LeaveOut(NamedTuple):
    """A blocker's fact: it is gone once these sources are excluded and these macros undefined."""

    sources: tuple[str, ...] = ()
    macros: tuple[str, ...] = ()


def can_be_left_out(blocker: Finding) -> bool:
    return any(isinstance(fact, LeaveOut) for fact in blocker.facts)


def leave_out_advice(project: Project, blockers: Iterable[Finding]) -> str:
    """One config for all those blockers, and the builds that it gives up."""
    facts = [fact for blocker in blockers for fact in blocker.facts if isinstance(fact, LeaveOut)]
    return config_lines(project, facts)


def config_lines(project: Project, facts: Collection[LeaveOut]) -> str:
    sources = {path for fact in facts for path in fact.sources}
    macros = sorted({readable(name) for fact in facts for name in fact.macros})
    if not (sources or macros) or sources.issuperset(project.legacy_sources):
        return ""
    request, lines = project.request, ["[tool.migrate]"]
    if sources:
        lines.append(_setting("exclude", [*request.exclude, *_globs(project, sources)]))
    if macros:
        lines.append(_setting("flags", [*request.flags, *(f"-U{name}" for name in macros)]))
    broken = _builds(project, sources, macros)
    loss = f"What it leaves out stays legacy, so these builds would break: {'; '.join(broken)}."
    opening = (
        "To port the rest without the code that cannot be compiled here, put in pyproject.toml:"
    )
    return "\n".join([opening, *lines, *([loss] if broken else [])])


def _setting(key: str, values: list[str]) -> str:
    items = [json.dumps(value, ensure_ascii=False) for value in values]
    line = f"{key} = [{', '.join(items)}]"
    return (
        line if len(line) <= _LINE else "\n".join([f"{key} = [", *(f"  {x}," for x in items), "]"])
    )


def _globs(project: Project, sources: Collection[str]) -> list[str]:
    """Each source, or the outermost folder around it that no other source needs."""
    kept = (path for path in project.sources if path not in sources)
    needed = {
        x for path in kept for file in project.closure(path) for x in PurePosixPath(file).parents
    }
    globs = set()
    for path in sources:
        folders = (x for x in reversed(PurePosixPath(path).parents[:-1]) if x not in needed)
        globs.add(str(next((x for x in folders if _holds_only_code(project, x)), path)))
    return sorted(globs)


def _holds_only_code(project: Project, folder: PurePosixPath) -> bool:
    """Excluding a package's folder would also hide its Python from the port."""
    return not any(x.endswith(".py") and x.startswith(f"{folder}/") for x in project.files)


def _builds(project: Project, sources: Collection[str], macros: Collection[str]) -> list[str]:
    conditions, found = BuildConditions(project), set()
    unconditional: dict[str, str] = {}  # by library, one source that is listed under no `if`
    for path in sorted(sources):
        mentions = conditions.of_source(path)
        branches = [mention.branches[-1] for mention in mentions if mention.branches]
        for library in project.build.builders_of(path):
            # A library that is left out whole goes on as it was.
            if not library.sources.issubset(sources):
                found |= {f"{library.name} under {x}" for x in branches}
                if not branches:
                    unconditional.setdefault(library.name, path)
    found |= {f"any that lists {path}" for path in unconditional.values()}
    for name in macros:
        nests = [x.branches for x in conditions.of_macro(name) if x.branches]
        named = {x for nest in nests for x in nest if any(y.endswith(str(x)) for y in found)}
        unnamed = (nest[-1] for nest in nests if named.isdisjoint(nest))
        found |= {f"the one under {x}" for x in unnamed} if nests else {f"any with {name}"}
    return sorted(found)
