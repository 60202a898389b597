"""The operation that builds a distribution's libraries against Python's limited API."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass

from migrator.build.distribution import Distribution, distribution_folder
from migrator.build.edit.cmake_script import CMakeFile, editing_cmake
from migrator.build.edit.operation import BuildEdit, Way, current
from migrator.build.edit.setup_script import (
    argument,
    assigned_values,
    declaring_scripts,
    define_constant,
    editing,
    extension_calls,
    setup_calls,
    unused_name,
)
from migrator.build.edit.sources import require_homes
from migrator.build.edit.toml_file import editing_toml, set_toml
from migrator.build.info import BuildInfo, Extension, is_python
from migrator.build.reading import read_again
from migrator.build.scripts.cmake_syntax import Command
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace
from migrator.python.editing import PythonFile

# torch's BuildExtension compiles against the limited API of the oldest Python that torch supports.
OLDEST_PYTHON = "3.10"
_TAG = f"cp{OLDEST_PYTHON.replace('.', '')}"
_KEY = "py_limited_api"
_COMMENT = "# One build serves every Python but a free-threaded one, which has no limited API."
_HAS_GIL = 'not sysconfig.get_config_var("Py_GIL_DISABLED")'
_CMAKE_SWITCH = """\
{comment}
find_package({python} COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
if(TARGET {python}::SABIModule AND NOT {python}_SOABI MATCHES "[0-9]t")
  set(LIMITED_API USE_SABI {version})
endif()"""
_MODULE_COMMAND = re.compile(r"python3?_add_library|pybind11_add_module")
_PYBIND_OPTIONS = ("SHARED", "MODULE", "NO_EXTRAS", "THIN_LTO", "OPT_SIZE", "WITHOUT_SOABI")
_ONE_PYTHON = re.compile(
    r"SOABI|EXTENSION_SUFFIX|MODULE_EXTENSION|Python3?(::(Module|Python)|_LIBRARIES)"
)


@dataclass(frozen=True)
class LimitPythonApi(BuildEdit):
    """Build one abi3 wheel, except on a free-threaded Python. Name all of a wheel's libraries."""

    libraries: tuple[Extension, ...]

    @property
    def script(self) -> str:
        return self.libraries[0].script

    @property
    def advice(self) -> str:
        return f"Build with Py_LIMITED_API, and tag the wheel {_TAG}-abi3."

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [self._in_python if is_python(self.script) else self._in_cmake]

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        require_homes(before, after, {})

    def _current(self, workspace: Workspace) -> list[Extension]:
        return [current(read_again(self.build, workspace), library) for library in self.libraries]

    def _in_python(self, workspace: Workspace) -> None:
        libraries = self._current(workspace)
        if declaring_scripts(libraries) != [self.script]:
            raise CannotPort(f"{self.script} leaves its extensions to another file")
        with editing(workspace, self.script) as file:
            is_there = f"\nLIMITED_API = {_HAS_GIL}\n" in file.text
            switch = "LIMITED_API" if is_there else unused_name(file.text, "LIMITED_API")
            for value in {_limit(file, call, switch) for call in extension_calls(file, libraries)}:
                if value:
                    file.replace(value, switch)
            for call in setup_calls(file):
                _tag_wheel(file, call, switch)
        if not is_there and re.search(rf"(?<![\w\"'-]){switch}\b", workspace.read(self.script)):
            code = f"{_COMMENT}\n{switch} = {_HAS_GIL}"
            define_constant(workspace, self.script, switch, code, needs="sysconfig")

    def _in_cmake(self, workspace: Workspace) -> None:
        folder = distribution_folder(workspace, self.script)
        package = None if folder is None else Distribution(workspace, self.build, folder)
        if package and package.backend != "scikit_build_core":
            raise CannotPort("the script that runs CMake may look for the libraries by their names")
        for script in declaring_scripts(self.libraries):
            libraries = self._current(workspace)
            with editing_cmake(workspace, script) as file:
                _limit_targets(file, file.declarations(libraries))
        if package and "py-api" not in package.tool("scikit-build").get("wheel", {}):
            with editing_toml(workspace, package.path("pyproject.toml")) as document:
                set_toml(document, ("tool", "scikit-build", "wheel", "py-api"), _TAG)


def _limit(file: PythonFile, call: ast.Call, switch: str) -> ast.expr | None:
    """Returns the `False` that switches the limited API off, if the script has one."""
    value = argument(file, call, _KEY)
    if value is None:
        file.add(call, f"{_KEY}={switch}")
    elif isinstance(value, ast.Name):
        values = assigned_values(file, value)
        value = values[0] if len(values) == 1 else None
    return value if isinstance(value, ast.Constant) and not value.value else None


def _tag_wheel(file: PythonFile, call: ast.Call, switch: str) -> None:
    tag = f'{{"{_KEY}": "{_TAG}"}}'
    options = argument(file, call, "options")
    if options is None:
        file.add(call, f'options={{"bdist_wheel": {tag}}} if {switch} else {{}}')
    elif re.search(rf"[\"']{_KEY}[\"']\s*:\s*f?[\"']cp", file.text):
        return
    elif isinstance(options, ast.Dict) and "bdist_wheel" not in file.source(options):
        file.add(options, f'"bdist_wheel": {tag} if {switch} else {{}}')
    else:
        raise CannotPort(f"{file.path}:{call.lineno} has `options` of its own; add {tag}")


def _limit_targets(file: CMakeFile, declarations: list[Command]) -> None:
    """A plain library needs no edit, unless the script ties it to one Python by hand."""
    modules = [command for command in declarations if _MODULE_COMMAND.fullmatch(command.name)]
    for declaration in declarations:
        for command in file.commands_on(declaration)[1:]:
            if tie := _ONE_PYTHON.search(file.source(command)):
                raise CannotPort(f"{file.path} gives a library {tie[0]}")
    modules = [x for x in modules if not re.search(r"USE_SABI|LIMITED_API", file.source(x))]
    if not modules:
        return
    python = "Python3" if re.search(r"(?i:find_package)\(\s*Python3\b", file.text) else "Python"
    switch = _CMAKE_SWITCH.format(comment=_COMMENT, python=python, version=OLDEST_PYTHON)
    file.insert_before(modules[0], switch)
    for command in modules:
        target, *rest = command.arguments
        if command.name == "pybind11_add_module":
            file.rename(command, f"{python}_add_library")
            suffix = "" if any(x.text == "WITHOUT_SOABI" for x in rest) else " WITH_SOABI"
            file.replace(target, f"{file.source(target)} MODULE ${{LIMITED_API}}{suffix}")
            for option in rest:
                if option.text in _PYBIND_OPTIONS:
                    file.drop(option)
        else:
            last = rest[0] if rest and rest[0].text == "MODULE" else target
            file.replace(last, f"{file.source(last)} ${{LIMITED_API}}")
