"""What a project rule sees: the port so far, and the means to edit any file of the project."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from migrator.build.info import BuildInfo
from migrator.core.finding import Finding
from migrator.core.release import Release
from migrator.core.request import Request
from migrator.core.span import Span
from migrator.core.workspace import Workspace
from migrator.engine.compose.support import SupportHeader
from migrator.engine.floors import source_floor
from migrator.model.project import Project
from migrator.model.registrations import Registration

if TYPE_CHECKING:
    from migrator.engine.analysis import Analysis

_T = TypeVar("_T")
# It reads every file. A run has two projects at a time: as it is, and after some edits.
support_of = lru_cache(maxsize=2)(SupportHeader.of)


@dataclass(frozen=True)
class Port:
    """A manual finding blocks the sources that reach its file, and the rules then run afresh.

    Findings are placed in the files as they were before the run. A project rule reads
    `workspace`, returns edits, and yields `fix(at=...)` so that the report names it.
    """

    request: Request
    project: Project
    build: BuildInfo
    workspace: Workspace  # holds the rewritten C++
    sources: Mapping[str, Release]  # the sources that this run ports, each with its floor
    unfinished: frozenset[str]  # those of them that --partial leaves half done
    findings: Sequence[Finding]
    analyses: Mapping[str, Analysis]
    keeps_pybind: frozenset[str] = frozenset()  # the sources whose module stays a pybind11 module

    @property
    def support(self) -> SupportHeader:
        """Where the support header is or will be, and the name of its namespace."""
        return support_of(self.project)

    def floor_of(self, path: str) -> Release:
        """The oldest torch that the source runs on once it is ported."""
        keeps = path in self.keeps_pybind
        return (
            self.sources.get(path) or source_floor(self.project, path, keeps_pybind=keeps).release
        )

    @property
    def whole(self) -> bool:
        """Whether this is `migrate all`, and it leaves no legacy source in the project."""
        done = set(self.sources) - self.unfinished
        return not self.request.ops and done.issuperset(self.project.legacy_sources)

    def facts(self, kind: type[_T]) -> list[_T]:
        """The facts of that class: those of the applied fixes, then those that stand alone."""
        attached = (value for finding in self.findings for value in finding.facts)
        alone = (fact.value for _, each in sorted(self.analyses.items()) for fact in each.facts)
        found: list[_T] = []
        for value in chain(attached, alone):
            if isinstance(value, kind) and value not in found:
                found.append(value)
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
            registration
            for registration in self.project.registrations
            if any(map(registration.span.covers, places))
        ]
