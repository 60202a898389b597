"""Single files: what they hold, and how one is made to last."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

KEPT_SUFFIX = ".before-migrate"
_DIGEST_LENGTH = 16


class Link(NamedTuple):
    to: str


Content = bytes | Path | Link  # a path stands for the bytes of that file


def digest(content: Content | None) -> str | None:
    """Tells contents apart. A path gives what lies there, a link unfollowed; None if nothing."""
    if isinstance(content, Path) and content.is_symlink():
        content = Link(os.readlink(content))
    if isinstance(content, Link):
        content = b"\0link\0" + os.fsencode(content.to)
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]
    if content is None or not content.exists():
        return None
    if not content.is_file():
        return "not a file"
    with content.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:_DIGEST_LENGTH]


def write_new(file: Path, data: bytes) -> None:
    with file.open("xb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        return  # Not every file system can sync a folder.
    finally:
        os.close(descriptor)


def spare_name(file: Path) -> Path:
    """A free name beside the file, under which a version of it is kept for its owner."""
    spare = file.with_name(file.name + KEPT_SUFFIX)
    count = 1
    while os.path.lexists(spare):
        count += 1
        spare = file.with_name(f"{file.name}{KEPT_SUFFIX}-{count}")
    return spare
