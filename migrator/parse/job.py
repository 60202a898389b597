"""All that a worker needs to parse one source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from migrator.parse.pch import Precompiled
from migrator.parse.tree import Tree
from migrator.release import Release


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

    def parse(self, extra: tuple[str, ...] = ()) -> Tree:
        arguments = (*self.header.flags, *self.flags, *extra)
        return Tree(self.root, self.path, self.texts, arguments, self.torch_include)
