"""The project as its text shows it: files, ops, and which sources are still legacy."""

from __future__ import annotations

import re
from functools import cached_property, partial
from typing import TYPE_CHECKING

from migrator.build.scripts.old_torch import TORCH_VERSION
from migrator.core.errors import MigrateError
from migrator.core.request import Request
from migrator.core.workspace import Workspace
from migrator.cpp.lex.conditions import compiled_code
from migrator.model.binders import read_all
from migrator.model.files import LANGUAGES, is_code, language_of, list_files
from migrator.model.includes import Includes, is_legacy_header
from migrator.model.ops import Op, group_ops
from migrator.model.registrations import MARKS, Registration

if TYPE_CHECKING:
    from migrator.build.info import BuildInfo
    from migrator.model.build_conditions import BuildBranch
    from migrator.model.python_side import PythonSide

UNFINISHED = "// migrate: partly ported."
_SIDE_FOLDER = re.compile(
    r"(^|/)(tests?|testing|examples?|samples?|bench(marks?)?|docs?|tutorials?|android|ios)/"
)
_MAIN = re.compile(r"^int\s+main\s*\(", re.MULTILINE)
_INCLUDED_SOURCE = re.compile(rf'include\s*[<"].*({"|".join(map(re.escape, LANGUAGES))})[>"]')
LEGACY_CODE = re.compile(
    r"\b(?:at|c10|torch)::(?:Tensor|cuda|native|zeros|ones|empty|k[A-Z]|IntArrayRef|Dispatcher)\w*"
    r"\b(?<!namespace at::native)(?<!namespace at::cuda)"  # the project may open these for itself
    r"|\b(?:TORCH_(?:CHECK|LIBRARY|INTERNAL_ASSERT|WARN)|AT_(?:DISPATCH|ERROR|ASSERT|CUDA_CHECK))\w*"
)


class Project:
    """Every answer is about the files as they were before the run."""

    def __init__(self, request: Request, workspace: Workspace | None = None) -> None:
        if not request.root.is_dir():
            raise MigrateError(f"{request.root} is not a folder; name the project with -C")
        self.request = request
        self.workspace = workspace or Workspace(request.root)
        self.files = list_files(request.root, request.include, request.exclude)
        if workspace:
            self.files = sorted(filter(workspace.exists, {*self.files, *workspace.added}))
        self.code = [path for path in self.files if is_code(path)]
        self.unreadable: dict[str, str] = {}
        self._legacy: dict[str, bool] = {}
        self._spelled: dict[str, list[str]] = {}

    def after(self, edited: Workspace) -> Project:
        """The project as it would be with that workspace's edits."""
        return Project(self.request, edited.settled())

    def text(self, path: str) -> str:
        """The file's text, or "" after noting in `unreadable` why there is none."""
        try:
            return self.workspace.original(path)
        except MigrateError as error:
            self.unreadable[path] = str(error)
            return ""

    @cached_property
    def build(self) -> BuildInfo:
        from migrator.build.reading import read_build

        return read_build(self.workspace, self.code, self.request.build_dir)

    @cached_property
    def includes(self) -> Includes:
        from migrator.model.file_flags import forced_includes, include_folders

        folders = partial(include_folders, self.request, self.build)
        return Includes(self.code, folders, partial(forced_includes, self.request, self.build))

    @cached_property
    def _all_registrations(self) -> list[Registration]:
        return read_all(self.code, self.text, self.module_of)

    @cached_property
    def python(self) -> PythonSide:
        from migrator.model.python_side import PythonSide

        return PythonSide(self.workspace, self.files)

    def module_of(self, path: str) -> str:
        """The Python module that the file is built into, or "" if the build does not tell."""
        extension = self.build.extension_of(path)
        return extension.name if extension else ""

    @cached_property
    def _has_main_code(self) -> bool:
        return any(not _SIDE_FOLDER.search(entry.path) for entry in self._all_registrations)

    @cached_property
    def for_old_torch(self) -> dict[str, BuildBranch]:
        """The sources that only a torch without the stable ABI builds, each with that build."""
        scripts = (path for path in self.files if path.endswith("setup.py"))
        if not any(TORCH_VERSION.search(self.text(path)) for path in scripts):
            return {}
        from migrator.model.build_conditions import BuildConditions

        conditions = BuildConditions(self)
        unbuilt = (x for x in self.code if language_of(x) and not self.build.builders_of(x))
        return {path: branch for path in unbuilt if (branch := conditions.old_torch_branch(path))}

    def is_outside(self, path: str) -> bool:
        """Whether no extension is built from the file: a test, an example, a program, or old."""
        if path in self.for_old_torch:
            return True
        if _SIDE_FOLDER.search(path) and self._has_main_code:
            return self.build.extension_of(path) is None
        text = self.text(path)
        is_program = "main" in text and _MAIN.search(text) and not any(m in text for m in MARKS)
        return bool(is_program) and self.build.extension_of(path) is None

    @cached_property
    def registrations(self) -> list[Registration]:
        return [entry for entry in self._all_registrations if not self.is_outside(entry.path)]

    @cached_property
    def ops(self) -> list[Op]:
        return group_ops(self.registrations)

    @cached_property
    def _fragments(self) -> set[str]:
        """Files with a source's suffix that no build lists, but that a listed source includes."""
        if not any(_INCLUDED_SOURCE.search(self.text(path)) for path in self.code):
            return set()
        built = {path for library in self.build.libraries for path in library.sources}
        included = {path for source in built for path in self.closure(source)}
        return set(filter(language_of, included - built))

    def is_header(self, path: str) -> bool:
        """Whether the file is compiled only where another includes it, whatever its suffix."""
        return not language_of(path) or path in self._fragments

    @cached_property
    def sources(self) -> list[str]:
        """The files that are compiled by themselves."""
        return [x for x in self.code if not self.is_header(x) and not self.is_outside(x)]

    @cached_property
    def legacy_sources(self) -> list[str]:
        return [path for path in self.sources if self.is_legacy(path)]

    def closure(self, path: str) -> list[str]:
        """The file and the project's headers that it reaches, unless one is unreadable."""
        try:
            return self.includes.closure(self.workspace, path)
        except MigrateError:
            return [path]

    def includers(self, header: str) -> list[str]:
        """The sources that reach the header, tests and examples too."""
        names, reached = [header.rpartition("/")[2]], {header}
        for name in names:
            for path in self._spellers(name):
                if path not in reached:
                    reached.add(path)
                    names.append(path.rpartition("/")[2])
        sources = (path for path in sorted(reached) if not self.is_header(path))
        return [path for path in sources if header in self.closure(path)[1:]]

    def _spellers(self, name: str) -> list[str]:
        """The code files that have the name anywhere in their text."""
        if name not in self._spelled:
            self._spelled[name] = [path for path in self.code if name in self.text(path)]
        return self._spelled[name]

    def is_legacy(self, path: str) -> bool:
        if path not in self._legacy:
            try:
                headers = self.includes.external(self.workspace, path)
            except MigrateError:
                return True
            text = self.text(path)
            self._legacy[path] = (
                any(map(is_legacy_header, headers))
                or UNFINISHED in text
                or bool(LEGACY_CODE.search(compiled_code(text)))
            )
        return self._legacy[path]
