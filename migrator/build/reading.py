"""Reads a project's build without running it. An odd script is no error: less is known of it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from migrator.build.distribution import Distribution, distribution_folder
from migrator.build.info import (
    PIN_MACRO,
    PIN_VALUE,
    SOURCE_SUFFIXES,
    BuildInfo,
    Extension,
    SetupArguments,
    pin_in,
)
from migrator.build.macros import NOT_FOR_PARSING, for_parsing
from migrator.build.scripts.cmake import read_cmake
from migrator.build.scripts.compile_commands import read_compile_commands
from migrator.build.scripts.kernel_builder import read_kernel_builder
from migrator.build.scripts.setup_py import read_setup
from migrator.build.scripts.tree import ProjectFiles, flag_values, unique
from migrator.core.release import Release
from migrator.core.workspace import Workspace

_Found = TypeVar("_Found")
_Memo = dict[object, Any]  # see `BuildInfo.readings`


def read_build(workspace: Workspace, sources: Sequence[str], build_dir: Path | None) -> BuildInfo:
    """`sources` are the project's C++, CUDA and Objective-C++ files, headers included."""
    tree = ProjectFiles(workspace, sources)
    return _read(tree, read_compile_commands(tree, build_dir), {})


def read_again(build: BuildInfo, workspace: Workspace, deleted: Iterable[str] = ()) -> BuildInfo:
    """The build after the workspace's edits, with the sources that they add and remove.

    The sources in `deleted` count even if they are gone, where a script names them without a glob.
    """
    known = set(build.files)
    code = {path for path in workspace.edited if path in known or path.endswith(SOURCE_SUFFIXES)}
    files = (known - code) | set(filter(workspace.exists, code))
    gone = frozenset(deleted) - files
    scripts = [(x, workspace.read_or_none(x)) for x in workspace.edited if x in build.scripts]
    if files == known and not scripts:
        return build
    key = (frozenset(files), gone, *scripts)
    if key not in build.readings:
        build.readings[key] = _read(
            ProjectFiles(workspace, files, gone), dict(build.file_flags), build.readings
        )
    again: BuildInfo = build.readings[key]
    return again


def _read(tree: ProjectFiles, file_flags: dict[str, tuple[str, ...]], memo: _Memo) -> BuildInfo:
    in_setup = _read_each(tree, "setup.py", read_setup, memo)
    declared = [found for found in in_setup if isinstance(found, Extension)]
    targets = [_in_wheel(tree, x) for x in _read_each(tree, "CMakeLists.txt", read_cmake, memo)]
    declared += _read_each(tree, "build.toml", read_kernel_builder, memo)
    extensions = [library for library in declared if library.sources] or _as_modules(
        targets, declared
    )
    file_flags = _forced_includes(tree, extensions) | file_flags
    pin, pin_source = _pin(tree, declared + targets, file_flags)
    return BuildInfo(
        extensions=tuple(extensions),
        include_dirs=unique(x for library in declared + targets for x in library.include_dirs),
        defines=for_parsing(
            [x for library in extensions for x in library.defines + library.cuda_defines]
        ),
        file_flags=tuple(
            (path, tuple(x for x in flags if not NOT_FOR_PARSING.fullmatch(x.removeprefix("-D"))))
            for path, flags in file_flags.items()
        ),
        pin=pin,
        pin_source=pin_source,
        undefines=unique(x for library in extensions for x in library.undefines),
        cmake_targets=tuple(targets),
        unread=any(not library.sources for library in declared),
        scripts=tuple(tree.scripts),
        setups=tuple(found for found in in_setup if isinstance(found, SetupArguments)),
        files=tuple(sorted(tree.sources)),
        readings=memo,
    )


