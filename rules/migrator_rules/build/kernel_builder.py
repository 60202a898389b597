"""Switches a kernel of Hugging Face's kernel-builder to the stable ABI.

The builder generates `registration.h`, whose macros get their stable forms, such as
`STABLE_TORCH_LIBRARY_EXPAND`. In `build.toml`, each backend whose sources are all ported gets
`stable-abi`.

Before:

    [torch]

After:

    [torch]
    ...
    stable-abi = "2.11"
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from migrator.api import (
    Finding,
    Macro,
    Operation,
    Phase,
    Port,
    Unit,
    change,
    fix,
    on_macro,
    on_project,
    replace,
)
from migrator.api.build import UseStableAbi, files_by_backend, is_kernel_builder, read_toml
from migrator_rules.build.state import place_of, propose, release_of

_NEWER_BUILDER = (
    "the kernel now needs a kernel-builder that knows the stable ABI; update flake.lock"
)
_COMPILED = (".cpp", ".cc", ".cxx", ".cu", ".hip", ".mm", ".sycl")


@on_macro("TORCH_LIBRARY_EXPAND", "TORCH_LIBRARY_IMPL_EXPAND")
def generated_macro(macro: Macro, unit: Unit) -> Iterator[Finding]:
    """A project that defines the macro itself has its definition ported instead."""
    own = (define.macro for path in unit.files for define in unit.source(path).macros)
    if macro.called and macro.name not in own:
        yield fix(replace(macro.anchor, f"STABLE_{macro.name}"))
        yield change(macro.anchor, _NEWER_BUILDER)


@on_project(Phase.BUILD)
def use_stable_abi(port: Port) -> Iterator[Finding | Operation]:
    for library in port.build.extensions:
        if not is_kernel_builder(library.script):
            continue
        settings, releases = read_toml(port.workspace, library.script), []
        for backend, names in files_by_backend(settings).items():
            folder = posixpath.dirname(library.script)
            paths = [posixpath.normpath(posixpath.join(folder, name)) for name in names]
            sources = [path for path in paths if path.endswith(_COMPILED)]
            is_touched = port.whole or not port.sources.keys().isdisjoint(sources)
            if is_touched and all(_is_stable(port, path) for path in sources):
                releases.append((backend, max(release_of(port, path) for path in sources)))
        place = place_of(port, library.script, "[torch]")
        lacking = [key for key in ("version", "license") if key not in settings["general"]]
        text = f"with `stable-abi`, the builder needs {' and '.join(lacking)} under [general]"
        edit = UseStableAbi(port.build, library.script, tuple(releases))
        findings = [change(place, text)] if lacking else []
        yield from propose(port, edit, "[torch]", "each source pins itself", *findings)


def _is_stable(port: Port, path: str) -> bool:
    if path in port.sources:
        return path not in port.unfinished
    return path in port.project.code and not port.project.is_legacy(path)
