"""What the project's build says, as far as it can be told without running it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from migrator.core.release import Release

PIN_MACRO = "TORCH_TARGET_VERSION"
PIN_VALUE = re.compile(r"0[xX]0[0-9a-fA-F]{15}|(?<![\w.])0[xX][1-9][0-9a-fA-F]{14}(?![0-9a-fA-F])")


class Site(NamedTuple):
    """Where a call or a command of a build script stands: its first and last line."""

    script: str
    first: int
    last: int


@dataclass(frozen=True)
class Extension:
    name: str  # the Python module, such as "pkg._C"
    sources: frozenset[str]  # every file that any branch of the build script may give it
    directory: str  # the folder that the built module lands in, relative to the project
    script: str = "setup.py"  # the file that declares it
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()  # for the host compiler, as in a build with CUDA
    cuda_defines: tuple[str, ...] = ()  # for nvcc
    undefines: tuple[str, ...] = ()
    source_defines: tuple[tuple[str, str], ...] = ()  # (path, define), for single files
    sites: tuple[Site, ...] = ()  # the calls or commands that declare it
    foreign: bool = False  # it has sources that are not C++, or that could not be worked out

    def defines_for(self, path: str) -> tuple[str, ...]:
        shared = self.cuda_defines if path.endswith(".cu") else self.defines
        return shared + tuple(define for each, define in self.source_defines if each == path)

    def pin_for(self, path: str) -> Release | None:
        return pin_in(self.defines_for(path))


@dataclass(frozen=True)
class BuildInfo:
    extensions: tuple[Extension, ...] = ()  # setup.py's, or else CMake's
    include_dirs: tuple[str, ...] = ()  # relative to the project, or absolute
    defines: tuple[str, ...] = ()  # "NAME" or "NAME=VALUE", as in a build with CUDA; never the pin
    file_flags: tuple[tuple[str, tuple[str, ...]], ...] = ()  # from compile_commands.json
    pin: Release | None = None
    pin_source: str = ""  # where the pin stands, such as "setup.py:152"
    undefines: tuple[str, ...] = ()  # such as __CUDA_NO_HALF_OPERATORS__
    cmake_targets: tuple[Extension, ...] = ()
    unread: bool = False  # setup.py also declares an extension of which no source is known
    scripts: tuple[str, ...] = ()  # every build file that was read

    def extension_of(self, path: str) -> Extension | None:
        return next((each for each in self.extensions if path in each.sources), None)

    def builders_of(self, path: str) -> list[Extension]:
        """Every extension and CMake target that compiles the file."""
        every = dict.fromkeys(self.extensions + self.cmake_targets)
        return [each for each in every if path in each.sources]


def pin_in(defines: Iterable[str]) -> Release | None:
    """The release that the last `TORCH_TARGET_VERSION=...` among the defines names."""
    pins = [PIN_VALUE.search(define) for define in defines if define.partition("=")[0] == PIN_MACRO]
    return Release.from_pin(int(pins[-1][0], 16)) if pins and pins[-1] else None
