"""The Python half of each op: the functions that call it, and what Python registers for it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from migrator.core.errors import MigrateError
from migrator.core.workspace import Workspace
from migrator.model.ops import Op
from migrator.python.modules import Aliases
from migrator.python.names import OpUse, op_uses

_ASIDE = re.compile(
    r"(^|/)((tests?|testing|examples?|samples?|bench(marks?)?|docs?|tutorials?|gallery)/"
    r"|(test_\w*|\w*_test|conftest)\.py$)"
)
_USES = ("call", "value")


def is_aside(path: str) -> bool:
    """Whether the file is a test, an example or the like, and not part of the package."""
    return bool(_ASIDE.search(path))


class PythonHalf(NamedTuple):
    wrappers: list[OpUse]  # the package's calls of the op or its backward
    registrations: list[OpUse]  # its autograd formula, fake kernel and the like


class PythonSide:
    """The Python files of one workspace. One is parsed only if it may name the op in question."""

    def __init__(self, workspace: Workspace, files: Iterable[str]) -> None:
        self.workspace = workspace
        self._paths = sorted({*files, *workspace.edited})
        self._aliases = Aliases(workspace)
        self._uses: dict[tuple[str, str], list[OpUse]] = {}

    @cached_property
    def _readable(self) -> list[str]:
        return [path for path in self._paths if path.endswith(".py") and self._can_read(path)]

    def _can_read(self, path: str) -> bool:
        try:
            return self.workspace.read_or_none(path) is not None
        except MigrateError:  # Python cannot run it either.
            return False

    @property
    def texts(self) -> dict[str, str]:
        return {path: self.workspace.read(path) for path in self._readable}

    def named(self, op: str, *, aside: bool) -> Iterator[OpUse]:
        """The uses of "namespace::name". `aside` says whether tests and examples count too."""
        name = op.rpartition("::")[2]
        for path, text in self.texts.items():
            if (aside or not is_aside(path)) and (name in text or self._aliases.of(path)):
                yield from (use for use in self._uses_in(path) if use.is_of(op))

    def defined(self, name: str) -> list[str]:
        """The ops of that name, with or without a namespace, whose schema Python defines."""
        bare = name.rpartition("::")[2]
        paths = [path for path, text in self.texts.items() if bare in text and not is_aside(path)]
        uses = (use for path in paths for use in self._uses_in(path) if use.role == "define")
        return sorted({use.op for use in uses if name in (use.op, use.op.rpartition("::")[2])})

    def _uses_in(self, path: str) -> list[OpUse]:
        key = path, self.workspace.read(path)
        if key not in self._uses:
            self._uses[key] = op_uses(self.workspace, path, self._aliases)
        return self._uses[key]

    def of(self, op: Op) -> PythonHalf:
        names = sorted({registration.op for registration in op.registrations})
        uses = [use for name in names for use in self.named(name, aside=False)]
        return PythonHalf(
            [use for use in uses if use.role == "call"],
            [use for use in uses if use.role not in _USES],
        )
