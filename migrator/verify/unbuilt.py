"""Kernels that the sources hold and this machine did not build, such as Metal's on Linux."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from migrator.model.project import Project
from migrator.verify.job import Inventory

_DEVICE_OF_SUFFIX = {".cu": "cuda", ".mm": "mps"}


def unbuilt_kernels(project: Project, built: Inventory) -> Iterator[tuple[str, str]]:
    """Ops and backends. C++ functions are counted, as their source does not name a module."""
    registrations = project.registrations
    functions = Counter(name.rpartition(".")[2] for name in built.backends if "::" not in name)
    functions.subtract(
        registration.name for registration in registrations if registration.kind == "pybind"
    )
    kernels = {
        (op.partition(".")[0], backend.split()[-1])
        for op, backends in built.backends.items()
        for backend in backends
    }
    for registration in registrations:
        is_pybind = registration.kind == "pybind"
        is_built = (
            functions[registration.name] >= 0
            if is_pybind
            else (registration.op, registration.backend) in kernels
        )
        if registration.backend != "any" and not is_built:
            yield registration.op, registration.backend


def devices_with_sources(project: Project) -> set[str]:
    suffixes = {Path(path).suffix for path in project.sources}
    return {device for suffix, device in _DEVICE_OF_SUFFIX.items() if suffix in suffixes}
