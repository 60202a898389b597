"""Worker processes. A crash or a hang in libclang costs one task, not the run."""

from __future__ import annotations

import gc
import itertools
import multiprocessing
import os
import resource
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, Self, TypeVar

from migrator.core.errors import MigrateError

SECONDS_PER_TASK = 600
_MAX_FRAMES = 10_000  # a long chain of operators is a deep tree, and rules recurse on it
_MAX_BYTES = 700 << 20  # the allocator keeps what a large parse has freed
_TASKS_PER_FULL_COLLECTION = 16  # it goes through every cached token
_T = TypeVar("_T")
_R = TypeVar("_R")


class Failure(NamedTuple):
    why: str


class _Worker:
    def __init__(self, siblings: list[_Worker]) -> None:
        context = multiprocessing.get_context("fork")  # keeps the loaded rules
        self.pipe, theirs = context.Pipe()
        ours = [self.pipe, *(sibling.pipe for sibling in siblings)]
        self.process = context.Process(target=_serve, args=(theirs, ours), daemon=True)
        self.process.start()
        theirs.close()
        self.task, self.deadline = -1, 0.0

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Connection, inherited: list[Connection]) -> None:
    for each in inherited:
        each.close()  # so that this process sees the end of input when the run is killed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libclang prints its own crash reports
    sys.setrecursionlimit(_MAX_FRAMES)
    # A walk makes nodes by the hundred thousand and frees none, so collecting during it only
    # costs time. They keep libclang's tree alive, so they are collected between tasks.
    gc.disable()
    gc.freeze()
    for done in itertools.count():
        try:
            function, item = pipe.recv()
        except EOFError:
            return
        gc.collect(0 if done % _TASKS_PER_FULL_COLLECTION else 2)
        try:
            _answer(pipe, function(item))
        except MigrateError as error:
            _answer(pipe, error)
        except (MemoryError, RecursionError):
            _answer(pipe, Failure("it is too large or too deeply nested for the memory at hand"))
        except Exception as error:
            _answer(pipe, Failure(f"{type(error).__name__}: {error}"))


def _answer(pipe: Connection, result: object) -> None:
    """Also says whether this process has grown too large to be given another task."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, KiB elsewhere
    pipe.send((result, peak * (1 if sys.platform == "darwin" else 1024) > _MAX_BYTES))


class Workers:
    def __init__(self, count: int = 0) -> None:
        self._count = count or min(os.cpu_count() or 1, 16)
        self._idle: list[_Worker] = []
        self._busy: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.retire()

    def retire(self) -> None:
        """Ends the processes and frees their memory; later tasks start new ones."""
        for worker in self._idle + self._busy:
            worker.stop()
        self._idle, self._busy = [], []

    def run(
        self, function: Callable[[_T], _R], items: Sequence[_T]
    ) -> Iterator[tuple[int, _R | Failure]]:
        """Each item's index and result, as they come in."""
        pending = deque(range(len(items)))
        while pending or self._busy:
            while pending and len(self._busy) < self._count:
                worker = self._idle.pop() if self._idle else _Worker(self._busy)
                worker.task = pending.popleft()
                worker.deadline = time.monotonic() + SECONDS_PER_TASK
                self._busy.append(worker)
                worker.pipe.send((function, items[worker.task]))
            patience = min(worker.deadline for worker in self._busy) - time.monotonic()
            ready = wait([worker.pipe for worker in self._busy], max(patience, 0))
            for worker in list(self._busy):
                if worker.pipe in ready or worker.deadline <= time.monotonic():
                    yield worker.task, self._collect(worker, worker.pipe in ready)

    def _collect(self, worker: _Worker, answered: bool) -> Any:
        self._busy.remove(worker)
        try:
            result, is_spent = worker.pipe.recv() if answered else (None, True)
        except (EOFError, OSError):
            worker.stop()
            return Failure("libclang crashed or ran out of memory")
        if not answered:
            worker.stop()
            return Failure(f"it took longer than the limit of {SECONDS_PER_TASK} seconds")
        if is_spent:
            worker.stop()
        else:
            self._idle.append(worker)
        if isinstance(result, MigrateError):
            raise result
        return result
