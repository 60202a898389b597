"""Parses a rewritten source under each macro setting that the legacy one was parsed under."""

from __future__ import annotations

from migrator.cpp.parse.job import Job
from migrator.cpp.parse.tree import Diagnostic


def new_errors(job: Job) -> list[Diagnostic]:
    """The errors that the legacy code did not have."""
    for flags, known in job.known_errors.items() or [((), frozenset[str]())]:
        errors = job.parse(flags).errors()
        if flags and any(text.endswith("file not found") for text in known):
            # Without that platform's headers, most errors are only their echo.
            errors = [error for error in errors if error.is_about_torch]
        if found := [error for error in errors if error.text not in known]:
            return found
    return []
