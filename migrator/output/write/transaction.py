"""Replaces, adds and removes a set of files: all of them or none."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.output.write.files import Content, Link, digest, write_new
from migrator.output.write.journal import Entry, Journal

_CURES = {
    errno.ENOSPC: "free some disk space",
    errno.EDQUOT: "free some disk space",
    errno.EACCES: "make the folder writable, or use --out DIR",
    errno.EPERM: "make the folder writable, or use --out DIR",
    errno.EROFS: "use --out DIR to write a ported copy elsewhere",
}


@dataclass(frozen=True)
class Step:
    name: str  # for messages
    target: Path  # with no link among its folders
    before: str | None  # the digest of what must lie there
    content: Content | None  # None removes it
    like: Path | None = None  # the file whose mode and owner it takes


def transact(base: Path, steps: Sequence[Step]) -> None:
    """The caller holds the lock on `base`, where the journal goes."""
    entries = [Entry(n, x.target, x.before, digest(x.content)) for n, x in enumerate(steps)]
    folders = {folder for step in steps for folder in step.target.parents if not folder.exists()}
    journal = Journal(base, entries, sorted(folders))
    name = str(base)
    try:
        journal.open()
        for folder in journal.folders:
            folder.mkdir()
        for stage in (_prepare, _swap):
            for step, entry in zip(steps, entries, strict=True):
                name = step.name
                stage(step, entry)
        journal.commit()
    except OSError as error:
        cure = _CURES.get(error.errno or 0, "put that right")
        raise MigrateError(
            f"cannot write {name}: {error.strerror}; nothing was changed. To go on, {cure}"
        ) from None
    finally:
        with suppress(OSError):  # The journal stays, and the next run settles it.
            journal.settle()


def _prepare(step: Step, entry: Entry) -> None:
    """Does all that needs disk space, while every file is still as it was."""
    _require_unchanged(step, step.target)
    if step.content is None:
        return
    if isinstance(step.content, Link):
        entry.new.symlink_to(step.content.to)
    elif isinstance(step.content, Path):
        shutil.copyfile(step.content, entry.new)
    else:
        write_new(entry.new, step.content)
    if step.like:
        _take_form(entry.new, step.like.stat(), owner=step.like == step.target)
    if step.before is not None:
        try:
            os.link(step.target, entry.old, follow_symlinks=False)
        except OSError:  # a file system without hard links
            shutil.copy2(step.target, entry.old, follow_symlinks=False)


def _swap(step: Step, entry: Entry) -> None:
    _require_unchanged(step, step.target)
    if step.content is None:
        os.replace(step.target, entry.old)
    else:
        os.replace(entry.new, step.target)
    if step.before is not None:
        # An editor that saved in place between the check and the swap wrote to this name.
        _require_unchanged(step, entry.old)


def _require_unchanged(step: Step, file: Path) -> None:
    if digest(file) != step.before:
        raise MigrateError(
            f"{step.name} changed while migrate was running; nothing was written. Run it again"
        )


def _take_form(file: Path, model: os.stat_result, owner: bool) -> None:
    if owner:
        with suppress(OSError):  # Only root may give a file away.
            os.chown(file, model.st_uid, model.st_gid)
    if stat.S_IMODE(file.stat().st_mode) != stat.S_IMODE(model.st_mode):
        os.chmod(file, stat.S_IMODE(model.st_mode))
