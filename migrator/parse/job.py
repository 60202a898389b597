"""All that a worker needs to parse one source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from migrator.parse import deferred
from migrator.parse.pch import Precompiled
from migrator.parse.tree import Tree
from migrator.release import Release


@dataclass
class ParseLog:
    read: set[str] = field(default_factory=set)  # headers outside the project and the prelude
    had_errors: bool = False


@dataclass(frozen=True)
class Job:
    root: Path
    path: str
    language: str
    target: Release
    module: str
    texts: Mapping[str, str]  # the source and every header of the project that it reaches
    editable: tuple[str, ...]  # those of them that are not vendored
    header: Precompiled
    flags: tuple[str, ...]
    torch_include: str
    rules: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()  # those that the source registers, each with its backward
    known_errors: Mapping[tuple[str, ...], frozenset[str]] = field(default_factory=dict)
    log: ParseLog = field(default_factory=ParseLog, init=False, repr=False)

    @property
    def has_toolkit(self) -> bool:
        return "-nocudainc" not in self.header.arguments

    def parse(self, extra: tuple[str, ...] = ()) -> Tree:
        arguments = (*self.header.flags, *self.flags, *extra)
        is_whole = self.header.bodies or deferred.opens_them(self.texts.values())
        if is_whole and not self.header.bodies:
            arguments = (*deferred.RESTORE, *arguments)
        tree = self._tree(arguments)
        if not is_whole and deferred.may_explain(tree.errors()):
            tree = self._tree((*deferred.RESTORE, *arguments))
        self.log.read.update(file for file in tree.included() if file not in self.texts)
        self.log.had_errors |= bool(tree.errors())
        return tree

    def _tree(self, arguments: tuple[str, ...]) -> Tree:
        return Tree(self.root, self.path, self.texts, arguments, self.torch_include)
