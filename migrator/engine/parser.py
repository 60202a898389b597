"""Turns the project's sources into jobs, and runs them on sound precompiled headers."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from migrator.core.errors import MigrateError
from migrator.core.release import Release
from migrator.core.workspace import Workspace, as_bytes
from migrator.cpp.lex.source import lex
from migrator.cpp.parse import preludes
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.pch import Precompiled, ensure_sound
from migrator.cpp.parse.toolchain import CUDA_DEFINES, Toolchain
from migrator.cpp.parse.workers import Failure, Workers
from migrator.engine.result_cache import Remembered, trim
from migrator.metal.files import shader_files
from migrator.model.file_flags import macro_flags
from migrator.model.files import language_of
from migrator.model.includes import includes_in, is_pybind_header
from migrator.model.project import UNFINISHED, Project

MAX_NESTING = 200
_R = TypeVar("_R")
_FOLDER_FLAGS = ("-isystem", "-iquote", "-idirafter", "-I")
_WITH_VALUE = (*_FOLDER_FLAGS, "-include", "-D", "-U")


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
        self._file_flags = dict(project.build.file_flags)
        self._sound: set[Precompiled] = set()

    def job(self, workspace: Workspace, path: str, target: Release, *, stable: bool) -> Job:
        """Raises `MigrateError` if the source or one of its headers cannot be read."""
        project, language = self._project, language_of(path)
        closure = project.includes.closure(workspace, path)
        texts = {file: self._text(workspace, file, path) for file in closure}
        editable = tuple(file for file in texts if file in self._own)
        if not stable:
            _check_nesting(editable, texts)
        flags = self._flags(path, closure)
        undefined = {name for name in CUDA_DEFINES if f"-U{name}" in flags}
        headers = project.includes.external(workspace, path)
        extension = project.build.extension_of(path)
        if "torch/torch.h" in headers and not (extension and extension.script.endswith(".txt")):
            headers.add("torch/extension.h")  # it does under setuptools, and not under CMake
        if stable:
            if not _always_includes_pybind(texts.values()):
                headers = {name for name in headers if not is_pybind_header(name)}
            header = preludes.stable_header(self._toolchain, language, headers, undefined, target)
        else:
            header = preludes.legacy_header(self._toolchain, language, headers, undefined)
        if stable or UNFINISHED in texts[path]:
            flags += _shim_switches(language, [project.text(file) for file in editable])
        module = extension.name if extension else ""
        flags.append(f"-DTORCH_EXTENSION_NAME={module.rpartition('.')[2] or '_C'}")
        root = project.request.root
        shaders: dict[str, str] = {}
        if language == "objective-c++" and not stable:
            shaders = shader_files(project)
            flags += _embedded_library_macros(texts.values(), flags)
        return Job(
            root,
            path,
            language,
            target,
            module,
            texts,
            editable,
            header,
            tuple(flags),
            shaders=shaders,
        )

    def _flags(self, path: str, closure: Sequence[str]) -> list[str]:
        project = self._project
        # A folder that holds a header of this source goes before the guesses for other sources.
        guessed = sorted(
            project.includes.guessed,
            key=lambda folder: (not any(x.startswith(f"{folder}/") for x in closure), folder),
        )
        flags = [f"-I{folder}" for folder in (*project.includes.folders_of(path), *guessed)]
        flags += macro_flags(project.build, path)
        flags += _preprocessor_flags(self._file_flags.get(path, ()))
        flags += _preprocessor_flags(project.request.flags)
        flags = [flag for flag in flags if "TORCH_TARGET_VERSION" not in flag]
        flags = [flag for flag in flags if not flag.startswith("-DTORCH_STABLE_ONLY")]
        return [_anchored(flag, project.request.root) for flag in flags]

    def _text(self, workspace: Workspace, path: str, source: str) -> str:
        """libclang finds a file that exists only in memory by its exact, absolute name alone."""
        text, root = workspace.read(path), workspace.root
        for name, quoted in includes_in(text):
            header = self._project.includes.resolve(workspace, path, name, quoted, source)
            if header and quoted and not (root / header).exists():
                absolute = as_bytes(os.path.normpath(root / header))
                text = text.replace(f'"{as_bytes(name)}"', f'"{absolute}"')
        return text

    def run(
        self,
        verb: str,
        function: Callable[[Job], _R],
        jobs: Sequence[Job],
        is_clean: Callable[[_R], bool],
    ) -> list[_R | Failure]:
        remembered = Remembered(function)
        recalled = [remembered.recall(job) for job in jobs]
        fresh = [job for job, result in zip(jobs, recalled, strict=True) if result is None]
        if len(fresh) < len(jobs):
            self._progress(f"{verb}: {len(jobs) - len(fresh)} unchanged since an earlier run")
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
        self._ensure({job.header for job in jobs if not job.header.is_built()})
        results = self._run(verb, function, jobs)
        failed = [i for i, r in enumerate(results) if isinstance(r, Failure) or not is_clean(r)]
        rebuilt = self._ensure({jobs[index].header for index in failed} - self._sound)
        again = [index for index in failed if jobs[index].header in rebuilt]
        for index, result in zip(
            again, self._run(verb, function, [jobs[i] for i in again]), strict=True
        ):
            results[index] = result
        return results

    def _run(
        self, verb: str, function: Callable[[Job], _R], jobs: Sequence[Job]
    ) -> list[_R | Failure]:
        results: dict[int, _R | Failure] = {}
        for index, result in self._workers.run(function, jobs):
            results[index] = result
            self._progress(f"{verb} {len(results)}/{len(jobs)} {jobs[index].path}")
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


def _embedded_library_macros(texts: Iterable[str], flags: Sequence[str]) -> list[str]:
    """kernel-builder defines these for every Metal source."""
    name = "EMBEDDED_METALLIB_HEADER"
    if any(name in flag for flag in flags) or not any(name in text for text in texts):
        return []
    return [f"-D{name}=<embedded_metallib.h>", "-DEMBEDDED_METALLIB_NAMESPACE=embedded_metallib"]


def _always_includes_pybind(texts: Iterable[str]) -> bool:
    found = (each for text in texts if "pybind11/" in text for each in lex(text).includes)
    return any(is_pybind_header(each.header) and not each.depth for each in found)


def _check_nesting(paths: Sequence[str], texts: dict[str, str]) -> None:
    for path in paths:
        if max(run.depth for run in lex(texts[path]).runs) > MAX_NESTING:
            raise MigrateError(
                f"{path} nests brackets beyond the limit of {MAX_NESTING}; split the expression"
            )


def _shim_switches(language: str, texts: list[str]) -> list[str]:
    """torch hides its device shims without these. A project that tests the macro decides itself."""
    if language == "objective-c++":
        return ["-DUSE_MPS", "-UUSE_CUDA"]  # the build's defines are those of a CUDA build
    tests = (each for text in texts for each in lex(text).conditions)
    decides = any(token.text == "USE_CUDA" for each in tests for token in each.run.tokens)
    return [] if decides and language != "cuda" else ["-DUSE_CUDA"]


def _anchored(flag: str, root: Path) -> str:
    """A folder in a flag is relative to the project."""
    option = next((each for each in _FOLDER_FLAGS if flag.startswith(each)), "")
    return f"{option}{root / flag.removeprefix(option)}" if option else flag


def _preprocessor_flags(flags: Sequence[str]) -> list[str]:
    """Other flags would clash with the precompiled header, or belong to another compiler."""
    kept, words = [], iter(flags)
    for flag in words:
        if flag in _WITH_VALUE:
            flag += next(words, "")
        if flag.startswith(_WITH_VALUE):
            kept.append(flag)
    return kept
