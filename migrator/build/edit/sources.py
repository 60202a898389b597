"""Operations that add, remove and move sources."""

from __future__ import annotations

import ast
import json
import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from migrator.build.edit.cmake_lists import CMakeLists
from migrator.build.edit.cmake_script import as_argument, editing_cmake
from migrator.build.edit.entries import Entry, additions, kind_of
from migrator.build.edit.filters import ends_like, filter_out, sources_argument
from migrator.build.edit.kernel_builder import TomlLists
from migrator.build.edit.operation import BuildEdit, Way, current, no_edit
from migrator.build.edit.python_lists import PythonLists
from migrator.build.edit.setup_script import (
    append_to_argument,
    declaring_scripts,
    editing,
    extension_calls,
    operand,
)
from migrator.build.edit.toml_file import editing_toml
from migrator.build.info import BuildInfo, Extension, is_kernel_builder, is_python
from migrator.build.reading import read_again
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace
from migrator.python.editing import PythonFile

_TOP_SCRIPTS = ("setup.py", "CMakeLists.txt", "build.toml")  # they name files from their folder
_Homes = set[tuple[str, str]]  # the keys of libraries


@dataclass(frozen=True)
class AddSource(BuildEdit):
    """Build a new file into the same libraries as `beside`, and under the same conditions."""

    path: str
    beside: str

    @property
    def script(self) -> str:
        return _script_of(self.build, self.beside)

    @property
    def advice(self) -> str:
        return f"Add {self.path} to the build, next to {self.beside}."

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [no_edit, self._copy_entries]

    def _copy_entries(self, workspace: Workspace) -> None:
        for script in self.build.scripts:
            if any(is_python(script) == is_python(x.script) for x in self._lacking(workspace)):
                with source_lists(workspace, script, self.build) as lists:
                    for model in lists.entries:
                        if self.beside in model.paths and model.can_name(self.path):
                            lists.add(self.path, model)
        for key in [library.key for library in self._lacking(workspace)]:
            # One call may declare several libraries, so an earlier edit may have served this one.
            for library in (x for x in self._lacking(workspace) if x.key == key):
                _append(workspace, library, self.path, self.beside)

    def _lacking(self, workspace: Workspace) -> list[Extension]:
        builders = read_again(self.build, workspace).builders_of(self.beside)
        return [library for library in builders if self.path not in library.sources]

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        if not homes(before, self.beside):
            raise CannotPort(f"no build script is known to compile {self.beside}")
        require_homes(before, after, {self.path: homes(before, self.beside)})


@dataclass(frozen=True)
class RemoveSource(BuildEdit):
    """Build a file into no library. The file itself may stay, or be deleted in the same phase."""

    path: str

    @property
    def script(self) -> str:
        return _script_of(self.build, self.path)

    @property
    def advice(self) -> str:
        return f"Take {self.path} out of the build."

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [self._remove]

    def _remove(self, workspace: Workspace) -> None:
        for script in self.build.scripts:
            _drop_entries(workspace, script, self.build, [self.path])
        while libraries := self._builders(workspace):
            filter_out(workspace, libraries[0], [self.path])
            if libraries[0].key in (library.key for library in self._builders(workspace)):
                return

    def _builders(self, workspace: Workspace) -> list[Extension]:
        """No glob finds a deleted file, but a script may still spell its name."""
        return read_again(self.build, workspace, deleted=[self.path]).builders_of(self.path)

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        require_homes(before, after, {self.path: set()})
        for library in self._builders(workspace):
            raise CannotPort(f"{library.script} would still name {self.path}")
        for library in before.libraries:
            current(after, library)


@dataclass(frozen=True)
class MoveSource(BuildEdit):
    """Build a file into the library `to`, and into no other library of that kind of script."""

    path: str
    to: Extension

    @property
    def script(self) -> str:
        return self.to.script

    @property
    def advice(self) -> str:
        return f"Build {self.path} into {self.to.name}."

    @property
    def subject(self) -> str:
        return f"the library of {self.path} in {self.script}"

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [no_edit, *(partial(self._move, any_kind) for any_kind in (False, True))]

    def _move(self, any_kind: bool, workspace: Workspace) -> None:
        """The new entry follows one of the same kind, which is under the right condition."""
        _drop_entries(workspace, self.script, self.build, [self.path])
        with source_lists(workspace, self.script, self.build) as lists:
            models = [listed for listed in lists.entries if listed.paths[0] in self.to.sources]
            for path, model in additions(self.path, models, any_kind and lists.only_marks):
                lists.add(path, model)
        library = current(read_again(self.build, workspace), self.to)
        if any_kind and self.path not in library.sources:
            _append(workspace, library, self.path)
        for other in self._others(read_again(self.build, workspace)):
            filter_out(workspace, current(read_again(self.build, workspace), other), [self.path])

    def _others(self, build: BuildInfo) -> list[Extension]:
        alike = (
            x for x in build.builders_of(self.path) if is_python(x.script) == is_python(self.script)
        )
        return [library for library in alike if library.sites != current(build, self.to).sites]

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        left = {library.key for library in self._others(before)}
        require_homes(before, after, {self.path: homes(before, self.path) - left | {self.to.key}})
        for library in before.libraries:
            current(after, library)


