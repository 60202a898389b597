"""What the project's build says, as far as it can be told without running it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from migrator.core.release import Release

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".c", ".cu", ".hip", ".mm", ".m")
PIN_MACRO = "TORCH_TARGET_VERSION"
PIN_VALUE = re.compile(r"0[xX]0[0-9a-fA-F]{15}|(?<![\w.])0[xX][1-9][0-9a-fA-F]{14}(?![0-9a-fA-F])")


class ScriptPlace(NamedTuple):
    """Where a call or a command is in a build script."""

    script: str
    first: int  # line
    last: int  # line
    column: int = 0  # of its start


class PackageSearch(NamedTuple):
    """A call of setuptools' `find_packages`, or the same search in a settings file."""

    where: str = "."
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ("*",)
    needs_init: bool = True  # false if it also finds namespace packages

    def accepts(self, package: str) -> bool:
        included = any(fnmatchcase(package, pattern) for pattern in self.include)
        return included and not any(fnmatchcase(package, pattern) for pattern in self.exclude)


@dataclass(frozen=True)
class SetupArguments:
    """What a script passes to `setup`, in any branch. None stands for an argument left out."""

    script: str
    packages: tuple[str | PackageSearch, ...] | None = None
    py_modules: tuple[str, ...] | None = None
    package_dir: tuple[tuple[str, str], ...] = ()
    install_requires: tuple[str, ...] | None = None
    setup_requires: tuple[str, ...] = ()
    python_requires: tuple[str, ...] = ()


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
    sites: tuple[ScriptPlace, ...] = ()  # the calls or commands that declare it
    foreign: bool = False  # it has sources that are not C++, or that could not be worked out
    destination: str = ""  # the folder that CMake installs it to
    forced_includes: tuple[str, ...] = ()  # the headers that `-include` names, as `include_dirs`

    def defines_for(self, path: str) -> tuple[str, ...]:
        shared = self.cuda_defines if path.endswith(".cu") else self.defines
        return shared + tuple(define for source, define in self.source_defines if source == path)

    @property
    def key(self) -> tuple[str, str]:
        """What identifies the library from one reading of the build to the next."""
        return self.script, self.name

    def pin_for(self, path: str) -> Release | None:
        return pin_in(self.defines_for(path))


@dataclass(frozen=True)
class BuildInfo:
    extensions: tuple[Extension, ...] = ()  # setup.py's and build.toml's, or else CMake's
    include_dirs: tuple[str, ...] = ()  # relative to the project, or absolute
    defines: tuple[str, ...] = ()  # "NAME" or "NAME=VALUE", as in a build with CUDA; never the pin
    file_flags: tuple[tuple[str, tuple[str, ...]], ...] = ()  # see `read_compile_commands`
    pin: Release | None = None
    pin_source: str = ""  # where the pin is set, such as "setup.py:152"
    undefines: tuple[str, ...] = ()  # such as __CUDA_NO_HALF_OPERATORS__
    cmake_targets: tuple[Extension, ...] = ()
    unread: bool = False  # setup.py also declares an extension of which no source is known
    scripts: tuple[str, ...] = ()  # every build file that was read
    setups: tuple[SetupArguments, ...] = ()
    files: tuple[str, ...] = field(default=(), compare=False, repr=False)  # that globs can see
    # Earlier readings of the build and of single scripts, so that `read_again` repeats none.
    readings: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def libraries(self) -> list[Extension]:
        """Every extension and CMake target."""
        return list(dict.fromkeys(self.extensions + self.cmake_targets))

    def extension_of(self, path: str) -> Extension | None:
        return next((library for library in self.extensions if path in library.sources), None)

    def builders_of(self, path: str) -> list[Extension]:
        """Every extension and CMake target that compiles the file."""
        return [library for library in self.libraries if path in library.sources]


def is_python(script: str) -> bool:
    return script.endswith(".py")


def is_kernel_builder(script: str) -> bool:
    return script.endswith("build.toml")


def pin_in(defines: Iterable[str]) -> Release | None:
    """The release that the last `TORCH_TARGET_VERSION=...` among the defines names."""
    pins = [PIN_VALUE.search(define) for define in defines if define.partition("=")[0] == PIN_MACRO]
    return Release.from_pin(int(pins[-1][0], 16)) if pins and pins[-1] else None
