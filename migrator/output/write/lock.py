"""Keeps two runs from working on one folder at once."""

from __future__ import annotations

import fcntl
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from migrator.core.errors import MigrateError

_held: dict[tuple[int, str], int] = {}


@contextmanager
def locked(
    folder: os.PathLike[str], on_wait: Callable[[str], None] | None = None
) -> Iterator[None]:
    """Waits for any other run. It may be nested.

    The lock is on the folder itself, so it leaves no file behind and ends with its process.
    """
    key = threading.get_ident(), os.path.realpath(folder)
    if key in _held:
        yield
        return
    try:
        _held[key] = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise MigrateError(f"cannot open {folder}: {error.strerror}") from None
    try:
        _acquire(_held[key], on_wait)
        yield
    finally:
        os.close(_held.pop(key))


def _acquire(descriptor: int, on_wait: Callable[[str], None] | None) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        if on_wait:
            on_wait("waiting for another run of migrate in this folder")
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        # A file system without locks. Each file is still checked just before it is replaced.
        return


def _release_in_child() -> None:
    """A worker that outlives a killed run must not keep its lock."""
    while _held:
        os.close(_held.popitem()[1])


os.register_at_fork(after_in_child=_release_in_child)
