"""Tells, before any parse, which of a source's headers are not installed."""

from __future__ import annotations

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from clang import cindex

from migrator.core.workspace import Workspace, readable
from migrator.cpp.lex.source import lex_directives
from migrator.cpp.parse.toolchain import Toolchain
from migrator.cpp.parse.tree import Diagnostic
from migrator.engine.reading.flags import search_flags
from migrator.model.files import all_headers, language_of
from migrator.model.includes import Inclusion, is_legacy_header
from migrator.model.project import Project


class Headers(NamedTuple):
    """What one source includes, in any branch."""

    source: str
    inclusions: list[Inclusion]
    missing: tuple[str, ...]

    @property
    def files(self) -> list[str]:
        """The source, then each header in the project's tree that it reaches."""
        return list(dict.fromkeys([self.source, *(x.header for x in self.inclusions if x.header)]))

    @property
    def external(self) -> set[str]:
        return {inclusion.name for inclusion in self.inclusions if inclusion.header is None}


class HeaderSearch:
    def __init__(self, project: Project, toolchain: Toolchain) -> None:
        self._project, self._toolchain = project, toolchain
        self._installed: dict[tuple[str, ...], dict[str, bool]] = defaultdict(dict)

    def headers_of(self, workspace: Workspace, path: str) -> Headers:
        """A header that is not installed is looked for in the whole tree, vendored code too."""
        includes = self._project.includes
        while True:
            inclusions = list(includes.inclusions(workspace, path))
            missing = self._missing(path, {x.name for x in inclusions if x.header is None})
            wanted = (name for name in missing if not is_legacy_header(name))
            if not [x for x in wanted if includes.adopt(x, self._in_tree[posixpath.basename(x)])]:
                return Headers(path, inclusions, missing)

    @cached_property
    def _in_tree(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in all_headers(self._project.request.root):
            by_name[posixpath.basename(path)].append(path)
        return by_name

    def _missing(self, path: str, names: set[str]) -> tuple[str, ...]:
        # Under `-x cuda` the probe would read CUDA's runtime, and its folders are the same.
        language = "objective-c++" if language_of(path) == "objective-c++" else "c++"
        flags = (*self._toolchain.arguments(language), *search_flags(self._project, path))
        installed = self._installed[flags]
        for name in names - installed.keys():
            is_standard = "." not in name and "/" not in name
            if is_standard or os.path.isfile(self._toolchain.include / name):
                installed[name] = True
        if unknown := sorted(names - installed.keys()):
            absent = _probe(unknown, flags)
            installed.update((name, name not in absent) for name in unknown)
        return tuple(sorted(name for name in names if not installed[name]))


def _probe(names: list[str], flags: tuple[str, ...]) -> Collection[str]:
    """Those of the names that clang does not find. It knows the system's folders."""
    tests = (
        f"#if !__has_include(<{x}>)\n#error {index}\n#endif\n" for index, x in enumerate(names)
    )
    text = "".join(tests).encode("utf-8", "surrogateescape")
    unit = cindex.Index.create().parse("probe.cpp", list(flags), [("probe.cpp", text)])
    return {names[int(error.spelling)] for error in unit.diagnostics if error.spelling.isdigit()}


def first_lacking(workspace: Workspace, headers: Headers) -> Diagnostic | None:
    """The error of the first missing header that no `#if` stands between the source and."""
    if not headers.missing:
        return None
    resolved = {(x.includer, x.name): x.header for x in headers.inclusions}
    reached = [headers.source]
    for path in reached:
        source = lex_directives(workspace.read(path))
        for line in (line for line in source.includes if not line.depth):
            name = readable(line.header)
            header = resolved.get((path, name))
            if header is None and name in headers.missing:
                number, _ = source.position(line.start)
                text = f"'{name}' file not found"
                return Diagnostic(path, line.start, number, text, True, (path, line.start))
            if header and header not in reached:
                reached.append(header)
    return None
