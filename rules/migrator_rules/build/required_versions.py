"""Raises the torch and the Python that a package requires to those that its libraries load on.

MPS code needs a later torch than the rest, so macOS gets a requirement of its own. Under
`migrate all`, a package that states no requirements at all gains one. A package that lists others
and leaves torch out is taken to mean it.

Before:

    install_requires=["torch>=2.1"],
    python_requires=">=3.8",

After:

    install_requires=["torch>=2.11"],
    python_requires=">=3.10",
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from migrator.api import Finding, Operation, Phase, Port, Release, on_project
from migrator.api.build import (
    OLDEST_PYTHON,
    Distribution,
    Require,
    distribution_folder,
    is_kernel_builder,
    kind_of,
    python_requirements,
    requirements,
)
from migrator_rules.build.state import build_now, compiled_sources, propose, release_of

_ON_MACOS = 'sys_platform == "darwin"'


@on_project(Phase.INCLUDES)  # Before the edits that only `migrate all` makes, as it is op by op.
def require_floors(port: Port) -> Iterator[Finding | Operation]:
    build = build_now(port)
    floors: dict[str, dict[str, Release]] = defaultdict(dict)  # by distribution, then by source
    for library in build.extensions:
        folder = distribution_folder(port.workspace, library.script)
        if folder is None or is_kernel_builder(library.script):
            continue
        for path in compiled_sources(library):
            if path in port.sources or (port.whole and _uses_torch(port, path)):
                floors[folder][path] = release_of(port, path)
    for folder, by_source in floors.items():
        yield from _require(port, Distribution(port.workspace, build, folder), by_source)


def _uses_torch(port: Port, path: str) -> bool:
    return any(x.startswith("torch/") for x in port.project.includes.external(port.workspace, path))


def _require(
    port: Port, package: Distribution, floors: dict[str, Release]
) -> Iterator[Finding | Operation]:
    everywhere = max((x for path, x in floors.items() if kind_of(path) != "mps"), default=None)
    on_macos = max(floors.values())
    states_none = not requirements(package) and package.setup.install_requires is None
    wanted = [(everywhere, "")] if everywhere else []
    wanted += [(on_macos, _ON_MACOS)] if on_macos != everywhere else []
    for floor, marker in wanted:
        edit = Require(
            port.build, package.folder, "torch", str(floor), marker, port.whole and states_none
        )
        # With nothing to raise, only a floor that the run itself brings is worth a note.
        if edit.obstacle(port.workspace) is None or (
            floor != port.build.pin and (edit.add or not states_none)
        ):
            yield from propose(
                port, edit, "requires", f"pip may install it beside a torch before {floor}"
            )
    if everywhere and python_requirements(package):
        edit = Require(port.build, package.folder, "python", OLDEST_PYTHON)
        yield from propose(
            port, edit, "requires", f"torch {everywhere} needs Python {OLDEST_PYTHON}"
        )
