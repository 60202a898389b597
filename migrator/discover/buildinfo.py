"""What the project's build says, as far as it can be told without running it."""

from __future__ import annotations

from dataclasses import dataclass

from migrator.release import Release


@dataclass(frozen=True)
class Extension:
    name: str  # the Python module, such as "pkg._C"
    sources: frozenset[str]  # every file that any branch of the build script may give it
    directory: str  # the folder that the built module lands in, relative to the project


@dataclass(frozen=True)
class BuildInfo:
    extensions: tuple[Extension, ...] = ()
    include_dirs: tuple[str, ...] = ()  # relative to the project, or absolute
    defines: tuple[str, ...] = ()  # "NAME" or "NAME=VALUE", as in a build with CUDA
    file_flags: tuple[tuple[str, tuple[str, ...]], ...] = ()  # from compile_commands.json
    pin: Release | None = None
    pin_source: str = ""  # where the pin stands, such as "setup.py:152"

    def extension_of(self, path: str) -> Extension | None:
        return next((each for each in self.extensions if path in each.sources), None)
