"""Chooses the cases, and has each build run them in processes of its own."""

from __future__ import annotations

import pickle
import shlex
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import migrator
from migrator.core.errors import MigrateError
from migrator.verify import scratch
from migrator.verify.build import Build, BuildError, log_tail
from migrator.verify.job import Inventory, Job
from migrator.verify.observation import Observation
from migrator.verify.recording import Call, Recording
from migrator.verify.variants import AS_RECORDED, TIMING, Variant, variants_of

_FORMS_VARIED = 4  # for each op and backend; its other calls are replayed as they are
_FORMS_TRACED = 2  # of those; tracing is slow
# Asking whether there is a GPU must not start CUDA, which a fork would then lack.
_FORKABLE = {"PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
# glibc does not fill the blocks that it hands out from this cache. Times are taken with it on.
_FILLED_MEMORY = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


class Case(NamedTuple):
    number: int  # of the call in the recording
    call: Call
    variant: Variant


@dataclass(frozen=True)
class Replay:
    build: Build
    job: Job
    inventory: Inventory

    def observation(self, case: int) -> Observation:
        """Loaded on demand: all of them together may not fit in memory."""
        seen = Observation.load(self.job.result_file(case))
        seen.error = seen.error.replace(str(self.build.home), "")
        return seen


def choose_cases(recording: Recording) -> list[Case]:
    """CPU cases come first: a process that has used a GPU can no longer fork."""
    by_op: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number, call in enumerate(recording.calls):
        by_op[call.target, call.backend].append(number)
    cases = []
    for numbers in by_op.values():
        varied = _one_of_each_form(recording.calls, numbers)
        for number in numbers:
            call = recording.calls[number]
            variants = _variants(call) if number in varied else [AS_RECORDED]
            is_traced = number in varied[:_FORMS_TRACED]
            cases += [Case(number, call, x) for x in variants if is_traced or not x.tool]
    return sorted(cases, key=lambda case: case.call.device not in ("cpu", "any"))


def _one_of_each_form(calls: list[Call], numbers: list[int]) -> list[int]:
    first: dict[str, int] = {}
    for number in sorted(numbers, key=lambda each: calls[each].raised):
        first.setdefault(calls[number].form, number)
    return list(first.values())[:_FORMS_VARIED]


def _variants(call: Call) -> list[Variant]:
    try:
        return list(variants_of(call).values())
    except (RuntimeError, pickle.UnpicklingError):
        raise MigrateError(
            f"torch cannot load a recorded call of {call.target}; record it again"
        ) from None


def replay(
    build: Build,
    recording: Path,
    cases: list[Case],
    folder: Path,
    reference: Replay | None = None,
    interpreter: Path | None = None,
    lists_aten_ops: bool = False,
) -> Replay:
    """`interpreter` is another environment's Python, which has torch but not migrate."""
    job = Job(
        home=str(build.home),
        libraries=list(map(str, build.libraries())),
        recording=str(recording),
        cases=[(case.number, case.variant.name) for case in cases],
        expected=list(reference.inventory.backends) if reference else [],
        is_reference=reference is None,
        folder=str(scratch.fresh(folder)),
        lists_aten_ops=lists_aten_ops,
    )
    job_file = str(folder / "job.json")
    job.save(Path(job_file))
    command = [str(interpreter or sys.executable), "-m", "migrator.verify.child.worker"]
    if interpreter:
        (folder / "migrator").symlink_to(Path(migrator.__file__).parent)
    checks = sum(case.variant is not TIMING for case in cases)
    _work(build, job, [*command, job_file, "check"], checks, _FORKABLE | _FILLED_MEMORY)
    if len(cases) > checks:
        _work(build, job, [*command, job_file, "time"], len(cases), _FORKABLE)
    return Replay(build, job, Inventory.load(job.inventory_file))


def _work(
    build: Build, job: Job, command: list[str], wanted: int, environment: dict[str, str]
) -> None:
    """Starts the worker again after each crash, until the folder has `wanted` results."""
    folder = Path(job.folder)
    log = folder / "output.log"
    while True:
        earlier = len(list(folder.glob("*.pt")))
        build.run(shlex.join(command), log, environment, first=folder)
        done = len(list(folder.glob("*.pt")))
        if job.inventory_file.exists() and done == wanted:
            return
        if done == earlier:
            raise BuildError(f"the build {build.name} the port cannot be loaded. {log_tail(log)}")
