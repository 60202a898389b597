"""The one folder outside the project that a run writes to."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from migrator.core.errors import MigrateError


def cache_dir() -> Path:
    """Anything in it may be deleted at any time."""
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("MIGRATE_CACHE_DIR") or Path(base) / "migrate").absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MigrateError(
            f"cannot use {folder} as the cache: {error.strerror}; "
            "set MIGRATE_CACHE_DIR to a folder that you can write to"
        ) from None
    return folder


def unwritable(error: Exception) -> MigrateError:
    return MigrateError(
        f"cannot write to the cache in {cache_dir()} ({error}); free some space, "
        "or set MIGRATE_CACHE_DIR to another folder"
    )


def evict(files: Iterable[Path], kept: int, suffixes: tuple[str, ...] = ()) -> None:
    """Delete all but the newest files, and the files beside them that have those suffixes."""
    with suppress(OSError):  # another run may be evicting too
        for stale in sorted(files, key=lambda file: -file.stat().st_mtime)[kept:]:
            for file in (stale, *map(stale.with_suffix, suffixes)):
                file.unlink(missing_ok=True)
