"""The base of all edits to a build: try each way of making the edit until one reads back right."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from migrator.build.info import BuildInfo, Extension
from migrator.build.reading import read_again
from migrator.core.edits import Operation, rewrites_between
from migrator.core.errors import CannotPort, MigrateError
from migrator.core.span import Span
from migrator.core.workspace import Workspace

# One way to make an edit. It gets a fork of the workspace, and may raise `CannotPort`.
Way = Callable[[Workspace], None]


@dataclass(frozen=True)
class BuildEdit(Operation):
    """`build` is the build as the run first read it: `port.build`."""

    build: BuildInfo = field(compare=False, repr=False)

    @property
    @abstractmethod
    def script(self) -> str:
        """The build file that a finding about this edit names."""

    @property
    @abstractmethod
    def advice(self) -> str:
        """How a person makes the edit."""

    @abstractmethod
    def ways(self, before: BuildInfo) -> Iterable[Way]:
        """The edits to try, the most natural first."""

    @abstractmethod
    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        """Raise `CannotPort` unless the edited build is as wanted, and otherwise as it was."""

    def tried(self, workspace: Workspace) -> Workspace:
        """A fork of the workspace with the edit made. Raises `CannotPort` if no way works."""
        before, why = read_again(self.build, workspace), f"{self.script} cannot be edited"
        for way in self.ways(before):
            trial = workspace.fork()
            try:
                way(trial)
                self.check(before, read_again(self.build, trial), trial)
            except (CannotPort, MigrateError) as error:
                why = str(error)
            else:
                return trial
        raise CannotPort(why, self.advice, Span(self.script, 0, 0))

    def obstacle(self, workspace: Workspace) -> CannotPort | None:
        """Why the edit cannot be made, or None if it can. The workspace stays as it is."""
        try:
            self.tried(workspace)
        except CannotPort as error:
            return error
        return None

    def apply(self, workspace: Workspace) -> None:
        for rewrite in rewrites_between(workspace, self.tried(workspace)):
            assert rewrite.text is not None, "no edit deletes a build file"
            workspace.write(rewrite.path, rewrite.text)


def no_edit(workspace: Workspace) -> None:
    """The first way of most edits, since the build may be as wanted already."""


def current(build: BuildInfo, library: Extension) -> Extension:
    """The same library in a later reading of the build."""
    for candidate in build.libraries:
        if candidate.key == library.key:
            return candidate
    raise CannotPort(f"{library.name} would be left with no source")
