"""Copies the stand-in headers into the cache, in a folder that is named by their text.

A precompiled header records the path and the date of each file in it. Built on these copies, it
serves every checkout and every reinstall of the tool whose stand-ins read the same.
"""

from __future__ import annotations

import hashlib
import os
from functools import cache
from pathlib import Path

from migrator.core.cache import cache_dir, unwritable

STANDINS = Path(__file__).parent / "standins"
_FIXED_DATE = (1e9, 1e9)  # a copy that is made again is still the file that clang recorded


def copied_standins(language: str) -> Path:
    """The folder, laid out as `STANDINS`. A file in it that is lost or damaged is written again."""
    texts = _texts(with_objc=language == "objective-c++")
    digest = hashlib.sha256(repr(texts).encode()).hexdigest()[:16]
    # The dot keeps the copies out of a project that holds the cache.
    folder = cache_dir() / f".{digest}" / STANDINS.name
    try:
        for name, text in texts.items():
            if not (file := folder / name).is_file() or file.read_bytes() != text:
                _write(file, text)
    except OSError as error:
        raise unwritable(error) from None
    return folder


@cache
def _texts(*, with_objc: bool) -> dict[str, bytes]:
    """No precompiled header reads those under `host`."""
    left_out = ("host",) if with_objc else ("host", "objc")
    names = sorted(file.relative_to(STANDINS) for file in STANDINS.rglob("*.h"))
    return {str(x): (STANDINS / x).read_bytes() for x in names if x.parts[0] not in left_out}


def _write(file: Path, text: bytes) -> None:
    """Another run may be reading the file, or writing it too."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_bytes(text)
    os.utime(draft, _FIXED_DATE)
    draft.replace(file)
