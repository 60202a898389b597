"""Where a project's Python calls an op, and which functions it registers for it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import Port, PythonSide, Workspace, is_aside
from migrator.api.python import Function, OpUse, PythonFile


class Registered(NamedTuple):
    role: str  # as in `OpUse`
    call: ast.Call
    functions: list[Function]  # those that this file defines


class Uses(NamedTuple):
    """One op in one file."""

    file: PythonFile
    calls: list[ast.Call]
    registrations: list[Registered]
    escapes: list[int]  # the lines where the op is handed on, so that its calls cannot be seen


class Scripts(PythonSide):
    """The project's Python files, opened for editing."""

    def __init__(self, port: Port, workspace: Workspace) -> None:
        super().__init__(workspace, port.project.files)
        self._open: dict[str, PythonFile] = {}

    def file(self, path: str) -> PythonFile:
        if path not in self._open:
            self._open[path] = PythonFile(self.workspace, path)
        return self._open[path]

    def uses(self, op: str, *, aside: bool) -> Iterator[Uses]:
        """Raises `MigrateError` if a file that spells the op does not parse."""
        named = list(self.named(op, aside=aside))
        for path, text in self.texts.items():
            own = [use for use in named if use.path == path]
            if own or (op.replace("::", ".") in text and (aside or not is_aside(path))):
                yield _uses_in(self.file(path), own)

    def save(self) -> None:
        for file in self._open.values():
            file.save()
        self._open.clear()


def _uses_in(file: PythonFile, uses: list[OpUse]) -> Uses:
    found = Uses(file, [], [], [])
    functions = [node for node in file.parents if isinstance(node, Function)]
    for use in uses:
        call = file.call_at(use.extent)
        if use.role == "value" or call is None:
            found.escapes.append(use.line)
        elif use.role == "call":
            found.calls.append(call)
        else:
            given = [function for function in functions if function.lineno in use.definitions]
            found.registrations.append(Registered(use.role, call, given))
    return found
