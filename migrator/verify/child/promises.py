"""Checks what an op tells torch about itself: its marks for written tensors, and its fake kernel.

A compiler trusts both, so a fault in either changes results there and nowhere else.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from migrator.verify.arguments import Arguments, leaves
from migrator.verify.child.observe import WRITTEN, describe_layout
from migrator.verify.child.targets import resolve
from migrator.verify.child.watcher import Function
from migrator.verify.observation import Observation
from migrator.verify.recording import Call


def broken_promises(
    function: Function, call: Call, inputs: Arguments, seen: Observation
) -> Iterator[str]:
    """`seen` is what the call did on an equal copy of `inputs`."""
    if (op := _op_behind(call.target)) is not None:
        yield from _unmarked_writes(op, call, inputs, seen)
        if torch._library.simple_registry.singleton.find(op.name()).fake_impl.kernel:
            yield from _faults_of_fake(function, inputs, seen)


def _op_behind(target: str) -> Any:
    """A former pybind11 function has an op of its own name, unless it has overloads."""
    found = resolve(target)
    if "::" in target:
        return found
    wrapped: Any = getattr(found, "__wrapped__", None)
    library = getattr(wrapped, "__globals__", {}).get("_library")
    name = target.rpartition(".")[2]
    is_alone = library is not None and name in wrapped.__code__.co_names
    return getattr(library, name).default if is_alone else None


def _unmarked_writes(op: Any, call: Call, inputs: Arguments, seen: Observation) -> Iterator[str]:
    parameters = op._schema.arguments
    given = dict(zip((p.name for p in parameters), inputs.args, strict=False)) | inputs.kwargs
    marked = [given.get(p.name) for p in parameters if p.alias_info and p.alias_info.is_write]
    writable = [value for _, value in leaves("", marked) if isinstance(value, torch.Tensor)]
    for name, tensor in inputs.tensors(call.parameters).items():
        is_written = seen.facts.get(f"input {name}", {}).get("writes") == WRITTEN
        if is_written and not any(torch._C._is_alias_of(tensor, other) for other in writable):
            yield f"the op writes {name}, which its schema does not mark"


def _faults_of_fake(function: Function, inputs: Arguments, seen: Observation) -> Iterator[str]:
    """A fake that refuses the call, or has a size that depends on data, makes no false promise."""
    from torch._subclasses.fake_tensor import FakeTensorMode

    result, mode = None, FakeTensorMode()
    with contextlib.suppress(Exception), mode:
        fakes = inputs.map(mode.from_tensor)
        result = function(*fakes.args, **fakes.kwargs)
    for slot, fake in leaves("result", result):
        real = seen.facts.get(slot, {})
        for aspect, value in describe_layout(fake).items() if torch.is_tensor(fake) else ():
            if real.get(aspect, value) != value:
                yield f"the fake kernel gives {slot} the {aspect} {value}, not {real[aspect]}"
                break
