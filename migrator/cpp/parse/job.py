"""All that a worker needs to parse one source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from migrator.core.release import Release
from migrator.cpp.parse import deferred
from migrator.cpp.parse.pch import Precompiled
from migrator.cpp.parse.tree import Tree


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
    rules: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()  # those that the source registers, each with its backward
    bindings: str = "ops"  # what the extension's pybind11 module becomes: "ops" or "pybind"
    fast_calls: bool = False  # set by --fast-calls
    shaders: Mapping[str, str] = field(default_factory=dict)  # the project's .metal files, by path
    known_errors: Mapping[tuple[str, ...], frozenset[str]] = field(default_factory=dict)
    log: ParseLog = field(default_factory=ParseLog, init=False, repr=False)

    @property
    def has_toolkit(self) -> bool:
        return "-nocudainc" not in self.header.arguments

    @property
    def torch_include(self) -> str:
        return self.header.torch_include

    def parse(self, extra: tuple[str, ...] = ()) -> Tree:
        for restored in self._attempts():
            arguments = (*restored, *self.header.flags, *self.flags, *extra)
            tree = Tree(self.root, self.path, self.texts, arguments, self.torch_include)
            tree.keeps_pybind = self.bindings == "pybind"
            errors = tree.errors()
            if not deferred.may_explain(errors):
                break
        self.log.read.update(file for file in tree.included() if file not in self.texts)
        self.log.had_errors |= bool(errors)
        return tree

    def _attempts(self) -> list[tuple[str, ...]]:
        """The flags to try in turn, without and with what the precompiled header leaves out."""
        if self.header.bodies:
            return [()]
        if deferred.opens_them(self.texts.values()):
            return [deferred.RESTORE]
        return [(), deferred.RESTORE]