def _read_each(
    tree: ProjectFiles, name: str, read: Callable[[ProjectFiles, str], list[_Found]], memo: _Memo
) -> list[_Found]:
    """Reads the scripts of that name in and above the sources' folders, outermost first."""
    found: list[_Found] = []
    for folder in sorted(tree.folders):
        script = posixpath.join(folder, name)
        if script in tree.scripts or tree.script(script) is None:
            continue
        # An earlier result holds if it saw the same sources, and the same text in each file.
        earlier = memo.setdefault((script, tree.sources, tree.gone), [])
        known = (
            x for texts, x in earlier if all(tree.script(path) == texts[path] for path in texts)
        )
        if (result := next(known, None)) is None:
            own = ProjectFiles(tree.workspace, tree.sources, tree.gone)
            try:
                result = read(own, script)
            except Exception:  # No script, however odd, may stop a port.
                result = []
            earlier.append(({path: tree.script(path) for path in (script, *own.scripts)}, result))
        found += result
    return found


def _forced_includes(tree: ProjectFiles, libraries: list[Extension]) -> dict[str, tuple[str, ...]]:
    """The scripts' `-include` flags, for each source. A header not found here is searched for."""
    root = tree.workspace.root.absolute()
    flags: dict[str, tuple[str, ...]] = {}
    for library in libraries:
        folder = root / posixpath.dirname(library.script)
        files = [(root / x, posixpath.relpath(root / x, folder)) for x in library.forced_includes]
        if words := tuple(f"-include{file if file.is_file() else name}" for file, name in files):
            flags |= dict.fromkeys(sorted(library.sources), words)
    return flags


def _in_wheel(tree: ProjectFiles, target: Extension) -> Extension:
    """scikit-build-core installs into the wheel, so a target's destination names its package."""
    folder = distribution_folder(tree.workspace, target.script) if target.destination else None
    package = None if folder is None else Distribution(tree.workspace, BuildInfo(), folder)
    if package is None or package.backend != "scikit_build_core":
        return target
    prefix = package.tool("scikit-build").get("wheel", {}).get("install-dir", "")
    parts = posixpath.normpath(posixpath.join(prefix, target.destination)).split("/")
    if not all(part.isidentifier() for part in parts):
        return target
    homes = (package.path(x) for x in package.wheel_packages() if posixpath.basename(x) == parts[0])
    home = next(filter(tree.exists, homes), None)
    directory = posixpath.join(home, *parts[1:]) if home else target.directory
    return replace(target, name=".".join([*parts, target.name]), directory=directory)


def _as_modules(targets: list[Extension], declared: list[Extension]) -> list[Extension]:
    """A setup.py that leaves the work to CMake still names the modules and their places."""
    named = {library.name.rpartition(".")[2]: library for library in declared}
    return [
        replace(library, name=module.name, directory=module.directory)
        if (module := named.get(library.name))
        else library
        for library in targets
    ]


def _pin(
    tree: ProjectFiles, builders: list[Extension], file_flags: dict[str, tuple[str, ...]]
) -> tuple[Release | None, str]:
    """The lowest pin of the build, and where it is set."""
    pins = [
        (pin, library.script)
        for library in builders
        for defines in (
            library.defines,
            library.cuda_defines,
            [x for _, x in library.source_defines],
        )
        if (pin := pin_in(defines))
    ]
    for script in tree.scripts if not pins else ():
        # The pin may reach the compiler by a way that the readers cannot follow.
        code = re.sub(r"#.*", "", tree.script(script) or "")
        if PIN_MACRO in code and (value := PIN_VALUE.search(code)):
            pins.append((Release.from_pin(int(value[0], 16)), script))
    if pins:
        pin, script = min(pins, key=lambda found: found[0])
        return pin, _place_of(tree, pin, script)
    compiled = [pin for flags in file_flags.values() if (pin := pin_in(flag_values(flags, "-D")))]
    return (min(compiled), "compile_commands.json") if compiled else (None, "")


def _place_of(tree: ProjectFiles, pin: Release, script: str) -> str:
    text = tree.script(script) or ""
    values = (x for x in PIN_VALUE.finditer(text) if Release.from_pin(int(x[0], 16)) == pin)
    value = next(values, None)
    return f"{script}:{text.count(chr(10), 0, value.start()) + 1}" if value else script
