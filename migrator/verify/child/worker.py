"""Replays cases on one build: `python -m migrator.verify.child.worker JOB check|time`.

A case is marked as crashed before it runs, and a case that has a result is not run again. So
after a crash that takes the process along, starting it once more carries on with the next case.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import json
import os
import resource
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch

from migrator.verify.child import streams
from migrator.verify.child.loading import load_project
from migrator.verify.child.observe import observe, synchronize, time_per_call
from migrator.verify.child.promises import broken_promises
from migrator.verify.child.stand_ins import WithStandIns
from migrator.verify.child.targets import resolve
from migrator.verify.child.traced import observe_under
from migrator.verify.child.watcher import Function
from migrator.verify.job import Job, ending
from migrator.verify.observation import Observation
from migrator.verify.recording import Call, Recording
from migrator.verify.schemas import determinism_flag
from migrator.verify.variants import TIMING, Mode, Variant, has_stand_ins, variants_of

_SECONDS_PER_CASE = 120
# With a size of 0 or -1, a kernel that checks nothing may loop or allocate for ever.
_SECONDS_PER_MISFIT = 15
_BYTES_PER_MISFIT = 4 << 30
_REPEATS_ON_CPU = 2
_REPEATS_ON_DEVICE = 7
# Fresh memory is filled with one of these, so that an output which nobody set shows.
_FILL, _OTHER_FILL = 0xFF, 0x5A
_M_PERTURB = -6


class _Case(NamedTuple):
    place: int  # in the job
    call: Call
    variant: Variant


def main(job: Job, *, timing: bool) -> None:
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are expected here
    # That would hide unset memory from the fills below, and make it count as a result.
    torch._C._set_deterministic_fill_uninitialized_memory(False)
    recording = Recording.load(Path(job.recording))
    # Threads do not survive a fork, so this process must start none.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    load_project(job, recording.modules).save(job.inventory_file)
    variants = functools.cache(lambda number: variants_of(recording.calls[number]))
    on_host: list[_Case] = []
    on_device: list[_Case] = []
    for index, (number, name) in enumerate(job.cases):
        if not job.result_file(index).exists() and (name == TIMING.name) == timing:
            call = recording.calls[number]
            can_fork = call.device in ("cpu", "any") and sys.platform == "linux"
            (on_host if can_fork else on_device).append(_Case(index, call, variants(number)[name]))
    run = functools.partial(_run, job, threads)
    for case in on_host:
        if not case.variant.tool:
            _in_own_process(run, job, [case])
    # The tools take seconds to warm up, so their cases share a process until one crashes.
    while traced := [case for case in on_host if not job.result_file(case.place).exists()]:
        importlib.import_module("torch._dynamo")
        _in_own_process(run, job, traced)
    for case in on_device:
        run(case)


def _in_own_process(run: Callable[[_Case], None], job: Job, cases: list[_Case]) -> None:
    """Then a kernel that damages the heap cannot spoil the cases after it."""
    imports = Path(job.folder, "imports.json")
    child = os.fork()
    if not child:
        status, known = 1, set(sys.modules)
        try:
            if cases[0].variant.misfit:
                with suppress(ValueError):  # there is a lower limit already
                    resource.setrlimit(resource.RLIMIT_DATA, (_BYTES_PER_MISFIT,) * 2)
            for case in cases:
                run(case)
            late = [name for name in sys.modules if name not in known and name.startswith("torch.")]
            if late and not cases[0].variant.tool:
                imports.write_text(json.dumps(late))
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code:
        started = [case for case in cases if job.result_file(case.place).exists()] or cases[:1]
        Observation(crash=ending(code)).save(job.result_file(started[-1].place))
    elif imports.exists():
        # What torch imports on first use can take seconds. Pay for it once.
        for name in json.loads(imports.read_text()):
            with suppress(ImportError):
                importlib.import_module(name)
        imports.unlink()


def _run(job: Job, threads: int, case: _Case) -> None:
    call, variant, result_file = case.call, case.variant, job.result_file(case.place)
    Observation(crash="the process died").save(result_file)
    signal.alarm(_SECONDS_PER_MISFIT if variant.misfit else _SECONDS_PER_CASE)
    torch.set_num_threads(threads)
    try:
        seen = _replay(job, call, variant)
    except Exception as error:  # not the op's own error, but one from reading what it left
        seen = Observation(
            crash=f"its results cannot be read: {str(error).partition(os.linesep)[0]}"
        )
    try:
        if not seen.skipped:
            synchronize(call.device)
    except RuntimeError as error:
        # After an illegal access, the device is lost to this process.
        Observation(crash=str(error).partition("\n")[0]).save(result_file)
        os._exit(0)
    seen.save(result_file)
    signal.alarm(0)


def _replay(job: Job, call: Call, variant: Variant) -> Observation:
    on_device = call.device not in ("cpu", "any")
    if on_device and not torch.get_device_module(call.device).is_available():
        return Observation(skipped=f"there is no {call.device} device here")
    try:
        function = _function(call, variant)
    except (ImportError, AttributeError) as error:
        return Observation(skipped=f"it cannot be found: {error}")
    try:
        inputs = variant.inputs(call)
    except (RuntimeError, TypeError, IndexError):
        return Observation(skipped="torch cannot make such inputs")
    if variant.mode is Mode.TIMING:
        return time_per_call(function, call, inputs)
    if variant.tool:
        fill = functools.partial(_fill_fresh_memory, device=call.device)
        return observe_under(
            variant.tool, function, call, lambda other: fill(_OTHER_FILL if other else _FILL)
        )
    if job.lists_aten_ops:
        with torch.autograd.profiler.profile() as profile:
            observe(function, call, inputs, variant.mode)
        names = {event.name for event in profile.function_events}
        return Observation(aten_ops=sorted(name for name in names if name.startswith("aten::")))

    def once(fill: int) -> Observation:
        inputs = variant.inputs(call)
        _fill_fresh_memory(fill, call.device)
        return observe(function, call, inputs, variant.mode)

    if on_device:
        once(_FILL)  # a kernel's first launch loads it, which makes all streams wait
    seen = once(_FILL)
    if job.is_reference and seen.returned and not variant.misfit:
        repeats = _REPEATS_ON_DEVICE if on_device else _REPEATS_ON_CPU
        seen.measure_against([once(_FILL if n else _OTHER_FILL) for n in range(repeats)])
    if seen.returned and not variant.misfit and variant.mode is Mode.PLAIN:
        seen.broken_promises = list(broken_promises(function, call, variant.inputs(call), seen))
    return seen


def _function(call: Call, variant: Variant) -> Function:
    """A port passes the determinism flag down from Python, where the old kernel read it itself."""
    function: Function = resolve(call.target)
    schema = getattr(function, "_schema", None)
    flag = determinism_flag(call.parameters, schema) if schema else None
    if flag:
        function = functools.partial(function, **{flag: variant.mode is Mode.DETERMINISTIC})
    is_plain = variant.tool or not has_stand_ins(call)  # A tool must not trace the stand-ins.
    return function if is_plain else WithStandIns(function, call.setup)


def _fill_fresh_memory(byte: int, device: str) -> None:
    if device == "cuda":
        streams.poison_free_memory(byte)
    else:
        with suppress(AttributeError):  # only glibc has it
            ctypes.CDLL(None).mallopt(_M_PERTURB, 0x100 | (byte ^ 0xFF))


if __name__ == "__main__":
    main(Job.load(Path(sys.argv[1])), timing=sys.argv[2] == "time")
    os._exit(0)  # tearing torch down takes time, and a library may crash in it
