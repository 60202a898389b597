"""What a project rule sees: the port so far, and the means to edit any file of the project."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from migrator.discover.buildinfo import BuildInfo
from migrator.discover.project import Project
from migrator.discover.registrations import Registration
from migrator.match.finding import Finding
from migrator.match.span import Span
from migrator.release import Release
from migrator.request import Request
from migrator.workspace import Workspace

if TYPE_CHECKING:
    from migrator.match.analysis import Analysis

_T = TypeVar("_T")


@dataclass(frozen=True)
class Port:
    """A manual finding blocks the sources that reach its file, and the rules then run afresh.

    Findings are placed in the files as they were before the run. A project rule edits through
    `workspace`, and yields `fix(at=...)` so that the report names it.
    """

    request: Request
    project: Project
    build: BuildInfo
    workspace: Workspace  # holds the rewritten C++
    sources: Mapping[str, Release]  # the sources that this run ports, each with its floor
    unfinished: frozenset[str]  # those of them that --partial leaves half done
    findings: Sequence[Finding]
    analyses: Mapping[str, Analysis]

    @property
    def whole(self) -> bool:
        """Whether this is `migrate all`, and it leaves no legacy source in the project."""
        done = set(self.sources) - self.unfinished
        return not self.request.ops and done.issuperset(self.project.legacy_sources)

    def facts(self, kind: type[_T]) -> list[_T]:
        """The facts of that class from the fixes that were applied, in source order."""
        found: list[_T] = []
        for finding in self.findings:
            found += [f for f in finding.facts if isinstance(f, kind) and f not in found]
        return found

    def ops_reaching(self, function: str, place: Span | None = None) -> list[Registration]:
        """The kernels that call the function (a `function_key`), or that spell `place` inline."""
        callers: dict[str, list[tuple[str, Span]]] = defaultdict(list)
        for analysis in self.analyses.values():
            for caller, where, callee in analysis.links.references:
                callers[callee].append((caller, where))
        places, seen, pending = [place] if place else [], {function}, [function]
        while pending:
            for caller, where in callers[pending.pop()]:
                places.append(where)
                if caller not in seen:
                    seen.add(caller)
                    pending.append(caller)
        return [
            each
            for each in self.project.registrations
            if any(map(Span(each.path, each.start, each.end).covers, places))
        ]
