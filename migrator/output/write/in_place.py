"""Writes a change set into the project itself."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange
from migrator.output.write.files import digest
from migrator.output.write.journal import is_pending, settle_pending
from migrator.output.write.lock import locked
from migrator.output.write.transaction import Step, transact


def recover(root: Path) -> list[str]:
    """Undoes what a killed run left half-written. Returns the lines to show, if any."""
    if not is_pending(root):
        return []
    with locked(root):
        return settle_pending(root.resolve())


def apply(root: Path, changes: Sequence[FileChange]) -> None:
    """Writes every change, or raises MigrateError and leaves the project as it was."""
    if not changes:
        return
    root = root.resolve()
    with locked(root):
        settle_pending(root)
        steps: dict[Path, Step] = {}
        for change in changes:
            step = _step(root, change)
            earlier = steps.setdefault(step.target, step)
            if earlier.content != step.content:
                raise MigrateError(
                    f"{earlier.name} and {step.name} are one file, which would be edited in two "
                    "ways; list one of them under `exclude` in [tool.migrate]"
                )
        transact(root, list(steps.values()))


def real_place(root: Path, change: FileChange) -> Path:
    """An edit goes through a link to its file; a removal takes the link alone."""
    path = root / change.path
    if change.after is None:
        return Path(os.path.realpath(path.parent), path.name)
    return Path(os.path.realpath(path))


def _step(root: Path, change: FileChange) -> Step:
    target = real_place(root, change)
    if not target.is_relative_to(root):
        raise MigrateError(
            f"{change.path} leads outside the project, to {target}; nothing was written. Use "
            "--out DIR, or give -C a folder that holds both"
        )
    if target.is_symlink():
        return Step(change.path, target, digest(target), None)
    exists = change.before is not None and target.exists()
    if exists and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise MigrateError(
            f"{change.path} is read-only; nothing was written. Make it writable, or use --out DIR"
        )
    return Step(
        change.path, target, digest(change.before), change.after, target if exists else None
    )
