"""Chooses which calls of a test run to keep: a few of each kind, so that the replay stays short."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import torch

from migrator.verify.arguments import Arguments, short
from migrator.verify.child.stand_ins import ENUM
from migrator.verify.child.targets import resolve
from migrator.verify.recording import Call

MAX_CALL_MIB = 32
_PER_OP = 24  # on one device; past it, only a call of a new kind is kept
_PER_SIGNATURE = 2
_BRACKETED = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|<[^<>]*>|'[^']*'")


class Sampler:
    def __init__(self, skipped: Callable[[str, str], None]) -> None:
        self._skipped = skipped
        self._seen: Counter[tuple[str, ...]] = Counter()

    def sample(
        self, target: str, function: Any, args: Any, kwargs: Any, error: Exception | None = None
    ) -> Call | None:
        arguments = Arguments(list(args), kwargs)
        tensors = list(arguments.tensors().values())
        if not _runs_eagerly(tensors):
            return None
        values = [value for _, value in arguments.leaves()]
        device = device_of(tensors)
        autocast = _autocast(device)
        try:
            form = repr([len(args), *kwargs, autocast, *map(_form, values)])
            kind, detail = (repr([form, *map(of, values)]) for of in (_kind, _detail))
            if not self._is_wanted((target, device), kind, detail, error):
                return None
            if sum(map(storage_size, tensors)) > MAX_CALL_MIB << 20:
                self._skipped(target, f"their tensors are over {MAX_CALL_MIB} MiB")
                return None
            data = arguments.map(lambda t: t.detach().requires_grad_(t.requires_grad)).to_bytes()
            Arguments.from_bytes(data, "cpu")
        except Exception:  # whatever the argument is, the test that passed it must go on
            self._skipped(target, "an argument cannot be saved")
            return None
        parameters, required = _signature(target, function)
        return Call(
            target=target,
            device=device,
            quantized=any(tensor.is_quantized for tensor in tensors),
            parameters=parameters,
            required=required,
            autocast=autocast,
            form=hashlib.sha256(form.encode()).hexdigest()[:12],
            arguments=data,
        )

    def _is_wanted(self, op: tuple[str, str], kind: str, detail: str, error: object) -> bool:
        seen = self._seen
        if error is not None:
            refusal = (*op, re.sub(r"\d+", "", str(error)))
            seen[refusal] += 1
            return seen[refusal] == 1
        if seen[(*op, kind, detail)] >= _PER_SIGNATURE:
            return False
        if seen[op] >= _PER_OP and seen[(*op, kind)]:
            return False
        seen.update([op, (*op, kind), (*op, kind, detail)])
        return True


def device_of(values: Iterable[Any]) -> str:
    types = {value.device.type for value in values if isinstance(value, torch.Tensor)}
    return str(min(types - {"cpu"} or types or {"any"}))


def _runs_eagerly(tensors: list[torch.Tensor]) -> bool:
    """While torch traces or captures, a tensor has no values, or reading them breaks the trace."""
    if torch._C._len_torch_dispatch_stack() or torch.jit.is_tracing():
        return False
    if torch._C._are_functorch_transforms_active():
        return False
    if any(tensor.is_cuda for tensor in tensors) and torch.cuda.is_current_stream_capturing():
        return False
    return all(type(t) in (torch.Tensor, torch.nn.Parameter) and not t.is_meta for t in tensors)


def _autocast(device: str) -> str | None:
    if device != "any" and torch.is_autocast_enabled(device):
        return short(torch.get_autocast_dtype(device))
    return None


def _form(value: Any) -> object:
    """What the replay cannot get by varying another call."""
    return (value.dim(), value.numel() == 0) if isinstance(value, torch.Tensor) else type(value)


def _kind(value: Any) -> object:
    if isinstance(value, torch.Tensor):
        dense = value.layout == torch.strided and value.is_contiguous()
        return value.dtype, value.device.type, dense
    is_choice = isinstance(value, bool) or (isinstance(value, str) and value.startswith(ENUM))
    return value if is_choice else None


def _detail(value: Any) -> object:
    if isinstance(value, torch.Tensor):
        return value.shape, value.requires_grad
    return value if isinstance(value, int | float | str) else None


def storage_size(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage().nbytes()) if tensor.layout == torch.strided else 0


def _signature(target: str, function: Any) -> tuple[list[str], int]:
    """The parameters' names, and how many come before the first that has a default."""
    if "::" in target:
        found = [(a.name, a.has_default_value()) for a in resolve(target)._schema.arguments]
    else:
        found = _documented_parameters(function.__doc__ or "")
        if getattr(function, "__name__", "") == "__init__":
            found = found[1:]  # the replay calls the class
    required = max((n for n, (_, optional) in enumerate(found, 1) if not optional), default=0)
    return [name for name, _ in found], required


def _documented_parameters(doc: str) -> list[tuple[str, bool]]:
    """pybind11 tells a signature only in the docstring: `f(x: Tensor, n: int = 2) -> None`."""
    found = re.match(r"\w+\((.*)\) ->", doc)
    text = found[1] if found else ""
    while _BRACKETED.search(text):
        text = _BRACKETED.sub("", text)
    parts = [part.strip() for part in text.split(",") if ":" in part]
    named = [(part.partition(":")[0], "=" in part) for part in parts]
    return [] if any(name.startswith("*") for name, _ in named) else named
