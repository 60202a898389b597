"""The operation that defines a macro for whole libraries."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass

from migrator.build.edit.cmake_script import as_argument, editing_cmake
from migrator.build.edit.operation import BuildEdit, Way, current, no_edit
from migrator.build.edit.setup_script import (
    append_to_argument,
    declaring_scripts,
    define_constant,
    editing,
    extension_calls,
    unused_name,
)
from migrator.build.info import BuildInfo, Extension, is_python
from migrator.build.reading import read_again
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace


@dataclass(frozen=True)
class DefineMacro(BuildEdit):
    """Define a macro for every compiler of these libraries, and for no other library."""

    libraries: tuple[Extension, ...]
    name: str
    value: str | None = None
    comment: str = ""  # a sentence that the script shows above the value

    @property
    def script(self) -> str:
        return self.libraries[0].script

    @property
    def advice(self) -> str:
        return f"Define {self._define} for {' and '.join(x.name for x in self.libraries)}."

    @property
    def subject(self) -> str:
        return f"{self.name} in {sorted(library.key for library in self.libraries)}"

    @property
    def _define(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [no_edit, self._edit]

    def _edit(self, workspace: Workspace) -> None:
        for script in declaring_scripts(self.libraries):
            build = read_again(self.build, workspace)
            libraries = (current(build, library) for library in self.libraries)
            lacking = [library for library in libraries if not self._is_defined(library)]
            for library in lacking:
                for define in library.defines + library.cuda_defines:
                    if define.partition("=")[0] == self.name and define != self._define:
                        raise CannotPort(f"{library.name} is built with {define}")
            if lacking:
                (self._in_python if is_python(script) else self._in_cmake)(
                    workspace, script, lacking
                )

    def _in_python(self, workspace: Workspace, script: str, libraries: list[Extension]) -> None:
        """Macros in `define_macros` reach nvcc and hipcc as well as the host compiler."""
        value = "None" if self.value is None else json.dumps(self.value)
        with editing(workspace, script) as file:
            is_there = f"\n{self.name} = {value}\n" in file.text
            constant = self.name if is_there else unused_name(file.text, self.name)
            macro = f'("{self.name}", {constant if self.comment else value})'
            for call in extension_calls(file, libraries):
                append_to_argument(file, call, "define_macros", macro)
        if self.comment and not is_there:
            define_constant(workspace, script, constant, f"# {self.comment}\n{constant} = {value}")

    def _in_cmake(self, workspace: Workspace, script: str, libraries: list[Extension]) -> None:
        with editing_cmake(workspace, script) as file:
            for command in file.declarations(libraries):
                if command.name.startswith(("cuda_", "hip_")):
                    raise CannotPort(f"{command.name} hands no definitions of a target to nvcc")
                target, define = file.source(command.arguments[0]), as_argument(self._define)
                lines = [f"# {self.comment}"] if self.comment else []
                lines.append(f"target_compile_definitions({target} PRIVATE {define})")
                file.insert_after(command, "\n".join(lines))

    def _is_defined(self, library: Extension) -> bool:
        return self._define in library.defines and self._define in library.cuda_defines

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        named = {(library.script, library.sources) for library in self.libraries}
        keys = {library.key for library in self.libraries}
        for old in before.libraries:
            new = current(after, old)
            if old.key in keys and not self._is_defined(new):
                raise CannotPort(f"{self.name} would not reach all of {old.name}")
            # A CMake target that a setup.py names is read as two libraries with the same sources.
            is_other = old.key not in keys and (old.script, old.sources) not in named
            if is_other and self._is_defined(new) != self._is_defined(old):
                raise CannotPort(f"{self.name} would also reach {old.name}")
