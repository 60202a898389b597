"""Follows `#include` lines through the project's own headers, in every `#if` branch."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from migrator.core.workspace import Workspace, as_bytes, readable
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
    """Each included name, and whether it stands in quotes."""
    found = _INCLUDE.findall(without_comments(text))
    return tuple((readable(name), bracket == '"') for bracket, name in found)


class Includes:
    def __init__(
        self,
        files: Iterable[str],
        folders: Iterable[str] | Callable[[str], Iterable[str]],
    ) -> None:
        """`folders` are searched in order. A function gives those of each compiled file."""
        shared = () if callable(folders) else tuple(folders)
        self.folders_of = cache(folders if callable(folders) else lambda _: shared)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in files:
            self._by_name[posixpath.basename(path)].append(path)
        self.guessed: set[str] = set()  # include folders that the build script did not reveal

    def resolve(
        self, workspace: Workspace, includer: str, name: str, quoted: bool, source: str = ""
    ) -> str | None:
        """`source` is the file that is being compiled, if the includer is a header of it."""
        beside = [posixpath.dirname(includer)] if quoted else []
        for folder in (*beside, *self.folders_of(source or includer)):
            path = posixpath.normpath(posixpath.join(folder, name))
            if not os.path.isabs(folder) and workspace.exists(path):
                return path
        twins = [p for p in self._by_name[posixpath.basename(name)] if f"/{p}".endswith(f"/{name}")]
        if not twins or is_legacy_header(name) or is_pybind_header(name):
            return None
        if not (quoted or "/" in name):
            return None
        nearest = max(twins, key=lambda path: len(posixpath.commonpath([path, includer])))
        self.guessed.add(nearest.removesuffix(name) or ".")
        return nearest if workspace.exists(nearest) else None

    def closure(self, workspace: Workspace, path: str) -> list[str]:
        """The file, then each header in the project's tree that it reaches."""
        reached = [path]
        for file in reached:
            for name, quoted in includes_in(workspace.read(file)):
                header = self.resolve(workspace, file, name, quoted, path)
                if header and header not in reached:
                    reached.append(header)
        return reached

    def external(self, workspace: Workspace, path: str) -> set[str]:
        """The names of the headers outside the project that the file reaches."""
        return {
            name
            for file in self.closure(workspace, path)
            for name, quoted in includes_in(workspace.read(file))
            if not self.resolve(workspace, file, name, quoted, path)
        }
