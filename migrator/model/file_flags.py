"""The include folders and macros of one file, since two extensions may give a name two meanings."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable

from migrator.build.info import BuildInfo
from migrator.build.macros import for_parsing
from migrator.build.scripts.tree import flag_values, unique
from migrator.core.request import Request

_WITH_VALUE = ("-isystem", "-iquote", "-idirafter", "-I", "-include", "-D", "-U")


def given_flags(request: Request, build: BuildInfo, path: str) -> list[str]:
    """The preprocessor flags of the file's compile command, then the user's, each as one word.

    Other flags would clash with the precompiled header, or belong to another compiler.
    """
    own = next((flags for file, flags in build.file_flags if file == path), ())
    kept, words = [], iter((*own, *request.flags))
    for flag in words:
        if flag in _WITH_VALUE:
            flag += next(words, "")
        if flag.startswith(_WITH_VALUE):
            kept.append(flag)
    return kept


def forced_includes(request: Request, build: BuildInfo, path: str) -> tuple[str, ...]:
    """The headers of `-include` flags, as the file would name them in an `#include`."""
    flags = given_flags(request, build, path)
    names = (
        _within(request, x.removeprefix("-include")) for x in flags if x.startswith("-include")
    )
    folder = posixpath.dirname(path) or "."
    return tuple(
        posixpath.relpath(name, folder)
        if not os.path.isabs(name) and (request.root / name).is_file()
        else name
        for name in names
    )


def macro_flags(build: BuildInfo, path: str) -> list[str]:
    own = [
        extension for extension in build.extensions if path in extension.sources
    ] or build.builders_of(path)
    defines = [define for builder in own for define in builder.defines_for(path)]
    undefines = [name for builder in own for name in builder.undefines]
    if not all(builder.script.endswith(".py") for builder in own) or not own:
        # A CMake target also gets the macros of those that it links, and links are not read.
        defines += build.defines
        undefines += build.undefines
    return [*(f"-D{x}" for x in for_parsing(defines)), *(f"-U{x}" for x in unique(undefines))]


def include_folders(request: Request, build: BuildInfo, path: str) -> tuple[str, ...]:
    """In the order of search: the user's, the file's own build's, then those of the other builds.

    A header belongs to no build, so it takes the builds by how near their folders are to it.
    """
    flags = (*request.flags, *dict(build.file_flags).get(path, ()))
    given = (_within(request, folder) for folder in flag_values(flags, "-I"))
    builds = sorted(
        build.extensions + build.cmake_targets,
        key=lambda each: (path not in each.sources, -_nearness(each.include_dirs, path)),
    )
    return unique(
        (*given, *(x for builder in builds for x in builder.include_dirs), *build.include_dirs)
    )


def _within(request: Request, folder: str) -> str:
    """Relative to the project, if it lies there."""
    if not os.path.isabs(folder):
        return folder
    inside = os.path.relpath(os.path.realpath(folder), os.path.realpath(request.root))
    return folder if inside.split(os.sep)[0] == os.pardir else inside


def _nearness(folders: Iterable[str], path: str) -> int:
    inside = (folder for folder in folders if not os.path.isabs(folder))
    return max((len(posixpath.commonpath([folder, path])) for folder in inside), default=0)
