"""Compares one built case with eager torch, in a process that is allowed to crash."""

import multiprocessing
import os
import re
import signal
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field

import torch

from tests.parity.cases import CATALOG, eager_op
from tests.parity.compare import Difference, differences, fixed_sizes, is_differentiable, observe
from tests.parity.inputs import samples_of
from tests.parity.listed import is_listed
from tests.parity.recording import tensors_in

SECONDS_FOR_A_SAMPLE = 30
MOST_LIKE_ERRORS = 2  # for each case, as torch takes a slow backtrace for an error in a C shim
TRACES = 2  # the samples of a lowering that also run with symbolic sizes
_UNINITIALISED = re.compile(r"(new_)?empty|_?resize")


@dataclass
class Result:
    name: str
    key: str
    samples: int = 0  # that eager torch takes
    errors: int = 0  # that it rejects
    listed: Counter = field(default_factory=Counter)
    unlisted: dict = field(default_factory=dict)  # the first example of each kind


def _described(arguments):
    def text(value):
        if isinstance(value, torch.Tensor):
            layout = "" if value.layout == torch.strided else f" {value.layout}"
            return f"{value.dtype}{list(value.shape)}{layout}".replace("torch.", "")
        return f"[{', '.join(map(text, value))}]" if isinstance(value, list) else repr(value)

    return ", ".join(f"{name}={text(value)}" for name, value in arguments.items())


def _with_outs(schema, arguments, variant):
    """Adds `out` tensors: by turns empty, of the result's shape, and transposed."""
    inputs = [(argument.name, argument.type) for argument in schema.inputs]
    results = []
    for other in CATALOG.overloads(schema.name):
        if not other.outs and [(x.name, x.type) for x in other.arguments][: len(inputs)] == inputs:
            results = observe(lambda given, op=other: eager_op(op)(**given), arguments).results
            break
    results = results or [*tensors_in(arguments), torch.empty(0)][:1] * len(schema.outs)
    # The `out` forms of batch norm write to some tensors without resizing them.
    is_empty = variant % 3 == 0 and "batch_norm" not in schema.name
    shapes = [[0] if is_empty else result.shape for result in results]
    outs = [torch.zeros(shape, dtype=x.dtype) for shape, x in zip(shapes, results, strict=True)]
    if variant % 3 == 2:
        outs = [out.mT.contiguous().mT if out.dim() > 1 else out for out in outs]
    values = [outs] if schema.outs[0].type == "Tensor[]" else outs
    return {**arguments, **dict(zip((out.name for out in schema.outs), values, strict=False))}


class Checker:
    """`built` holds each case with its ported function and the changes that the report lists."""

    def __init__(self, built, calls):
        self.built, self.calls = built, calls
        # What a crashed worker was running: the sample's number, and 1 if it was in the port.
        self.progress = multiprocessing.Array("i", 2, lock=False)

    def results(self):
        worker = self._start()
        for number in range(len(self.built)):
            crashed = {}
            while True:
                try:
                    yield worker.submit(_check, number, crashed).result()
                    break
                except BrokenProcessPool:
                    if self.progress[0] in crashed:
                        raise
                    crashed[self.progress[0]] = bool(self.progress[1])
                    worker = self._start()
        worker.shutdown()

    def _start(self):
        return ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _prepare, (self,))

    def check(self, number, crashed):
        case, ported, changes = self.built[number]
        schema, result = case.schema, Result(case.name, case.schema.key)

        def eager(arguments):
            self.progress[1] = 0
            value = eager_op(schema)(**arguments)
            return _dtype_of(value) if "ScalarType" in (x.type for x in schema.returns) else value

        def port(arguments):
            self.progress[1] = 1
            return ported(*case.pack(arguments))

        traces, wordings = TRACES * bool(schema.scalars), Counter()
        for at, arguments in enumerate(samples_of(case, self.calls)):
            self.progress[:] = at, 0
            signal.alarm(SECONDS_FOR_A_SAMPLE)
            if at in crashed:
                found = [Difference("crash", "")] * crashed[at]
            else:
                arguments = _with_outs(schema, arguments, at) if schema.outs else arguments
                old = observe(eager, arguments)
                if old.error:
                    wording = re.sub(r"-?\d+", "", str(old.error))
                    wordings[wording] += 1
                    if wordings[wording] > MOST_LIKE_ERRORS:
                        continue
                result.errors += bool(old.error)
                result.samples += not old.error
                try:
                    found = list(_compared(schema, eager, port, arguments, old, at))
                except RuntimeError as error:  # one odd result must not end a long run
                    found = [Difference("cannot be compared", str(error))]
                if traces and not old.error and _is_traceable(arguments):
                    traces -= 1
                    found += _traced(eager, port, arguments)
            for difference in found:
                if is_listed(difference, arguments, changes):
                    result.listed[difference.kind] += 1
                else:
                    example = f"{difference.detail[:300]} <- {_described(arguments)}"
                    result.unlisted.setdefault(difference.kind, example)
        signal.alarm(0)
        return result


def _dtype_of(value):
    """torch.ops gives a dtype as its number."""
    return torch.ops.aten.empty([0], dtype=value).dtype


def _compared(schema, eager, port, arguments, old, at):
    has_values = not _UNINITIALISED.match(schema.name)
    found = differences(old, observe(port, arguments), has_values=has_values)
    yield from found
    if schema.scalars and not old.error and at % 4 == 0:
        with torch.autocast("cpu"):
            cast = observe(eager, arguments)
            yield from differences(cast, observe(port, arguments)) if not cast.error else ()
    if old.error or schema.outs or not any(map(is_differentiable, tensors_in(arguments))):
        return
    # A lowering must not save a tensor for backward that the op itself lets the caller overwrite.
    overwrite = [None, "results", None, "inputs"][at % 4] if schema.scalars else None
    old = observe(eager, arguments, grad=True, overwrite=overwrite)
    if not old.error:
        new = observe(port, arguments, grad=True, overwrite=overwrite)
        yield from differences(old, new, has_values=has_values)


def _is_traceable(arguments):
    """Sizes 0 and 1 are never symbolic."""
    tensors = tensors_in(arguments)
    is_dense = all(tensor.layout == torch.strided for tensor in tensors)
    return is_dense and any(tensor.numel() > 1 for tensor in tensors[-1:])


def _traced(eager, port, arguments):
    old = fixed_sizes(eager, arguments)
    new = old if isinstance(old, Exception) else fixed_sizes(port, arguments)
    if new is not old and (isinstance(new, Exception) or new - old):
        return [Difference("tracing", f"{old} became {new}")]
    return []


_checker = None


def _prepare(checker):
    global _checker
    _checker = checker
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # torch's wrappers print each error's backtrace


def _check(number, crashed):
    return _checker.check(number, crashed)
