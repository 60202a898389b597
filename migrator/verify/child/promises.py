"""Checks what an op tells torch about itself: its marks for written tensors, and its fake kernel.

A compiler trusts both, so a fault in either changes results there and nowhere else.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import torch

from migrator.verify.arguments import Arguments, leaves, short
from migrator.verify.child.observe import OWN_MEMORY, WRITTEN, describe_layout
from migrator.verify.child.targets import op_behind
from migrator.verify.child.watcher import Function
from migrator.verify.observation import Observation
from migrator.verify.recording import Call


def broken_promises(
    function: Function, call: Call, inputs: Arguments, seen: Observation
) -> Iterator[str]:
    """`seen` is what the call did on an equal copy of `inputs`."""
    if (op := op_behind(call.target)) is not None:
        yield from _unmarked_writes(op, call, inputs, seen)
        if torch._library.simple_registry.singleton.find(op.name()).fake_impl.kernel:
            yield from _unmarked_aliases(op, seen)
            yield from _faults_of_fake(function, inputs, seen)


def _unmarked_writes(op: Any, call: Call, inputs: Arguments, seen: Observation) -> Iterator[str]:
    parameters = op._schema.arguments
    given = dict(zip((p.name for p in parameters), inputs.args, strict=False)) | inputs.kwargs
    marked = [given.get(p.name) for p in parameters if p.alias_info and p.alias_info.is_write]
    writable = [value for _, value in leaves("", marked) if isinstance(value, torch.Tensor)]
    for name, tensor in inputs.tensors(call.parameters).items():
        is_written = seen.facts.get(f"input {name}", {}).get("writes") == WRITTEN
        if is_written and not any(torch._C._is_alias_of(tensor, other) for other in writable):
            yield f"the op writes {name}, which its schema does not mark"


def _unmarked_aliases(op: Any, seen: Observation) -> Iterator[str]:
    if not any(result.alias_info for result in op._schema.returns):
        for slot, facts in seen.facts.items():
            if (aliasing := facts.get("aliasing", OWN_MEMORY)) != OWN_MEMORY:
                yield f"{slot} {aliasing.rpartition(', at ')[0]}, which the schema does not say"


def _faults_of_fake(function: Function, inputs: Arguments, seen: Observation) -> Iterator[str]:
    """A fake that makes the compiler break its graph promises nothing."""
    from torch._subclasses import fake_tensor
    from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv

    breaks = (
        NotImplementedError,
        GuardOnDataDependentSymNode,
        fake_tensor.DataDependentOutputException,
        fake_tensor.UnsupportedFakeTensorException,
    )
    try:
        with fake_tensor.FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True) as mode:
            fakes = inputs.map(mode.from_tensor)
            result = function(*fakes.args, **fakes.kwargs)
    except breaks:
        return
    except Exception as error:
        yield f"the fake kernel raises {type(error).__name__} for a call that the real one takes"
        return
    for slot, fake in leaves("result", result):
        real = seen.facts.get(slot, {})
        if torch.is_tensor(fake) != ("dtype" in real):
            yield f"only one of the real and the fake kernel gives a tensor as {slot}"
        elif torch.is_tensor(fake):
            for aspect, value in _known_layout(fake).items():
                if not re.fullmatch(re.escape(value).replace(r"\?", r"\d+"), real[aspect]):
                    yield f"the fake kernel gives {slot} the {aspect} {value}, not {real[aspect]}"
                    break


def _known_layout(fake: torch.Tensor) -> dict[str, str]:
    """A size that depends on data is shown as "?", and the strides are then left out."""
    sizes = [str(size) if isinstance(size, int) else "?" for size in fake.shape]
    if "?" not in sizes:
        return describe_layout(fake)
    return {
        "dtype": short(fake.dtype),
        "device": str(fake.device),
        "shape": f"[{', '.join(sizes)}]",
    }
