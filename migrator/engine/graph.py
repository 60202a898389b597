"""Which sources must be ported for a source to be."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from migrator.engine.analysis import Analysis
from migrator.model.files import language_of
from migrator.model.ops import Op
from migrator.model.project import Project


class Graph:
    def __init__(self, project: Project, analyses: Mapping[str, Analysis]) -> None:
        self._project, self._analyses = project, analyses
        self._extra: dict[str, set[str]] = defaultdict(set)
        self._definers: dict[str, set[str]] = defaultdict(set)
        self._users: dict[str, set[str]] = defaultdict(set)
        self.ops_in: dict[str, list[Op]] = defaultdict(list)
        for op in project.ops:
            for path in self._sources({each.path for each in op.registrations}):
                self.ops_in[path].append(op)

    def _sources(self, paths: Iterable[str]) -> set[str]:
        """A registration may stand in a header."""
        project = self._project
        found = ([path] if language_of(path) else project.includers(path) for path in paths)
        return {path for each in found for path in each if not project.is_outside(path)}

    def files_of(self, op: Op, backends: Iterable[str]) -> set[str]:
        return self._sources(op.files(backends))

    def legacy(self, paths: Iterable[str]) -> set[str]:
        return set(filter(self._project.is_legacy, paths))

    def add(self, analysis: Analysis) -> None:
        for name in analysis.links.defined:
            self._definers[name].add(analysis.path)
        for name in analysis.links.needed:
            self._users[name].add(analysis.path)

    def tie(self, source: str, other: str) -> bool:
        """Records that `other` must move with `source`, and says whether that is news."""
        news = other not in self._extra[source]
        self._extra[source].add(other)
        return news

    def _linked_names(self, path: str) -> tuple[set[str], set[str]]:
        links = self._analyses[path].links
        return links.needed, {name for name, changes in links.defined.items() if changes}

    def requires(self, path: str) -> set[str]:
        backends = self._project.request.backends
        found = self._extra[path].union(*(self.files_of(op, backends) for op in self.ops_in[path]))
        if path in self._analyses:
            needed, changed = self._linked_names(path)
            found.update(*(self._definers[name] for name in needed))
            found.update(*(self._users[name] for name in changed))
        return self.legacy(found)

    def closure(self, paths: Iterable[str]) -> set[str]:
        reached = self.legacy(paths)
        pending = list(reached)
        while pending:
            news = self.requires(pending.pop()) - reached
            reached |= news
            pending += news
        return reached

    def mentioning(self, paths: Iterable[str], among: Iterable[str]) -> set[str]:
        """The files that spell a function which those sources share with other files."""
        linked = (name for path in paths for names in self._linked_names(path) for name in names)
        words = {name.rpartition("::")[2] for name in linked}
        if not words:
            return set()
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\b\s*[(<,);]")
        texts = ((path, self._project.text(path)) for path in among)
        return {p for p, text in texts if any(w in text for w in words) and pattern.search(text)}

    def including_definitions(self, paths: Iterable[str]) -> set[str]:
        """The sources that include a header which may define what those sources still lack."""
        needed = (name for path in paths for name in self._analyses[path].links.needed)
        words = {name.rpartition("::")[2] for name in needed if not self._definers[name]}
        if not words:
            return set()
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\s*\([^;{{}}]*\)\s*{{")
        headers = (path for path in self._project.code if not language_of(path))
        return self._sources(path for path in headers if pattern.search(self._project.text(path)))
