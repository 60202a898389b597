"""Remembers what came of a job, since `scan`, `--diff` and the port itself parse the same files."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import pickle
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from migrator.build.scripts.tree import flag_values
from migrator.core.cache import cache_dir, evict
from migrator.cpp.parse.job import Job
from migrator.engine.reading.flags import FOLDER_FLAGS
from migrator.engine.registry import packs
from migrator.model.includes import includes_in

KEPT = 4096
_PATH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "OBJCPLUS_INCLUDE_PATH")
_SYSTEM_FOLDERS = ("/usr/local/include", "/usr/include", "/usr/include/c++")
_R = TypeVar("_R")


@dataclasses.dataclass(frozen=True)
class Remembered(Generic[_R]):
    """A job's function, which stores its result unless an error in it may pass by itself."""

    function: Callable[[Job], _R]

    def __call__(self, job: Job) -> _R:
        result = self.function(job)
        if job.log.is_repeatable:
            file = self._file(job)
            draft = file.with_suffix(f".{os.getpid()}")
            with suppress(OSError):  # a full disk only costs time
                draft.write_bytes(
                    zlib.compress(pickle.dumps(_Entry(_stamps(job.log.read), result)))
                )
                draft.replace(file)
        return result

    def recall(self, job: Job) -> _R | None:
        try:
            file = self._file(job)
            entry = pickle.loads(zlib.decompress(file.read_bytes()))
            os.utime(file)  # keeps it in the cache
            result: _R = entry.result
            return result if entry.read == _stamps(entry.read) else None
        except (OSError, zlib.error):  # zlib's checksum catches a damaged entry
            return None

    def _file(self, job: Job) -> Path:
        """Named by all that the result depends on, so a copy of the project finds it too."""
        known = sorted((flags, sorted(texts)) for flags, texts in job.known_errors.items())
        identity = repr(dataclasses.replace(job, known_errors={})).replace(str(job.root), "")
        tools = f"{_own_code()} {job.header.file.name} {_stamps(_searched_folders(job))}"
        text = f"{self.function.__name__} {tools} {known} {identity}"
        return _folder() / hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:32]


class _Entry(NamedTuple):
    read: dict[str, tuple[int, int]]  # the headers from outside the project
    result: object


def trim() -> None:
    evict(_folder().iterdir(), KEPT)


def _folder() -> Path:
    folder = cache_dir() / "results"
    folder.mkdir(exist_ok=True)
    return folder


def _searched_folders(job: Job) -> list[str]:
    """Those outside the project. A new header in one, which may hide another, changes its date."""
    given = flag_values(job.flags, *FOLDER_FLAGS)
    given += [x for name in _PATH_VARIABLES for x in os.environ.get(name, "").split(os.pathsep)]
    outside = [x for x in given if x and not Path(os.path.abspath(x)).is_relative_to(job.root)]
    named = {os.path.dirname(name) for text in job.texts.values() for name, _ in includes_in(text)}
    below = (os.path.join(folder, part) for folder in outside for part in sorted({"", *named}))
    toolchain = (*flag_values(job.header.arguments, *FOLDER_FLAGS), *_SYSTEM_FOLDERS)
    return list(filter(os.path.isdir, (*below, *toolchain)))


def _stamps(files: Iterable[str]) -> dict[str, tuple[int, int]]:
    return {file: (found.st_mtime_ns, found.st_size) for file in files if (found := os.stat(file))}


@cache
def _own_code() -> str:
    """Changes with any file of the engine or of a rule pack."""
    roots = [str(Path(__file__).parents[1]), *(pack.__path__[0] for pack in packs())]
    walked = (step for root in roots for step in os.walk(root) if "__pycache__" not in step[0])
    files = sorted(os.path.join(folder, name) for folder, _, names in walked for name in names)
    return hashlib.sha256(repr(_stamps(files)).encode()).hexdigest()
