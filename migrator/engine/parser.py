"""Turns the project's sources into jobs, and runs them on sound precompiled headers."""

from __future__ import annotations

import dataclasses
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from migrator.core.errors import MigrateError
from migrator.core.release import Release
from migrator.core.workspace import Workspace, as_bytes
from migrator.cpp.lex.source import lex_directives
from migrator.cpp.parse import dialect, preludes
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.pch import Precompiled, ensure_sound
from migrator.cpp.parse.toolchain import Toolchain
from migrator.cpp.parse.workers import Failure, Workers
from migrator.engine.compose.composer import MAX_NESTING
from migrator.engine.reading import flags as parse_flags
from migrator.engine.reading.header_search import Headers, HeaderSearch, first_lacking
from migrator.engine.reading.project_index import ProjectIndex
from migrator.engine.reading.vendors import Vendors
from migrator.engine.result_cache import Remembered, trim
from migrator.metal.files import shader_files
from migrator.model.files import language_of
from migrator.model.includes import is_legacy_header, is_pybind_header
from migrator.model.project import UNFINISHED, Project

__all__ = ["MAX_NESTING", "Parser"]

_R = TypeVar("_R")
_SHORTEST_ESTIMATE = 10  # seconds


class Parser:
    def __init__(
        self,
        project: Project,
        toolchain: Toolchain,
        workers: Workers,
        progress: Callable[[str], None],
    ) -> None:
        self._project, self._toolchain, self._workers = project, toolchain, workers
        self._progress = progress
        self._own = frozenset(project.code)
        self._sound: set[Precompiled] = set()
        self._search = HeaderSearch(project, toolchain)
        self._vendors = Vendors(project, self._search)
        self._index = ProjectIndex(project, self._vendors)

    @cached_property
    def _shaders(self) -> dict[str, str]:
        return shader_files(self._project)

    def job(self, workspace: Workspace, path: str, target: Release, *, stable: bool) -> Job:
        """Raises `MigrateError` if the source or one of its headers cannot be read."""
        project, language = self._project, language_of(path)
        headers = self._search.headers_of(workspace, path)
        texts = self._texts(workspace, headers)
        own = {file: text for file, text in texts.items() if file in self._own}
        tested = {name for text in own.values() for name in dialect.identity_macros_in(text)}
        flags = [*dialect.compiler_macros(language, tested, self._toolchain.cuda)]
        flags += parse_flags.parse_flags(project, path, headers.inclusions)
        if not stable:
            flags += parse_flags.implied_flags(language, own, flags)
        if stable or UNFINISHED in texts[path]:
            flags += parse_flags.shim_switches(language, map(project.text, own))
        module = project.module_of(path)
        flags.append(f"-DTORCH_EXTENSION_NAME={module.rpartition('.')[2] or '_C'}")
        header = self._precompiled(headers, texts, flags, target if stable else None)
        job = Job(
            project.request.root,
            path,
            language,
            target,
            module,
            texts,
            tuple(own),
            header,
            tuple(flags),
            missing=headers.missing,
        )
        if stable:
            return job
        if error := first_lacking(workspace, headers) or self._vendors.why_unbuildable(path):
            return dataclasses.replace(job, unbuildable=error)
        return dataclasses.replace(
            job,
            shaders=self._shaders if language == "objective-c++" else {},
            switches=self._index.switches(path, own, flags),
            named_elsewhere=self._index.named_elsewhere(own),
            narrow_header=self._narrow_header(language, texts, flags),
        )

    def _narrow_header(
        self, language: str, texts: dict[str, str], flags: Sequence[str]
    ) -> Precompiled | None:
        if language == "objective-c++" or not self._is_narrow:
            return None
        return preludes.narrow_header(self._toolchain, language, _macros(language, texts, flags))

    @cached_property
    def _is_narrow(self) -> bool:
        """If one source needs all of ATen, the others share its header."""
        project = self._project
        sources = (path for path in project.sources if language_of(path) != "objective-c++")
        names = (x for path in sources for x in project.includes.external(project.workspace, path))
        try:
            return all(preludes.fits_narrow_header(x, is_legacy=is_legacy_header(x)) for x in names)
        except MigrateError:  # an unreadable file, which its own job reports
            return False

    def _precompiled(
        self, headers: Headers, texts: dict[str, str], flags: Sequence[str], pin: Release | None
    ) -> Precompiled:
        """The stable header for that pin, or the legacy one."""
        toolchain, language, names = self._toolchain, language_of(headers.source), headers.external
        macros = _macros(language, texts, flags)
        if pin:
            if not _always_includes_pybind(texts.values()):
                names = {name for name in names if not is_pybind_header(name)}
            return preludes.stable_header(toolchain, language, names, macros, pin)
        extension = self._project.build.extension_of(headers.source)
        if "torch/torch.h" in names and not (extension and extension.script.endswith(".txt")):
            names.add("torch/extension.h")  # it does under setuptools, and not under CMake
        return preludes.legacy_header(toolchain, language, names, macros)

    def _texts(self, workspace: Workspace, headers: Headers) -> dict[str, str]:
        """libclang finds a file that exists only in memory by its exact, absolute name alone."""
        texts, root = {path: workspace.read(path) for path in headers.files}, workspace.root
        in_memory = {path for path in texts if not os.path.exists(f"{root}/{path}")}
        for includer, name, header, _ in headers.inclusions:
            if header in in_memory:
                absolute = as_bytes(os.path.normpath(f"{root}/{header}"))
                texts[includer] = texts[includer].replace(f'"{as_bytes(name)}"', f'"{absolute}"')
        return texts

    def run(
        self,
        verb: str,
        function: Callable[[Job], _R],
        jobs: Sequence[Job],
        is_clean: Callable[[_R], bool],
    ) -> list[_R | Failure]:
        """`function` must answer a job that is `unbuildable` without a parse."""
        remembered = Remembered(function)
        recalled = [function(x) if x.unbuildable else remembered.recall(x) for x in jobs]
        fresh = [job for job, result in zip(jobs, recalled, strict=True) if result is None]
        if unchanged := sum(not job.unbuildable for job in jobs) - len(fresh):
            self._progress(f"{verb}: {unchanged} unchanged since an earlier run")
        results = iter(self._run_soundly(verb, remembered, fresh, is_clean))
        if fresh:
            trim()
        return [next(results) if result is None else result for result in recalled]

    def _run_soundly(
        self,
        verb: str,
        function: Callable[[Job], _R],
        jobs: Sequence[Job],
        is_clean: Callable[[_R], bool],
    ) -> list[_R | Failure]:
        """A job that fails may be the cache's fault, so its header is checked and it runs again."""
        jobs = _sharing_headers(jobs)
        headers = {job.first_header for job in jobs}
        self._ensure({header for header in headers if not header.is_built()})
        results = self._run(verb, function, jobs)
        failed = [i for i, r in enumerate(results) if isinstance(r, Failure) or not is_clean(r)]
        rebuilt = self._ensure({jobs[index].first_header for index in failed} - self._sound)
        again = [index for index in failed if jobs[index].first_header in rebuilt]
        for index, result in zip(
            again, self._run(verb, function, [jobs[i] for i in again]), strict=True
        ):
            results[index] = result
        return results

    def _run(
        self, verb: str, function: Callable[[Job], _R], jobs: Sequence[Job]
    ) -> list[_R | Failure]:
        results: dict[int, _R | Failure] = {}
        start = time.monotonic()
        for index, result in self._workers.run(function, jobs):
            results[index] = result
            left = _time_left(time.monotonic() - start, len(results), len(jobs))
            self._progress(f"{verb} {len(results)}/{len(jobs)}{left} {jobs[index].path}")
        return [results[index] for index in range(len(jobs))]

    def _ensure(self, headers: set[Precompiled]) -> set[Precompiled]:
        listed, rebuilt = list(headers), set[Precompiled]()
        if any(not header.is_built() for header in listed):
            self._progress("precompiling torch's headers (cached for later runs)")
        for index, result in self._workers.run(ensure_sound, listed):
            if isinstance(result, Failure):
                raise MigrateError(f"torch's headers could not be precompiled: {result.why}")
            if result:
                rebuilt.add(listed[index])
        self._sound |= headers
        if rebuilt:
            self._workers.retire()
        return rebuilt


