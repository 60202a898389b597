"""The oldest torch that each backend's ported files run on."""

from __future__ import annotations

from migrator.core.errors import MigrateError
from migrator.core.outcome import Floor
from migrator.core.release import DEFAULT_FLOOR, MPS_FLOOR, OLDEST, PYBIND_FLOOR
from migrator.model.files import language_of
from migrator.model.project import Project

_BACKEND_OF = {"cuda": "cuda", "objective-c++": "mps"}
MPS_REASON = "the first release that can pass a scalar to a Metal kernel"
PYBIND_REASON = "the first release that can pass a stable tensor through pybind11"


def backend_of(path: str) -> str:
    return _BACKEND_OF.get(language_of(path), "cpu")


def source_floor(project: Project, path: str, *, keeps_pybind: bool) -> Floor:
    floor = floor_of(project, backend_of(path))
    is_raised = keeps_pybind and floor.release < PYBIND_FLOOR
    return Floor(floor.backend, PYBIND_FLOOR, PYBIND_REASON) if is_raised else floor


def floor_of(project: Project, backend: str) -> Floor:
    """A --target below the MPS floor is returned as it is; the caller refuses those files."""
    build, target = project.build, project.request.target
    if target:
        if target < OLDEST:
            raise MigrateError(f"--target {target} is too old; the stable ABI starts at {OLDEST}")
        return Floor(backend, target, "set by --target")
    floor = Floor(backend, DEFAULT_FLOOR, "the default")
    if build.pin:
        floor = Floor(backend, build.pin, f"the project's own pin, in {build.pin_source}")
    if backend == "mps" and floor.release < MPS_FLOOR:
        return Floor(backend, MPS_FLOOR, MPS_REASON)
    if floor.release < OLDEST:
        return Floor(backend, OLDEST, f"the oldest supported; {floor.reason} is older")
    return floor
