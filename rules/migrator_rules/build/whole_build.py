"""Under `migrate all`, pins the target for every extension and CMake library.

It applies once no legacy source is left. The pin then also keeps legacy headers out of new files.

Before:

    bins = CppExtension("_C", ["bins.cpp"])

After:

    # The stable ABI of torch 2.11: a build loads on that release and on later ones.
    TORCH_TARGET_VERSION = "0x020b000000000000"

    bins = CppExtension(
        "_C",
        ["bins.cpp"],
        ...
        define_macros=[("TORCH_TARGET_VERSION", TORCH_TARGET_VERSION)],
    )
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from migrator.api import Finding, Operation, Phase, Port, Release, on_project
from migrator.api.build import PIN_MACRO, DefineMacro, Extension, is_kernel_builder
from migrator_rules.build.state import build_now, compiled_sources, library_floor, propose


@on_project(Phase.BUILD)
def pin_every_library(port: Port) -> Iterator[Finding | Operation]:
    if not port.whole:
        return
    # One call may declare several libraries, and its macros then reach them all.
    by_call: dict[object, list[Extension]] = defaultdict(list)
    for library in build_now(port).libraries:
        if not is_kernel_builder(library.script):
            by_call[library.sites].append(library)
    by_script: dict[tuple[str, Release], list[list[Extension]]] = defaultdict(list)
    for libraries in by_call.values():
        if any(_wants_pin(port, x) for x in libraries) and not any(
            _has_legacy(port, x) for x in libraries
        ):
            floor = min(library_floor(port, x) for x in libraries if compiled_sources(x))
            by_script[libraries[0].script, floor].append(libraries)
    for (_, floor), calls in by_script.items():
        # One edit for all of a script's calls costs one reading of the build.
        together = _pin([library for libraries in calls for library in libraries], floor, port)
        is_possible = together.obstacle(port.workspace) is None
        for edit in [together] if is_possible else [_pin(x, floor, port) for x in calls]:
            site = edit.libraries[0].sites[0]
            line = port.workspace.read(site.script).split("\n")[site.first - 1]
            yield from propose(port, edit, line.strip(), "each source pins itself")


def _pin(libraries: list[Extension], floor: Release, port: Port) -> DefineMacro:
    comment = f"The stable ABI of torch {floor}: a build loads on that release and on later ones."
    return DefineMacro(port.build, tuple(libraries), PIN_MACRO, floor.pin, comment)


def _has_legacy(port: Port, library: Extension) -> bool:
    kept = (path for path in compiled_sources(library) if path not in port.sources)
    return library.foreign or any(port.project.is_legacy(x) for x in kept if x in port.project.code)


def _wants_pin(port: Port, library: Extension) -> bool:
    unpinned = (path for path in compiled_sources(library) if not library.pin_for(path))
    external = port.project.includes.external
    return any(x.startswith("torch/") for path in unpinned for x in external(port.workspace, path))
