"""Lists generated headers in `MANIFEST.in`, so that the source distribution still builds.

setuptools packs an extension's sources by itself, but not its headers. A project whose manifest
names none of its headers packs them in some other way, or not at all, and is left alone.
kernel-builder's `build.toml` lists the headers in `src`.

Before:

    include LICENSE

After:

    include LICENSE
    include stable_compat.h
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import HEADERS, Finding, Operation, Phase, Port, on_project
from migrator.api.build import Distribution, ShipFile, distribution_folder, is_kernel_builder
from migrator_rules.build.state import build_now, compiled_sources, propose


@on_project(Phase.BUILD)
def pack_headers(port: Port) -> Iterator[Finding | Operation]:
    workspace, known = port.workspace, set(port.project.code)
    if not any(path.endswith(HEADERS) for path in set(workspace.edited) - known):
        return
    build = build_now(port)
    for library in build.extensions:
        folder = distribution_folder(workspace, library.script)
        if folder is None:
            continue
        package = Distribution(workspace, build, folder)
        closures = (port.project.includes.closure(workspace, x) for x in compiled_sources(library))
        headers = {path for closure in closures for path in closure if path.endswith(HEADERS)}
        own = headers & known
        if own and not any(map(package.packs, own)) and not is_kernel_builder(library.script):
            continue
        for path in sorted(headers - known):
            edit = ShipFile(port.build, library, path)
            yield from propose(port, edit, "setup(", "the source distribution lacks a header")
