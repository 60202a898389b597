"""All that a worker needs to parse one source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from migrator.core.release import Release
from migrator.cpp.parse import deferred, dialect
from migrator.cpp.parse.branches import split_forced
from migrator.cpp.parse.pch import Precompiled, ensure_sound
from migrator.cpp.parse.tree import Diagnostic, Tree

# A flag of our own: read the headers that the source includes, and no precompiled ones.
NO_PRECOMPILED = "--no-precompiled"
_ensure_sound_once = cache(ensure_sound)


@dataclass
class ParseLog:
    read: set[str] = field(default_factory=set)  # headers outside the project and the prelude
    is_repeatable: bool = True  # false if an error may be gone though the job is the same


class Switches(NamedTuple):
    """What the project says of the macros that the source's conditions test."""

    built: tuple[str, ...] = ()  # a build file names them
    unused: tuple[str, ...] = ()  # the build is known, and nothing in the project defines them
    vendor: tuple[str, ...] = ()  # only a build with a toolkit that is not installed defines them
    left_out: tuple[str, ...] = ()  # the user undefined them
    # A header, a macro that it tests and its value here, where another source gives it another.
    shared: tuple[tuple[str, str, int | None], ...] = ()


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
    missing: tuple[str, ...] = ()  # the headers that some branch includes and that are nowhere
    unbuildable: Diagnostic | None = None  # why it cannot be parsed here, if its text tells
    switches: Switches = field(default_factory=Switches)
    named_elsewhere: tuple[str, ...] = ()  # its macros and functions that other files name
    known_errors: Mapping[tuple[str, ...], frozenset[str]] = field(default_factory=dict)
    # A part of `header`, which is tried first. `header` is then built only after an error.
    narrow_header: Precompiled | None = field(default=None, repr=False)
    log: ParseLog = field(default_factory=ParseLog, init=False, repr=False)

    @property
    def first_header(self) -> Precompiled:
        return self.narrow_header or self.header

    @property
    def has_toolkit(self) -> bool:
        return "-nocudainc" not in self.header.arguments

    @property
    def torch_include(self) -> str:
        return self.header.torch_include

    def parse(self, extra: tuple[str, ...] = ()) -> Tree:
        plain, forced = split_forced((*self.flags, *extra))
        own = {path: self.texts[path] for path in self.editable}
        shown, flags = dialect.translate(own, (x for x in plain if x != NO_PRECOMPILED), forced)
        is_precompiled = NO_PRECOMPILED not in plain
        first = self.first_header if is_precompiled else self.header
        tree = self._parse_on(first, flags, shown, is_precompiled)
        if first is not self.header and tree.errors():
            _ensure_sound_once(self.header)
            tree = self._parse_on(self.header, flags, shown, is_precompiled)
        self.log.read.update(file for file in tree.included() if file not in self.texts)
        self.log.is_repeatable &= all(map(self._is_repeatable, tree.errors()))
        return tree

    def _parse_on(
        self, header: Precompiled, flags: list[str], shown: Mapping[str, str], is_precompiled: bool
    ) -> Tree:
        if is_precompiled and not header.is_built():  # another run may have evicted it
            ensure_sound(header)
        for lead in self._attempts(header, precompiled=is_precompiled):
            arguments = (*lead, *flags)
            tree = Tree(self.root, self.path, self.texts, arguments, self.torch_include, shown)
            tree.keeps_pybind = self.bindings == "pybind"
            if not deferred.may_explain(tree.errors()):
                break
        return tree

    def _is_repeatable(self, error: Diagnostic) -> bool:
        if error.is_missing_header:
            return error.missing_header in self.missing
        return not error.is_about_precompiled_header

    def _attempts(self, header: Precompiled, *, precompiled: bool) -> list[tuple[str, ...]]:
        """The flags to try in turn, without and with what the precompiled header leaves out."""
        plain, restored = header.flags, (*deferred.RESTORE, *header.flags)
        if header.bodies:
            return [plain]
        if not precompiled:
            return [header.bare_flags]
        return [restored] if deferred.opens_them(self.texts.values()) else [plain, restored]
