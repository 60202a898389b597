"""The operation that puts a new file into the wheel or the source distribution."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from migrator.build.distribution import Distribution, distribution_folder, read_toml
from migrator.build.edit.cmake_script import editing_cmake
from migrator.build.edit.operation import BuildEdit, Way, current, no_edit
from migrator.build.edit.setup_script import append_to_argument, editing, setup_calls
from migrator.build.edit.toml_file import editing_toml
from migrator.build.info import BuildInfo, Extension, is_kernel_builder, is_python
from migrator.build.reading import read_again
from migrator.build.scripts.kernel_builder import files_by_backend
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace, as_bytes

_COPY = """\
add_custom_command(TARGET {target} POST_BUILD COMMAND ${{CMAKE_COMMAND}} -E copy_if_different
  {file} $<TARGET_FILE_DIR:{target}>)"""
_HEADER_LINE = re.compile(r"include \S+\.h")


@dataclass(frozen=True)
class ShipFile(BuildEdit):
    """Ship a file with a library: Python in the wheel, and anything else in the sdist."""

    library: Extension
    path: str

    @property
    def script(self) -> str:
        return self.library.script

    @property
    def advice(self) -> str:
        return f"Make the build ship {self.path} with {self.library.name}."

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        if is_kernel_builder(self.script):
            return [no_edit, self._list_for_kernel_builder]
        return [no_edit, self._install if is_python(self.path) else self._add_to_manifest]

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        package = self._distribution(workspace)
        if is_kernel_builder(self.script):
            is_shipped = self._kernel_builder_takes(workspace)
        elif not is_python(self.path):
            is_shipped = package is None or package.packs(self.path)
        else:
            is_shipped = (package and package.installs(self.path)) or self._cmake_installs(
                workspace
            )
        if not is_shipped:
            raise CannotPort(f"{self.script} is not known to ship {self.path}")

    def _distribution(self, workspace: Workspace) -> Distribution | None:
        folder = distribution_folder(workspace, self.script)
        if folder is None:
            return None
        package = Distribution(workspace, read_again(self.build, workspace), folder)
        if package.name_of(self.path).startswith("../"):
            raise CannotPort(f"{self.path} lies outside the package of {self.script}")
        return package

    def _kernel_builder_takes(self, workspace: Workspace) -> bool:
        """It builds from a copy that holds only the listed files and the package's Python."""
        if is_python(self.path):
            return self.path.startswith(f"{self.library.directory}/")
        lists = files_by_backend(read_toml(workspace, self.script)).values()
        return all(self._relative_name in names for names in lists)

    def _list_for_kernel_builder(self, workspace: Workspace) -> None:
        with editing_toml(workspace, self.script) as document:
            sources = document["torch"]["src"]
            earlier = [index for index, name in enumerate(sources) if name < self._relative_name]
            sources.insert(max(earlier, default=0) + 1, self._relative_name)

    def _add_to_manifest(self, workspace: Workspace) -> None:
        package = self._distribution(workspace)
        assert package, "without a distribution there is nothing to pack"
        manifest = package.path("MANIFEST.in")
        text = workspace.read_or_none(manifest) or ""
        # A manifest has no way to quote a space.
        line = f"include {as_bytes(package.name_of(self.path)).replace(' ', '?')}"
        lines = text.splitlines()
        # Among the `include` lines at the end it takes a place that no order of ports changes.
        at = len(lines)
        while at and _HEADER_LINE.fullmatch(lines[at - 1]) and lines[at - 1] > line:
            at -= 1
        lines.insert(at, line)
        workspace.write(manifest, "\n".join(lines) + "\n")

    def _install(self, workspace: Workspace) -> None:
        package = self._distribution(workspace)
        if package and package.backend == "setuptools":
            self._add_to_py_modules(workspace, package)
        elif not is_python(self.script):
            self._install_with_cmake(workspace)

    def _add_to_py_modules(self, workspace: Workspace, package: Distribution) -> None:
        module = next(package.modules_at(self.path), "")
        init = posixpath.join(posixpath.dirname(self.path), "__init__.py")
        if not all(part.isidentifier() for part in module.split(".")):
            raise CannotPort(f"{self.path} is in no folder that holds the package's modules")
        if "." in module and workspace.exists(init):
            # setuptools would install the package's `__init__.py` too, without what it imports.
            raise CannotPort(f"{package.setup.script} is not known to install {init}")
        if package.discovers:
            raise CannotPort("listing a module would switch off setuptools' search for packages")
        if {"py-modules", "packages"} & set(
            package.tool("setuptools")
        ) and not package.setup.py_modules:
            with editing_toml(workspace, package.path("pyproject.toml")) as document:
                document["tool"]["setuptools"].setdefault("py-modules", []).append(module)
        elif package.cfg_list("py_modules") is not None:
            raise CannotPort("setup.cfg lists the modules")
        else:
            with editing(workspace, package.setup.script) as file:
                for call in setup_calls(file):
                    append_to_argument(file, call, "py_modules", f'"{module}"')

    def _install_with_cmake(self, workspace: Workspace) -> None:
        """The file goes where the library goes: in the build folder, and when installed."""
        library = current(read_again(self.build, workspace), self.library)
        with editing_cmake(workspace, self.script) as file:
            for declaration in file.declarations([library]):
                target = file.source(declaration.arguments[0])
                file.insert_after(declaration, _COPY.format(target=target, file=self._cmake_path))
                for command in file.commands_on(declaration):
                    words = [file.source(argument) for argument in command.arguments]
                    if command.name == "install" and "DESTINATION" in words:
                        start = words.index("LIBRARY") if "LIBRARY" in words else 0
                        folder = words[words.index("DESTINATION", start) + 1]
                        line = f"install(FILES {self._cmake_path} DESTINATION {folder})"
                        file.insert_after(command, line)

    @property
    def _cmake_path(self) -> str:
        return f'"${{CMAKE_CURRENT_LIST_DIR}}/{self._relative_name}"'

    @property
    def _relative_name(self) -> str:
        return posixpath.relpath(self.path, posixpath.dirname(self.script) or ".")

    def _cmake_installs(self, workspace: Workspace) -> bool:
        if is_python(self.script):
            return False
        return as_bytes(self._cmake_path) in workspace.read(self.script)
