"""Follows `#include` lines through the project's own headers, in every `#if` branch."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from migrator.core.workspace import Workspace, as_bytes, readable
from migrator.cpp.lex.conditions import without_dead_branches
from migrator.cpp.lex.tokens import without_comments

_INCLUDE = re.compile(r'#[ \t]*(?:include|import)[ \t]*([<"])([^>"\n]+)')
_LEGACY = re.compile(
    r"(ATen|c10|THC|TH|caffe2)/"
    r"|torch/(?!headeronly/|csrc/stable/|csrc/inductor/aoti_torch/(c|generated)/)"
)


def is_legacy_header(name: str) -> bool:
    """Whether it is one of torch's headers outside the stable ABI."""
    return bool(_LEGACY.match(name))


def is_pybind_header(name: str) -> bool:
    return name.startswith("pybind11/")


def relative_include(includer: str, header: str) -> str:
    """The name by which one file of the project includes another."""
    return as_bytes(posixpath.relpath(header, posixpath.dirname(includer) or "."))


@lru_cache(maxsize=4096)
def includes_in(text: str) -> tuple[tuple[str, bool], ...]:
    """Each name that some build includes, and whether it stands in quotes."""
    found = _INCLUDE.findall(without_comments(without_dead_branches(text)))
    return tuple((readable(name), bracket == '"') for bracket, name in found)


class Inclusion(NamedTuple):
    includer: str
    name: str
    header: str | None  # None if it is not in the project's tree
    guessed_folder: str = ""  # where it was found, if no build names that folder


class Includes:
    def __init__(
        self,
        files: Iterable[str],
        folders: Iterable[str] | Callable[[str], Iterable[str]],
        forced: Callable[[str], Iterable[str]] = lambda _: (),
    ) -> None:
        """`folders` are searched in order. A function gives those of each compiled file.

        `forced` gives the names that the build includes before a file, with `-include`.
        """
        shared = () if callable(folders) else tuple(folders)
        self.folders_of = cache(folders if callable(folders) else lambda _: shared)
        self._forced = cache(forced)
        self._files = set(files)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self._files):
            self._by_name[posixpath.basename(path)].append(path)
        self._adopted: dict[str, list[str]] = {}

    def adopt(self, name: str, headers: Iterable[str]) -> bool:
        """Let the name resolve to one of these files. Returns whether that is new."""
        found = [path for path in headers if f"/{path}".endswith(f"/{name}")]
        if not found or name in self._adopted:
            return False
        self._adopted[name] = found
        return True

    def is_adopted(self, name: str) -> bool:
        return name in self._adopted

    def resolve(
        self, workspace: Workspace, includer: str, name: str, quoted: bool, source: str = ""
    ) -> str | None:
        """`source` is the file that is being compiled, if the includer is a header of it."""
        return self._inclusion(workspace, includer, name, quoted, source or includer).header

    def _inclusion(
        self, workspace: Workspace, includer: str, name: str, quoted: bool, source: str
    ) -> Inclusion:
        beside = (posixpath.dirname(includer),) if quoted else ()
        for path in _candidates((*beside, *self.folders_of(source)), name):
            if workspace.exists(path):
                return Inclusion(includer, name, self._behind_links(workspace, path))
        namesakes = self._adopted.get(name) or self._namesakes(name, quoted)
        if namesakes:
            nearest = max(
                namesakes, key=lambda x: (len(posixpath.commonpath([x, includer])), -len(x))
            )
            if workspace.exists(nearest):
                return Inclusion(includer, name, nearest, nearest.removesuffix(name) or ".")
        return Inclusion(includer, name, None)

    def _namesakes(self, name: str, quoted: bool) -> list[str]:
        """`<math.h>` is the system's, even if the project has a file of that name."""
        paths = self._by_name.get(posixpath.basename(name), ())
        if not paths or is_legacy_header(name) or is_pybind_header(name):
            return []
        return [x for x in paths if f"/{x}".endswith(f"/{name}")] if quoted or "/" in name else []

    def _behind_links(self, workspace: Workspace, path: str) -> str:
        """A link to one of the project's files is that file."""
        if path in self._files:
            return path
        root = os.path.realpath(workspace.root)
        target = os.path.relpath(os.path.realpath(os.path.join(root, path)), root)
        return target if target in self._files else path

    def inclusions(self, workspace: Workspace, path: str) -> Iterator[Inclusion]:
        """Each `#include` of the file and of the headers in the project's tree that it reaches."""
        reached, seen = [path], {path}
        for file in reached:
            names = includes_in(workspace.read(file))
            if file == path:
                names = (*((name, True) for name in self._forced(path)), *names)
            for name, quoted in names:
                inclusion = self._inclusion(workspace, file, name, quoted, path)
                yield inclusion
                if inclusion.header and inclusion.header not in seen:
                    seen.add(inclusion.header)
                    reached.append(inclusion.header)

    def closure(self, workspace: Workspace, path: str) -> list[str]:
        """The file, then each header in the project's tree that it reaches."""
        headers = (inclusion.header for inclusion in self.inclusions(workspace, path))
        return list(dict.fromkeys([path, *filter(None, headers)]))

    def external(self, workspace: Workspace, path: str) -> set[str]:
        """The names of the headers outside the project that the file reaches."""
        return {x.name for x in self.inclusions(workspace, path) if x.header is None}


@lru_cache(maxsize=1 << 14)
def _candidates(folders: tuple[str, ...], name: str) -> tuple[str, ...]:
    paths = (posixpath.join(folder, name) for folder in folders)
    return tuple(posixpath.normpath(path) for path in paths if not os.path.isabs(path))
