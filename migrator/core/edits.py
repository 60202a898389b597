"""What a project rule returns to change a file. Only the engine applies these."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass

from migrator.core.workspace import Workspace


@dataclass(frozen=True)
class Rewrite:
    """Give a file this text. It creates a file that does not exist, and None deletes the file.

    The rules of one phase all see the same text. The engine merges their rewrites line by line,
    and two that change the same lines in different ways block the port.
    """

    path: str
    text: str | None


class Operation(ABC):
    """An edit that says what it wants, such as "add this source", and finds the place itself.

    Operations run one after another, after the rewrites of their phase, so several may change the
    same lines. Subclasses are frozen dataclasses. Equal operations run once.
    """

    @property
    def subject(self) -> Hashable:
        """What it decides. Two unequal operations with one subject block the port."""
        return self

    @abstractmethod
    def apply(self, workspace: Workspace) -> None:
        """Make the edit, or raise `CannotPort`."""


def rewrites_between(before: Workspace, after: Workspace) -> list[Rewrite]:
    """The rewrites that turn a workspace into a fork of it that has been edited since."""
    paths = sorted({*before.edited, *after.edited})
    texts = ((path, before.read_or_none(path), after.read_or_none(path)) for path in paths)
    return [Rewrite(path, new) for path, old, new in texts if old != new]
