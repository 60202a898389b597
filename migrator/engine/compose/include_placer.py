"""Gives each file of a draft the includes that it needs, and fills the support header."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from migrator.core.finding import Finding, Helper
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.lex.source import Directive
from migrator.engine.compose import includes, marks
from migrator.engine.compose.helper_files import with_chosen_overloads
from migrator.engine.compose.needs import (
    bare_std_headers,
    is_device_header,
    is_kernel_header,
    needed_headers,
    opens_std,
    without_implied,
)
from migrator.engine.compose.support import SupportHeader
from migrator.engine.port import Port
from migrator.model.files import language_of, linked_files
from migrator.model.includes import relative_include

_UMBRELLAS = {f"torch/{name}.h" for name in ("extension", "torch", "all", "script")}
_UNDER_UMBRELLAS = {"ATen/ATen.h", "torch/types.h"}


class IncludePlacer:
    """Adds a finding to `findings` for each file whose includes it changes."""

    def __init__(self, port: Port, support: SupportHeader, findings: list[Finding]) -> None:
        self._port, self._workspace = port, port.workspace
        self._support, self._findings = support, findings
        closure = port.project.includes.closure
        self._pybind_files = {
            path for source in port.keeps_pybind for path in closure(port.workspace, source)
        }

    def _dropped_includes(self, path: str, text: str) -> list[Directive]:
        return includes.legacy_includes(text, with_pybind=self._drops_pybind(path))

    def _drops_pybind(self, path: str) -> bool:
        """False for a file that a pybind11 module still needs, whether or not this run ports it."""
        project = self._port.project
        if path in self._pybind_files:
            return False
        if not project.is_header(path) or "pybind11/" not in self._workspace.read(path):
            return True
        return all(map(project.is_legacy, project.includers(path)))

    def _host_reads(self, path: str) -> bool:
        project = self._port.project
        readers = project.includers(path) if project.is_header(path) else [path]
        return any(language_of(source) != "cuda" for source in readers)

    def run(self) -> None:
        port, workspace, support = self._port, self._workspace, self._support
        own = set(port.project.code) | set(workspace.edited)
        closures = {
            source: [p for p in port.project.includes.closure(workspace, source) if p in own]
            for source in port.sources
        }
        unfinished = {path for source in port.unfinished for path in closures[source]}
        files = {path for closure in closures.values() for path in closure}
        files = {path for path in files if not support.is_one(path)}
        touched = {
            path
            for path in files
            if path in port.sources
            or path in workspace.edited
            or self._dropped_includes(path, workspace.read(path))
        }
        needed = self._needed_headers(closures, files, touched)
        helpers: dict[str, list[Helper | str]] = defaultdict(list)
        by_path: dict[str, list[Finding]] = defaultdict(list)
        for finding in self._findings:
            by_path[finding.span.path].append(finding)
            if finding.helpers:
                helpers[finding.span.path] += finding.helpers
        for path in sorted(touched):
            spelled = support.used_in(workspace.read(path))
            helpers[path] += with_chosen_overloads(spelled, by_path[path], support.namespace)
        support_headers = support.provide(workspace, helpers)
        lost: dict[str, set[str]] = {}
        for path in sorted(touched):
            legacy = self._dropped_includes(path, workspace.read(path))
            text = includes.place_includes(
                workspace.read(path),
                without_implied(needed[path]),
                [self._names_of(header, path) for header in support_headers[path]],
                keep_legacy=path in unfinished,
                has_cuda=_language(path) == "cuda",
                drop_pybind=self._drops_pybind(path),
                guard_kernels=any(map(is_kernel_header, needed[path])) and self._host_reads(path),
            )
            if path not in unfinished:
                text = marks.mark_finished(text)
                lost[path] = {directive.header for directive in legacy}
            workspace.write(path, text)
            if legacy and path in port.project.code:
                span = Span(path, *_first_include(port.project.text(path)))
                self._findings.append(Finding(Level.FIX, span, rule="includes"))
        self._repay(lost)

    @cached_property
    def _links(self) -> dict[str, str]:
        return linked_files(self._workspace.root)

    def _names_of(self, header: str, includer: str) -> list[str]:
        """A file that is compiled through a link looks for its headers beside the link."""
        links = (link for link, target in self._links.items() if target == includer)
        own = relative_include(includer, header)
        return [*sorted({relative_include(link, header) for link in links} - {own}), own]

    def _needed_headers(
        self, closures: Mapping[str, list[str]], files: set[str], touched: set[str]
    ) -> dict[str, set[str]]:
        """The library headers that each touched file must include."""
        read, external = self._workspace.read, self._port.project.includes.external
        asked: dict[str, set[str]] = defaultdict(set)
        for finding in self._findings:
            asked[finding.span.path].update(name.strip("<>") for name in finding.includes)
        needed = self._lent_cuda_headers(closures)
        for path, header in self._headers_of_opened_std(closures, files, touched):
            needed[path].add(header)
        for path in touched:
            language = _language(path)
            needed[path] |= needed_headers(read(path), language) | asked[path]
            # A header that needs no edit may rely on what its includer brought in.
            for header in files.intersection(closures.get(path, ())) - touched:
                wanted = needed_headers(read(header), language) | asked[header]
                needed[path] |= wanted - external(self._workspace, header)
        return needed

    def _lent_cuda_headers(self, closures: Mapping[str, list[str]]) -> dict[str, set[str]]:
        """By file: CUDA's headers that its ATen includes brought for a source's other files."""
        read, lent = self._workspace.read, defaultdict[str, set[str]](set)
        for source, closure in closures.items():
            lenders = [path for path in closure if includes.brings_cuda(read(path))]
            if lenders and language_of(source) != "cuda":
                others = (
                    path
                    for path in closure
                    if path not in lenders and not self._support.is_one(path)
                )
                needed = {name for path in others for name in needed_headers(read(path), "c++")}
                needed -= self._port.project.includes.external(self._workspace, source)
                lent[lenders[0]].update(filter(is_device_header, needed))
        return lent

    def _headers_of_opened_std(
        self, closures: Mapping[str, list[str]], files: set[str], touched: set[str]
    ) -> Iterator[tuple[str, str]]:
        """A header that needs no edit leaves its includes to the source."""
        read = self._workspace.read
        for source, closure in closures.items():
            if any(opens_std(read(path)) for path in closure):
                for path in files.intersection(closure):
                    needed = bare_std_headers(read(path))
                    needed -= self._port.project.includes.external(self._workspace, path)
                    yield from ((path if path in touched else source, need) for need in needed)

    def _repay(self, lost: Mapping[str, set[str]]) -> None:
        """Gives each legacy source the ATen headers that it used to get through a ported header."""
        project, workspace = self._port.project, self._workspace
        for header, names in lost.items():
            if not names or not project.is_header(header):
                continue
            for source in set(project.includers(header)) - set(self._port.sources):
                have = project.includes.external(workspace, source)
                owed = names - have - (_UNDER_UMBRELLAS if have & _UMBRELLAS else set())
                if owed:
                    workspace.write(source, includes.add_includes(workspace.read(source), owed))
                    self._findings.append(Finding(Level.FIX, Span(source, 0, 0), rule="includes"))


def _language(path: str) -> str:
    return language_of(path) or ("cuda" if path.endswith(".cuh") else "c++")


def _first_include(text: str) -> tuple[int, int]:
    found = includes.legacy_includes(text, with_pybind=True)
    return (found[0].start, found[-1].end) if found else (0, 0)
