"""Runs one case, and writes down all that a caller could notice."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any

import torch

from migrator.verify.arguments import Arguments, leaves, short, storage_bytes
from migrator.verify.child import streams
from migrator.verify.child.watcher import Function
from migrator.verify.observation import Observation
from migrator.verify.recording import Call
from migrator.verify.variants import Mode

WRITTEN, OWN_MEMORY = "is written", "has memory of its own"
_TIMING_SECONDS = 0.1
_BATCH_SECONDS = 0.001
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)")


def observe(function: Function, call: Call, inputs: Arguments, mode: Mode) -> Observation:
    seen = Observation()
    tensors = inputs.tensors(call.parameters)
    dense = {name: tensor for name, tensor in tensors.items() if tensor.layout == torch.strided}
    earlier = {
        name: (storage_bytes(tensor).clone(), _layout(tensor)) for name, tensor in dense.items()
    }
    _seed(call.device)
    torch._C._set_deterministic_algorithms(mode is Mode.DETERMINISTIC, warn_only=False)
    with streams.arranged(mode, list(dense.values())):
        with _noting_error(seen, "call"), _autocast(call, mode):
            result = function(*inputs.args, **inputs.kwargs)
        torch._C._set_deterministic_algorithms(False, warn_only=False)
        if seen.error:
            return seen
        _note_result(seen, "result", result, dense)
        for name, value in getattr(function, "objects", {}).items():
            _note_result(seen, f"{name} afterwards", _fields(value), dense)
        for name, tensor in dense.items():
            _note_writes(seen, name, tensor, *earlier[name])
    if mode.has_gradients:
        _note_gradients(seen, result, tensors, mode)
    return seen


def time_per_call(function: Function, call: Call, inputs: Arguments) -> Observation:
    """The best of several batches, which noise from other processes disturbs least."""
    seen = Observation()

    def batch(size: int) -> float:
        start = time.perf_counter()
        for _ in range(size):
            function(*inputs.args, **inputs.kwargs)
        synchronize(call.device)
        return (time.perf_counter() - start) / size

    with _noting_error(seen, "call"), _autocast(call):
        once = min(batch(1), batch(1))
        size = max(1, int(_BATCH_SECONDS / once))
        batches = max(3, int(_TIMING_SECONDS / (size * once)))
        seen.microseconds = 1e6 * min(batch(size) for _ in range(batches))
    return seen


def synchronize(device: str) -> None:
    if device not in ("cpu", "any"):
        torch.get_device_module(device).synchronize()


def _seed(device: str) -> None:
    torch.default_generator.manual_seed(0)
    if device not in ("cpu", "any"):
        torch.get_device_module(device).manual_seed(0)


def _autocast(call: Call, mode: Mode = Mode.PLAIN) -> Any:
    if mode is Mode.AUTOCAST:
        return torch.autocast(call.device)
    if call.autocast:
        return torch.autocast(call.device, getattr(torch, call.autocast))
    return contextlib.nullcontext()


@contextlib.contextmanager
def _noting_error(seen: Observation, phase: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        seen.error, seen.error_type, seen.phase = str(error) or " ", type(error).__name__, phase


def _layout(tensor: torch.Tensor) -> str:
    return f"shape {list(tensor.shape)}, strides {_strides(tensor)}"


def _strides(tensor: torch.Tensor) -> str:
    """A stride along which no step can be taken has no effect."""
    if tensor.layout != torch.strided:
        return short(tensor.layout)
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    steps = (str(step) if size > 1 and tensor.numel() else "_" for size, step in pairs)
    return f"[{', '.join(steps)}]"


def _fields(value: Any) -> dict[str, Any]:
    """What Python can read of a bound C++ object, less the other objects in it."""
    fields = {}
    for name in dir(type(value)) if _is_bound(value) else ():
        if isinstance(getattr(type(value), name, None), property):
            with contextlib.suppress(Exception):  # a getter may refuse in this state
                fields[name] = getattr(value, name)
    return fields


def _is_bound(value: Any) -> bool:
    return type(type(value)).__name__ == "pybind11_type" and not hasattr(value, "__members__")


def _note_result(
    seen: Observation, name: str, result: Any, inputs: dict[str, torch.Tensor]
) -> None:
    seen.facts[name] = {"type": _structure(result)}
    known = dict(inputs)
    returned = list(leaves(name, result))
    fields = (leaf for slot, value in returned for leaf in leaves(slot, _fields(value)))
    for slot, value in [*returned, *fields]:
        if isinstance(value, torch.Tensor):
            _note_tensor(seen, slot, value)
            seen.facts[slot]["aliasing"] = _aliasing(value, known)
            seen.facts[slot]["requires_grad"] = str(value.requires_grad)
            known[slot] = value
        elif isinstance(value, float):
            seen.tensors[slot] = torch.tensor(value, dtype=torch.float64)
        else:
            seen.facts.setdefault(slot, {})["values"] = _ADDRESS.sub("", repr(value))


def _structure(value: Any) -> str:
    if isinstance(value, dict):
        items = ", ".join(f"{key!r}: {_structure(item)}" for key, item in value.items())
        return f"{type(value).__name__}{{{items}}}"
    inner = f"[{', '.join(map(_structure, value))}]" if isinstance(value, list | tuple) else ""
    return type(value).__name__ + inner


def describe_layout(tensor: torch.Tensor) -> dict[str, str]:
    return {
        "dtype": short(tensor.dtype),
        "device": str(tensor.device),
        "shape": str(list(tensor.shape)),
        "strides": _strides(tensor),
    }


def _note_tensor(seen: Observation, slot: str, tensor: torch.Tensor) -> None:
    seen.facts.setdefault(slot, {}).update(describe_layout(tensor))
    values = tensor.detach()
    if values.is_quantized:
        values = values.dequantize()
    if not values.is_meta:
        seen.tensors[slot] = values.to_dense().to("cpu", copy=True).resolve_conj().contiguous()


def _aliasing(tensor: torch.Tensor, others: dict[str, torch.Tensor]) -> str:
    for name, other in others.items():
        if tensor.layout == other.layout == torch.strided and torch._C._is_alias_of(tensor, other):
            return f"shares the memory of {name}, at offset {tensor.storage_offset()}"
    return OWN_MEMORY


def _note_writes(
    seen: Observation, name: str, tensor: torch.Tensor, earlier: torch.Tensor, layout: str
) -> None:
    slot, now = f"input {name}", storage_bytes(tensor)
    written = not torch.equal(now, earlier)
    seen.facts[slot] = {
        "writes": WRITTEN if written else "is left as it was",
        "layout": "is kept" if _layout(tensor) == layout else _layout(tensor),
    }
    if written:
        whole = now[: now.numel() - now.numel() % tensor.element_size()].to("cpu", copy=True)
        seen.tensors[slot] = whole if tensor.is_quantized else whole.view(tensor.dtype)


def _note_gradients(
    seen: Observation, result: Any, inputs: dict[str, torch.Tensor], mode: Mode
) -> None:
    wanted = {name: tensor for name, tensor in inputs.items() if tensor.requires_grad}
    torch._C._set_deterministic_algorithms(mode is Mode.DETERMINISTIC, warn_only=False)
    with _noting_error(seen, "backward"):
        is_second = mode is Mode.SECOND_GRADIENTS
        gradients = _gradients(result, wanted, create_graph=is_second)
        gradients = _gradients(gradients, wanted) if is_second else gradients
    torch._C._set_deterministic_algorithms(False, warn_only=False)
    if seen.error:
        return
    for name, gradient in gradients.items():
        slot = f"gradient of {name}"
        seen.facts[slot] = {"type": type(gradient).__name__}
        if gradient is not None:
            _note_tensor(seen, slot, gradient)


def _gradients(
    result: Any, inputs: dict[str, torch.Tensor], *, create_graph: bool = False
) -> dict[str, torch.Tensor | None]:
    outputs = [v for _, v in leaves("", result) if isinstance(v, torch.Tensor) and v.requires_grad]
    if not inputs or not outputs:
        return dict.fromkeys(inputs)
    loss = sum((output * _weights(output)).sum().real for output in outputs)
    wanted = list(inputs.values())
    found = torch.autograd.grad(loss, wanted, allow_unused=True, create_graph=create_graph)
    return dict(zip(inputs, found, strict=True))


def _weights(output: torch.Tensor) -> torch.Tensor:
    """Unequal, so that a gradient that lands on the wrong element shows."""
    return (torch.arange(output.numel()) % 7 + 1).view(output.shape).to(output.device, output.dtype)