def _sharing_headers(jobs: Sequence[Job]) -> list[Job]:
    """A header is not built for one source if another that is needed anyway is a part of it."""
    counts = Counter(job.header for job in jobs)
    lone = [header for header, count in counts.items() if count == 1 and not header.is_built()]
    by_size = sorted(counts, key=lambda header: -len(header.prelude))
    parts = {x: y for x in lone for y in by_size if preludes.lacks_only_stable_includes(y, x)}
    return [
        dataclasses.replace(job, narrow_header=parts[job.header]) if job.header in parts else job
        for job in jobs
    ]


def _macros(language: str, texts: dict[str, str], flags: Sequence[str]) -> str:
    return parse_flags.cuda_prelude_macros(flags, texts.values()) if language == "cuda" else ""


def _always_includes_pybind(texts: Iterable[str]) -> bool:
    found = (x for text in texts if "pybind11/" in text for x in lex_directives(text).includes)
    return any(is_pybind_header(line.header) and not line.depth for line in found)


def _time_left(elapsed: float, done: int, total: int) -> str:
    seconds = elapsed / done * (total - done)
    if seconds < _SHORTEST_ESTIMATE:
        return ""
    return (
        f" (about {round(seconds / 60)} min left)"
        if seconds > 90
        else f" (about {seconds:.0f} s left)"
    )