@dataclass(frozen=True)
class ListAsStable(BuildEdit):
    """Add files to the script's list of stable sources, if it has one.

    That may move them to another library, and may leave their old library with no source.
    """

    path: str  # of the script
    sources: tuple[str, ...]

    @property
    def script(self) -> str:
        return self.path

    @property
    def advice(self) -> str:
        return f"Add the ported files to the stable list in {self.path}."

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [self._join, self._join_and_leave_other_lists]

    def _join(self, workspace: Workspace) -> None:
        with source_lists(workspace, self.path, self.build) as lists:
            stable, any_kind = lists.stable_entries, lists.only_marks
            for source in self.sources:
                for path, model in additions(source, stable, any_kind):
                    lists.add(path, model)

    def _join_and_leave_other_lists(self, workspace: Workspace) -> None:
        self._join(workspace)
        with source_lists(workspace, self.path, self.build) as lists:
            stable = lists.stable_entries
            joined = {listed.paths[0] for listed in stable} & set(self.sources)
            for listed in lists.entries:
                if listed.paths[0] in joined and listed not in stable:
                    lists.drop(listed)

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        for path in self.sources:
            if len(homes(after, path)) != len(homes(before, path)):
                raise CannotPort(f"{path} would be built twice, or not at all")
        require_homes(before, after, {path: homes(after, path) for path in self.sources})


def homes(build: BuildInfo, path: str) -> _Homes:
    return {library.key for library in build.builders_of(path)}


def require_homes(before: BuildInfo, after: BuildInfo, wanted: dict[str, _Homes]) -> None:
    """The files must be in the wanted libraries, and all other files where they were."""
    for path in sorted({*after.files, *wanted}):
        found, right = homes(after, path), wanted.get(path, homes(before, path))
        if found != right:
            script, name = min(found ^ right)
            verb = "would be" if (script, name) in found else "would not be"
            raise CannotPort(f"{path} {verb} built into {name} by {script}")


@contextmanager
def source_lists(workspace: Workspace, script: str, build: BuildInfo) -> Iterator[Any]:
    """The script's `PythonLists`, `TomlLists` or `CMakeLists`, which have the same methods."""
    folder = posixpath.dirname(script)
    files = {*build.files, *read_again(build, workspace).files}
    # An entry leaves the script's own folder out, so a namesake outside it is a worse guess.
    nearby = [path for path in files if not folder or path.startswith(f"{folder}/")]
    sources = sorted(nearby if posixpath.basename(script) in _TOP_SCRIPTS and nearby else files)
    if is_python(script):
        with editing(workspace, script) as file:
            yield PythonLists(file, sources)
    elif is_kernel_builder(script):
        with editing_toml(workspace, script) as document:
            yield TomlLists(document, sources)
    else:
        with editing_cmake(workspace, script) as cmake:
            yield CMakeLists(cmake, sources)


def _drop_entries(
    workspace: Workspace, script: str, build: BuildInfo, paths: Collection[str]
) -> None:
    if any(posixpath.basename(path) in workspace.read(script) for path in paths):
        with source_lists(workspace, script, build) as lists:
            entries: Sequence[Entry[Any]] = lists.entries
            for listed in entries:
                if listed.paths[0] in paths:
                    lists.drop(listed)


def _append(workspace: Workspace, library: Extension, path: str, beside: str = "") -> None:
    """Name the file in the library's own call. Only Python can tie it to the file `beside`."""
    is_tied = bool(beside) and is_python(library.script)
    if kind_of(path) != "host" and not is_tied:
        raise CannotPort(f"{library.script} has no list that shows when {path} is to be built")
    name = posixpath.relpath(path, posixpath.dirname(library.script) or ".")
    for script in declaring_scripts([library]):
        if is_python(script):
            with editing(workspace, script) as file:
                for call in extension_calls(file, [library]):
                    item = json.dumps(name, ensure_ascii=False)
                    if is_tied:
                        sources = _own_sources(file, sources_argument(file, call))
                        item = f"*({item} for path in {sources} if {ends_like(library, [beside])})"
                    append_to_argument(file, call, "sources", item)
        else:
            with editing_cmake(workspace, script) as cmake:
                for command in cmake.declarations([library]):
                    cmake.add_argument(command.arguments[-1], as_argument(name))


def _own_sources(file: PythonFile, sources: ast.expr) -> str:
    """The script's own expression for the sources, without the files that were tied to them."""
    match sources:
        case ast.List([ast.Starred(own), *rest]) if all(
            isinstance(getattr(item, "value", None), ast.GeneratorExp) for item in rest
        ):
            return operand(file, own)
    return operand(file, sources)


def _script_of(build: BuildInfo, path: str) -> str:
    return next((library.script for library in build.builders_of(path)), path)
