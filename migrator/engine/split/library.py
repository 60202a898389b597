"""Splits each library in which blocked ops hold others back."""

from __future__ import annotations

from collections.abc import Collection

from migrator.build.edit.libraries import AddLibrary
from migrator.build.edit.shipping import ShipFile
from migrator.build.edit.sources import AddSource
from migrator.build.info import Extension
from migrator.build.reading import read_again
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace
from migrator.engine.split.fallback import fallback_module, write_fallback
from migrator.engine.split.files import SUFFIX, Halves
from migrator.engine.split.sides import choose_sides
from migrator.engine.survey import Survey

_WINDOWS_ENTRY = """
#ifdef _WIN32
// setuptools exports this name from every extension, although torch loads this one by its path.
extern "C" void* PyInit_{name}() {{
  return nullptr;
}}
#endif
"""


def split_library(
    survey: Survey, workspace: Workspace, library: Extension, blocked: Collection[str]
) -> list[str]:
    """Edit the workspace, and return the sources of the new library. It may raise `CannotPort`."""
    project = survey.project
    sources = sorted(library.sources.intersection(project.sources))
    survey.analyse(sources)
    for path in sources:
        if path not in survey.analyses:
            raise CannotPort(
                f"{path} does not parse, so what it needs is unknown", "Mend it first."
            )
        if others := set(project.build.extensions) & set(project.build.builders_of(path)) - {
            library
        }:
            why = f"{path} is also built into {min(other.name for other in others)}"
            raise CannotPort(why, "Give each extension sources of its own.")
    sides = choose_sides(survey, sources, library.sources.intersection(blocked))
    legacy = Halves(survey, sources, sides).write(workspace, fallback_module(library))
    if all(registration.kind in ("def", "impl") for registration in sides.registrations):
        host = min(legacy.values(), key=lambda path: (not path.endswith(".cpp"), path))
        entry = _WINDOWS_ENTRY.format(name=library.name.rpartition(".")[2] + SUFFIX)
        workspace.write(host, workspace.read(host) + entry)
    fallback = write_fallback(project, workspace, library, sides.registrations)
    for old, new in legacy.items():
        if new != old:
            AddSource(project.build, new, old).apply(workspace)
    for builder in project.build.builders_of(min(legacy)):
        built = next(
            x for x in read_again(project.build, workspace).libraries if x.key == builder.key
        )
        own = tuple(sorted(built.sources.intersection(legacy.values())))
        AddLibrary(project.build, builder.name + SUFFIX, builder, own).apply(workspace)
    ShipFile(project.build, library, fallback).apply(workspace)
    return sorted(legacy.values())
