"""Runs a function under each of torch's tools that trace or transform it.

This file imports nothing of migrate's, since the scripts that show a difference hold a copy of it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

Tensors = tuple[torch.Tensor, ...]
Flat = Callable[..., Tensors]


class _Slot(NamedTuple):
    position: int


def _replaced(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, dict):
        return {key: _replaced(item, kind, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [_replaced(item, kind, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _tensors_in(value: Any) -> Tensors:
    if isinstance(value, (list, tuple)):
        return tuple([tensor for item in value for tensor in _tensors_in(item)])
    return (value,) if isinstance(value, torch.Tensor) else ()


def flattened(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Flat, Tensors]:
    """The call as a function from tensors to tensors, which all the tools take, and its inputs."""
    inputs: list[torch.Tensor] = []

    def slot_for(tensor: torch.Tensor) -> _Slot:
        inputs.append(tensor)
        return _Slot(len(inputs) - 1)

    template = _replaced((args, kwargs), torch.Tensor, slot_for)

    def flat(*tensors: torch.Tensor) -> Tensors:
        given, keywords = _replaced(template, _Slot, lambda slot: tensors[slot.position])
        return _tensors_in(function(*given, **keywords))

    return flat, tuple(inputs)


def _compiled(function: Flat, **options: bool) -> Any:
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", **options)


def _exported(function: Flat, examples: Tensors) -> Any:
    class Model(torch.nn.Module):  # type: ignore[misc]
        def forward(self, *tensors: torch.Tensor) -> Tensors:
            return function(*tensors)

    return torch.export.export(Model(), examples).module()


def _jit_traced(function: Flat, examples: Tensors) -> Any:
    trace: Any = torch.jit.trace
    return trace(function, examples, check_trace=False)


def _batched(function: Flat, examples: Tensors) -> Flat:
    """Runs two equal samples. Only the first draws the random numbers that an eager call does."""

    def call(*tensors: torch.Tensor) -> Tensors:
        batch = [torch.stack([tensor, tensor]) for tensor in tensors]
        return tuple(result[0] for result in torch.vmap(function, randomness="same")(*batch))

    return call


TRACERS: dict[str, Callable[[Flat, Tensors], Flat]] = {
    # Sizes become symbolic as soon as a compiled model sees a second shape.
    "torch.compile": lambda function, examples: _compiled(function, dynamic=True),
    "fullgraph": lambda function, examples: _compiled(function, fullgraph=True),
    "torch.export": _exported,
    "torch.jit.trace": _jit_traced,
    "torch.vmap": _batched,
}
