"""The folder that holds both builds. It outlives the run: the reproducing scripts need them."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from migrator.core.cache import cache_dir
from migrator.core.errors import MigrateError
from migrator.verify.trees import WORK_MARKER


def default_folder(root: Path) -> Path:
    return cache_dir() / "verify" / hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:8]


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Parts of the folder get deleted, so it must be ours, and no other run's at this moment."""
    folder.mkdir(parents=True, exist_ok=True)
    marker = folder / WORK_MARKER
    if not marker.exists() and any(folder.iterdir()):
        raise MigrateError(f"{folder} holds other files; give --work a new or empty folder")
    with marker.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MigrateError(
                f"another verify is using {folder}; wait for it, or pass another --work"
            ) from None
        yield


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def fresh(folder: Path) -> Path:
    remove(folder)
    folder.mkdir(parents=True)
    return folder
