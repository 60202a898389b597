"""Takes files out of a library's sources where no list names them, as when a glob finds them."""

from __future__ import annotations

import ast
import json
import posixpath
import re
from collections.abc import Iterable, Sequence

from migrator.build.edit.cmake_script import CMakeFile, editing_cmake
from migrator.build.edit.setup_script import (
    argument,
    at_line_of,
    declaring_scripts,
    editing,
    extension_calls,
    operand,
)
from migrator.build.info import Extension, is_python
from migrator.build.scripts.cmake_syntax import Command
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace
from migrator.python.editing import PythonFile


def filter_out(workspace: Workspace, library: Extension, paths: Sequence[str]) -> None:
    for script in declaring_scripts([library]):
        if is_python(script):
            with editing(workspace, script) as file:
                for call in extension_calls(file, [library]):
                    sources = sources_argument(file, call)
                    kept = filtered(file, sources, f"not {ends_like(library, paths)}")
                    file.replace(sources, at_line_of(file, sources, kept))
            continue
        with editing_cmake(workspace, script) as cmake:
            for declaration in cmake.declarations([library]):
                for command in filter(gives_sources, cmake.commands_on(declaration)):
                    exclude_from_variables(cmake, command, endings_regex(library, paths))


def sources_argument(file: PythonFile, call: ast.Call) -> ast.expr:
    if sources := argument(file, call, "sources"):
        return sources
    raise CannotPort(f"{file.path}:{call.lineno} does not name its sources")


def filtered(file: PythonFile, sources: ast.expr, test: str) -> str:
    """A comprehension that keeps the sources for which the test of `path` holds."""
    return f"[path for path in {operand(file, sources)} if {test}]"


def ends_like(library: Extension, paths: Iterable[str], indent: str = "") -> str:
    """A test of whether `path` names one of the files. With an indent, each gets a line."""
    quoted = [json.dumps(ending, ensure_ascii=False) for ending in _endings(library, paths)]
    if len(quoted) == 1:
        endings = quoted[0]
    elif indent:
        endings = "(\n" + "".join(f"{indent * 2}{ending},\n" for ending in quoted) + f"{indent})"
    else:
        endings = f"({', '.join(quoted)})"
    return f'str(path).replace("\\\\", "/").endswith({endings})'


def endings_regex(library: Extension, paths: Iterable[str]) -> str:
    escaped = (re.sub(r"([.+()$*?|])", r"[\1]", ending) for ending in _endings(library, paths))
    return f'"({"|".join(escaped)})$"'


def _endings(library: Extension, paths: Iterable[str]) -> list[str]:
    """Each path as the script would spell it, less any steps out of the script's folder."""
    folder = posixpath.dirname(library.script) or "."
    return [posixpath.relpath(path, folder).rpartition("../")[2] for path in paths]


def gives_sources(command: Command) -> bool:
    return command.name.endswith(("add_library", "add_module", "target_sources"))


def variables_in(command: Command) -> list[str]:
    """The variables that the command takes whole, after the target's name."""
    found = (re.fullmatch(r"\$\{(\w+)\}", word.text) for word in command.arguments[1:])
    return [variable[1] for variable in found if variable]


def exclude_from_variables(file: CMakeFile, command: Command, regex: str) -> None:
    for variable in variables_in(command):
        file.insert_before(command, f"list(FILTER {variable} EXCLUDE REGEX {regex})")
