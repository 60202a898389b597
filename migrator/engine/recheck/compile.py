"""Parses a rewritten source under each macro setting that the legacy one was parsed under."""

from __future__ import annotations

from typing import NamedTuple

from migrator.cpp.parse.job import Job
from migrator.cpp.parse.tree import Diagnostic
from migrator.cpp.typed.unit import Coverage, Unit
from migrator.engine.reading.old_errors import signature
from migrator.engine.recheck.resolution import Resolutions, resolutions


class Rechecked(NamedTuple):
    errors: list[Diagnostic]  # those that the legacy code did not have
    resolutions: dict[tuple[str, ...], Resolutions]  # for each setting, if there is no error


def recheck(job: Job) -> Rechecked:
    if job.unbuildable:
        return Rechecked([job.unbuildable], {})
    resolved = {}
    for flags, known in job.known_errors.items() or [((), frozenset[str]())]:
        tree = job.parse(flags)
        errors = tree.errors()
        if flags and any(text.endswith("file not found") for text in known):
            # Without that platform's headers, most errors are only their echo.
            errors = [error for error in errors if error.is_about_torch]
        if found := [error for error in errors if signature(error, tree) not in known]:
            return Rechecked(found, {})
        if job.known_errors and job.header.bodies:
            resolved[flags] = resolutions(Unit(job, tree, Coverage()), is_ported=True)
    return Rechecked([], resolved)


def new_errors(job: Job) -> list[Diagnostic]:
    """The errors that the legacy code did not have."""
    return recheck(job).errors
