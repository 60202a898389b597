"""Where a project's Python calls an op, and which functions it registers for it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from migrator.api import MigrateError, Port, Workspace
from migrator.api.python import Aliases, Function, OpUse, PythonFile, op_uses

_ASIDE = re.compile(
    r"(^|/)((tests?|testing|examples?|samples?|bench(marks?)?|docs?|tutorials?|gallery)/"
    r"|(test_\w*|\w*_test|conftest)\.py$)"
)


def is_aside(path: str) -> bool:
    """Whether the file is a test, an example or the like, and not part of the package."""
    return bool(_ASIDE.search(path))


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


class Scripts:
    """The project's Python files. One is parsed only if it may name the op in question."""

    def __init__(self, port: Port, workspace: Workspace) -> None:
        self.workspace = workspace
        self._paths = sorted({*port.project.files, *workspace.edited})
        self._aliases = Aliases(workspace)
        self._open: dict[str, PythonFile] = {}
        self._uses: dict[str, list[OpUse]] = {}

    @cached_property
    def texts(self) -> dict[str, str]:
        found = {}
        for path in self._paths:
            try:
                if path.endswith(".py") and self.workspace.exists(path):
                    found[path] = self.workspace.read(path)
            except MigrateError:  # Python cannot run it either.
                continue
        return found

    def file(self, path: str) -> PythonFile:
        if path not in self._open:
            self._open[path] = PythonFile(self.workspace, path)
        return self._open[path]

    def named(self, op: str, *, aside: bool) -> Iterator[OpUse]:
        """`aside` says whether tests and examples count too."""
        name = op.rpartition("::")[2]
        for path, text in self.texts.items():
            if (aside or not is_aside(path)) and (name in text or self._aliases.of(path)):
                if path not in self._uses:
                    self._uses[path] = op_uses(self.workspace, path, self._aliases)
                yield from (use for use in self._uses[path] if use.is_of(op))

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
        self._uses.clear()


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
