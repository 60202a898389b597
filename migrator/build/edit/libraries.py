"""The operation that splits a new library off an existing one."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from migrator.build.edit.cmake_lists import CMakeLists
from migrator.build.edit.cmake_script import CMakeFile, editing_cmake
from migrator.build.edit.filters import (
    endings_regex,
    ends_like,
    exclude_from_variables,
    filtered,
    gives_sources,
    sources_argument,
    variables_in,
)
from migrator.build.edit.operation import BuildEdit, Way, current
from migrator.build.edit.python_lists import PythonLists
from migrator.build.edit.setup_script import (
    argument,
    at_line_of,
    dedented,
    define_constant,
    editing,
    extension_calls,
    operand,
    setup_calls,
    unused_name,
)
from migrator.build.edit.sources import homes, require_homes
from migrator.build.info import BuildInfo, Extension, is_python
from migrator.build.reading import read_again
from migrator.build.scripts.cmake_syntax import Argument, Command
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace
from migrator.python.editing import PythonFile, dotted

_CMAKE_KEYWORD = re.compile(r"[A-Z_]+")


@dataclass(frozen=True)
class AddLibrary(BuildEdit):
    """Declare a library with the flags of `like`, and move some of that library's sources to it.

    Each file is still built only where it was before. So that the library has a source on every
    machine, one of them should be a host source that is always built.
    """

    name: str  # the Python module; its last part names a CMake target
    like: Extension
    sources: tuple[str, ...]

    @property
    def script(self) -> str:
        return self.like.script

    @property
    def advice(self) -> str:
        return (
            f"Build {', '.join(self.sources)} into a library {self.name}, as {self.like.name} is."
        )

    @property
    def subject(self) -> str:
        return f"the library {self.name} of {self.script}"

    @property
    def _target(self) -> str:
        return self.name.rpartition(".")[2]

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [self._in_python if is_python(self.script) else self._in_cmake]

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        added = {x.key for x in after.libraries} - {x.key for x in before.libraries}
        # CMake's destination may put a package's name before the target's.
        new = {key for key in added if key[1].endswith(self._target)} or {(self.script, self.name)}
        require_homes(
            before, after, {x: homes(before, x) - {self.like.key} | new for x in self.sources}
        )
        current(after, self.like)

    def _model(self, workspace: Workspace) -> Extension:
        build = read_again(self.build, workspace)
        model = current(build, self.like)
        if any((self.script, self.name) == library.key for library in build.libraries):
            raise CannotPort(f"{self.script} has a library {self.name} already")
        if any(site.script != self.script for site in model.sites):
            raise CannotPort(
                f"{self.script} leaves the declaration of {model.name} to another file"
            )
        if missing := sorted(set(self.sources) - model.sources):
            raise CannotPort(f"{missing[0]} is not built into {model.name}")
        return model

    def _in_python(self, workspace: Workspace) -> None:
        model, definitions = self._model(workspace), {}
        with editing(workspace, self.script) as file:
            stem = re.sub(r"\W", "_", self.name.rpartition(".")[2]).strip("_").lower()
            test = unused_name(file.text, f"is_{stem}_source")
            collected = unused_name(file.text, f"{stem}_extensions")
            for call in extension_calls(file, [model]):
                sources = sources_argument(file, call)
                if own := self._literal_entries(file, sources, model):
                    assert isinstance(sources, ast.List)
                    moved = f"[{', '.join(map(file.source, own))}]"
                    for element in own:
                        file.drop(sources, element)
                else:
                    body = ends_like(model, self.sources, indent="    ")
                    definitions[test] = f"\ndef {test}(path):\n    return {body}\n"
                    moved = filtered(file, sources, f"{test}(path)")
                    kept = filtered(file, sources, f"not {test}(path)")
                    file.replace(sources, at_line_of(file, sources, kept))
                if _declare_beside(file, call, self._copy_of(file, call, moved), collected):
                    definitions[collected] = f"{collected} = []"
        if collected in definitions:
            _pass_to_setup(workspace, self.script, collected)
        for name, code in definitions.items():
            define_constant(workspace, self.script, name, code)

    def _literal_entries(
        self, file: PythonFile, sources: ast.expr, model: Extension
    ) -> list[ast.expr]:
        """The elements that name the files, if the call's own list names them all."""
        elements = sources.elts if isinstance(sources, ast.List) else []
        named = {x.place: x.paths[0] for x in PythonLists(file, model.sources).entries}
        own = [element for element in elements if named.get(element) in self.sources]
        return own if len(own) == len(self.sources) else []

    def _copy_of(self, file: PythonFile, call: ast.Call, sources: str) -> str:
        """The call's text with the new name and sources, indented for the start of a line."""
        name = argument(file, call, "name")
        replaced = {name: f'"{self.name}"', sources_argument(file, call): sources}
        parts = [replaced.get(value) or dedented(file, value) for value in call.args]
        for given in call.keywords:
            value = replaced.get(given.value) or dedented(file, given.value)
            parts.append(f"{given.arg}={value}" if given.arg else f"**{value}")
        lines = "".join(textwrap.indent(f"{part},\n", "    ") for part in parts)
        return f"{file.source(call.func)}(\n{lines})"

    def _in_cmake(self, workspace: Workspace) -> None:
        model = self._model(workspace)
        with editing_cmake(workspace, self.script) as file:
            entries = CMakeLists(file, model.sources).entries
            moved = [listed.place[1] for listed in entries if listed.paths[0] in self.sources]
            for declaration in file.declarations([model]):
                target = declaration.arguments[0].text
                for command in file.commands_on(declaration):
                    if command.name == "install":
                        word = next(x for x in command.arguments if x.text == target)
                        file.add_argument(word, self._target)
                    elif gives_sources(command):
                        self._split_sources(file, command, model, moved)
                    elif command.name != "add_custom_command":
                        file.insert_after(command, self._renamed(file, command, target))

    def _split_sources(
        self, file: CMakeFile, command: Command, model: Extension, moved: list[Argument]
    ) -> None:
        words = [x.text for x in command.arguments[1:] if _CMAKE_KEYWORD.fullmatch(x.text)]
        own = [word for word in command.arguments if word in moved]
        for word in own:
            words.append(file.source(word))
            file.drop(word)
        if len(own) < len(self.sources) and (variables := variables_in(command)):
            listing, regex = f"{self._target}_SOURCES", endings_regex(model, self.sources)
            values = " ".join(f"${{{variable}}}" for variable in variables)
            file.insert_before(command, f"set({listing} {values})")
            file.insert_before(command, f"list(FILTER {listing} INCLUDE REGEX {regex})")
            exclude_from_variables(file, command, regex)
            words.append(f"${{{listing}}}")
        elif not own and command.name == "target_sources":
            return
        spelling = file.source(command).partition("(")[0]
        file.insert_after(command, f"{spelling}({' '.join([self._target, *words])})")

    def _renamed(self, file: CMakeFile, command: Command, target: str) -> str:
        """The command for the new target. The names that it gives the library follow."""
        words, previous = [], ""
        for word in command.arguments:
            is_name = word.text == target or previous in ("OUTPUT_NAME", "EXPORT_NAME")
            text = re.sub(
                r"(TORCH_EXTENSION_NAME=)[^\s\"]+", rf"\g<1>{self._target}", file.source(word)
            )
            words.append(self._target if is_name else text)
            previous = word.text
        return f"{command.name}({' '.join(words)})"


def _declare_beside(file: PythonFile, call: ast.Call, new_call: str, collected: str) -> bool:
    """Put the new call next to the old. True if it reaches `setup` through `collected`."""
    parent = file.parents[call]
    statement = next(node for node in file.ancestors(call) if isinstance(node, ast.stmt))
    if isinstance(parent, ast.List | ast.Tuple):
        file.add(parent, at_line_of(file, call, new_call), after=call)
        return False
    if isinstance(parent, ast.Call) and dotted(parent.func).endswith(".append"):
        file.insert_after(statement, f"{dotted(parent.func)}({new_call})")
        return False
    file.insert_before(statement, f"{collected}.append({new_call})")
    return True


def _pass_to_setup(workspace: Workspace, script: str, collected: str) -> None:
    with editing(workspace, script) as file:
        given = [argument(file, call, "ext_modules") for call in setup_calls(file)]
        if not any(given):
            raise CannotPort(f"{script} does not name its `ext_modules`")
        for modules in filter(None, given):
            file.replace(
                modules, at_line_of(file, modules, f"[*{operand(file, modules)}, *{collected}]")
            )
