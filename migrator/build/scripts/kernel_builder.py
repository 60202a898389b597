"""The extension that a `build.toml` of Hugging Face's kernel-builder declares."""

from __future__ import annotations

import posixpath
import tomllib
from pathlib import Path
from typing import Any

from migrator.build.info import PIN_MACRO, Extension, ScriptPlace
from migrator.build.scripts.tree import ProjectFiles, flag_values
from migrator.core.release import Release

# It holds a stand-in for the `registration.h` that the builder writes.
GENERATED_HEADERS = Path(__file__).parents[1] / "standins" / "kernel_builder"
# Each backend's macros, in the order in which a source of several is read as one of them.
_BACKEND_MACROS = {
    "cuda": ("CUDA_KERNEL", "USE_CUDA=1"),
    "cpu": ("CPU_KERNEL",),
    "metal": ("METAL_KERNEL",),
    "rocm": ("ROCM_KERNEL",),
    "xpu": ("XPU_KERNEL",),
}
_FLAG_KEYS = ("cxx-flags", "cuda-flags")


def files_by_backend(settings: dict[str, Any]) -> dict[str, list[str]]:
    """The files, as the script names them, that each backend's build takes."""
    kernels = settings.get("kernel", {}).values()
    backends = settings["general"].get("backends") or [x.get("backend", "cuda") for x in kernels]
    return {
        backend: [
            *settings["torch"]["src"],
            *(name for x in kernels if x.get("backend", "cuda") == backend for name in x["src"]),
        ]
        for backend in backends
    }


def stable_releases(settings: dict[str, Any]) -> dict[str, Release]:
    """The release that `stable-abi` gives each backend."""
    given = settings["torch"].get("stable-abi", {})
    table = dict.fromkeys(files_by_backend(settings), given) if isinstance(given, str) else given
    return {backend: Release.parse(release) for backend, release in table.items()}


def read_kernel_builder(tree: ProjectFiles, script: str) -> list[Extension]:
    """The builder makes a library for each backend. They are read as one, with macros by source."""
    settings, folder = tomllib.loads(tree.script(script) or ""), posixpath.dirname(script)
    sections = [settings["torch"], *settings.get("kernel", {}).values()]
    files = {
        x: tree.sources_among(names, folder) for x, names in files_by_backend(settings).items()
    }
    releases, sources = stable_releases(settings), frozenset().union(*files.values())
    defines = []
    for path in sorted(sources):
        backends = [backend for backend in files if path in files[backend]]
        first = next((macros for x, macros in _BACKEND_MACROS.items() if x in backends), ())
        defines += [(path, macro) for macro in first]
        if all(backend in releases for backend in backends):
            defines.append((path, f"{PIN_MACRO}={min(releases[x] for x in backends).pin}"))
    for section in sections:
        flags = [flag for key in _FLAG_KEYS for flag in section.get(key, ())]
        paths = sorted(tree.sources_among(section["src"], folder))
        defines += [(path, macro) for path in paths for macro in flag_values(flags, "-D")]
    includes = [name for section in sections for name in section.get("include", ())]
    package = settings["general"]["name"].replace("-", "_")
    extension = Extension(
        name=f"{package}._{package}",
        sources=sources,
        directory=posixpath.join(folder, "torch-ext", package),
        script=script,
        include_dirs=(*tree.include_dirs(includes, folder), str(GENERATED_HEADERS)),
        source_defines=tuple(defines),
        sites=(ScriptPlace(script, 1, 1),),
    )
    return [extension]
