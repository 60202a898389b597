"""The arguments of one call: saved, loaded and changed tensor by tensor."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch


class Arguments(NamedTuple):
    args: list[Any]
    kwargs: dict[str, Any]

    def to_bytes(self) -> bytes:
        """torch.save keeps strides, offsets and shared storage."""
        buffer = io.BytesIO()
        torch.save((self.args, self.kwargs), buffer)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, device: str | None = None) -> Arguments:
        return cls(*torch.load(io.BytesIO(data), map_location=device, weights_only=True))

    def leaves(self, names: Sequence[str] = ()) -> Iterator[tuple[str, Any]]:
        for position, value in enumerate(self.args):
            yield from leaves(parameter_name(names, position), value)
        for name, value in self.kwargs.items():
            yield from leaves(name, value)

    def tensors(self, names: Sequence[str] = ()) -> dict[str, torch.Tensor]:
        return {name: leaf for name, leaf in self.leaves(names) if isinstance(leaf, torch.Tensor)}

    def replacing(self, key: int | str, value: Any) -> Arguments:
        if isinstance(key, str):
            return Arguments(self.args, self.kwargs | {key: value})
        return Arguments([*self.args[:key], value, *self.args[key + 1 :]], self.kwargs)

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Arguments:
        """A tensor that is passed twice is changed once, and is still passed twice."""
        changed: dict[int, torch.Tensor] = {}

        def visit(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                if id(value) not in changed:
                    changed[id(value)] = change(value)
                return changed[id(value)]
            if isinstance(value, dict):
                return {key: visit(item) for key, item in value.items()}
            if isinstance(value, list):
                return [visit(item) for item in value]
            return tuple(map(visit, value)) if isinstance(value, tuple) else value

        return Arguments(visit(self.args), visit(self.kwargs))


def parameter_name(names: Sequence[str], position: int) -> str:
    return names[position] if position < len(names) else f"_{position}"


def storage_bytes(tensor: torch.Tensor) -> torch.Tensor:
    """The whole storage, with what lies beside the view."""
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(f"{name}[{key!r}]", item)
    else:
        yield name, value


def is_differentiable(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def short(value: object) -> str:
    return str(value).removeprefix("torch.")
