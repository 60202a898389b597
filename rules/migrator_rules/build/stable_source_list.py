"""Adds ported files, with their ROCm twins, to the build's list of stable sources if it has one.

New entries take the form of those that are there. A list may decide which library a file is built
into, so the build is read again after the edit. Files that could not be loaded from the other
library stay where they are, and pin themselves.

Before:

    STABLE_SOURCES = {CSRC / "crop.cpp"}
    STABLE_SOURCES.add(CSRC / ("hip/crop.hip" if IS_ROCM else "cuda/crop.cu"))

After:

    STABLE_SOURCES = {CSRC / "crop.cpp", CSRC / "pool.cpp"}
    STABLE_SOURCES.add(CSRC / ("hip/crop.hip" if IS_ROCM else "cuda/crop.cu"))
    STABLE_SOURCES.add(CSRC / ("hip/pool.hip" if IS_ROCM else "cuda/pool.cu"))
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Finding, MigrateError, Port, Workspace, bare_code, fix, note, on_project
from migrator.api.build import BuildInfo
from migrator.api.python import PythonFile
from migrator_rules.build.cmake_lists import joined
from migrator_rules.build.entries import in_order, is_list_name
from migrator_rules.build.python_lists import PythonList
from migrator_rules.build.state import build_now, is_python, place_of

# Such a file gives its library its Python name, or takes its own name from it.
_NAMES_ITS_LIBRARY = re.compile(r"\bPyInit_|\bPYBIND11_MODULE\b|\bTORCH_EXTENSION_NAME\b")


@on_project(order=84)
def join_lists(port: Port) -> Iterator[Finding]:
    for script in port.build.scripts:
        text = port.workspace.read(script)
        paths = _candidates(port, script) if is_list_name(text) else []
        if not paths:
            continue
        name = next(filter(is_list_name, re.findall(r"\w+(?=\s*[=\n])", text)), "")
        place = place_of(port, script, name)
        try:
            edited = _with_paths(port, script, paths)
        except MigrateError as cause:
            yield note(place, f"the ported files are not in {script}'s stable list: {cause}")
            continue
        if edited != text:
            port.workspace.write(script, edited)
            yield fix(at=place)


def _candidates(port: Port, script: str) -> list[str]:
    libraries = port.build.extensions if is_python(script) else port.build.cmake_targets
    built = {path for each in libraries for path in each.sources}
    paths = (path for path in port.sources if path in built and path not in port.unfinished)
    if is_python(script):
        paths = (path for path in paths if not _NAMES_ITS_LIBRARY.search(port.project.text(path)))
    return sorted(paths, key=in_order)


def _with_paths(port: Port, script: str, paths: list[str]) -> str:
    before = build_now(port)
    trial = port.workspace.fork()
    if not is_python(script):
        trial.write(script, joined(trial.read(script), paths, port.project.sources))
    else:
        file = PythonFile(trial, script)
        PythonList(file, port.project.sources).add(paths)
        file.save()
        if doubled := _built_more_often(before, build_now(port, trial), paths):
            file = PythonFile(trial, script)
            PythonList(file, port.project.sources).drop_elsewhere(doubled)
            file.save()
    _check(port, trial, before, paths)
    return trial.read(script)


def _homes(build: BuildInfo, path: str) -> set[tuple[str, str]]:
    return {(each.script, each.name) for each in build.builders_of(path)}


def _built_more_often(before: BuildInfo, after: BuildInfo, paths: list[str]) -> list[str]:
    return [path for path in paths if len(_homes(after, path)) > len(_homes(before, path))]


def _check(port: Port, trial: Workspace, before: BuildInfo, paths: list[str]) -> None:
    after = build_now(port, trial)
    for path in paths:
        if len(_homes(after, path)) != len(_homes(before, path)):
            raise MigrateError(f"{path} would be built twice, or not at all")
    if len(after.extensions) < len(before.extensions):
        raise MigrateError("an extension would be left with no source")
    moved = [path for path in paths if _homes(after, path) != _homes(before, path)]
    for path in moved:
        old, new = before.extension_of(path), after.extension_of(path)
        if old is None or new is None:
            continue
        if lost := set(old.defines_for(path)) - set(new.defines_for(path)):
            raise MigrateError(f"{new.name} is built without {min(lost)}")
        for other in sorted(old.sources - new.sources):
            if name := _shared_function(port, path, other) or _shared_function(port, other, path):
                raise MigrateError(f"{path} and {other}, which stays in {old.name}, share {name}")


def _shared_function(port: Port, definer: str, user: str) -> str | None:
    """A function that one source defines for others and the second calls."""
    if definer in port.analyses and user in port.analyses:
        names = port.analyses[user].links.needed & set(port.analyses[definer].links.defined)
        return min(names, default=None)
    if definer in port.analyses:
        names, other = set(port.analyses[definer].links.defined), user
    else:
        names, other = port.analyses[user].links.needed if user in port.analyses else set(), definer
    text = port.project.text(other)
    short = sorted(x for name in names if (x := name.rpartition("::")[2]) in text)
    return next((x for x in short if re.search(rf"\b{re.escape(x)}\s*[(<]", bare_code(text))), None)
