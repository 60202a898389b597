"""Runs a call on a side stream, so that work put on any other stream gives a wrong answer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from migrator.verify.arguments import storage_bytes
from migrator.verify.variants import Mode

_DELAY_CYCLES = 40_000_000  # about 20 ms: far longer than a launch takes
_SMALL = 1 << 20  # the largest request that the allocator serves from its pool of small blocks


@contextmanager
def arranged(mode: Mode, inputs: list[torch.Tensor]) -> Iterator[None]:
    """Results must be read inside the block, while the side stream is the current one.

    Late inputs catch any other stream, unless the op waits for its own before it launches.
    A busy default stream catches the usual mistake even then.
    """
    if mode not in (Mode.INPUTS_LATE, Mode.DEFAULT_STREAM_BUSY):
        yield
        return
    on_device = [tensor for tensor in inputs if tensor.is_cuda]
    storages = [storage_bytes(tensor) for tensor in on_device if mode is Mode.INPUTS_LATE]
    values = [storage.clone() for storage in storages]
    for storage in storages:
        storage.fill_(0)
    with torch.cuda.device(on_device[0].device):
        torch.cuda.synchronize()
        if mode is Mode.DEFAULT_STREAM_BUSY:
            torch.cuda._sleep(_DELAY_CYCLES)
        with torch.cuda.stream(_side_stream(on_device[0].device)):
            if mode is Mode.INPUTS_LATE:
                torch.cuda._sleep(_DELAY_CYCLES)
            for storage, value in zip(storages, values, strict=True):
                storage.copy_(value)
            yield
        torch.cuda.synchronize()


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all runs: a new stream has no cached memory, and allocating some can synchronise."""
    return torch.cuda.Stream(device)


def poison_free_memory(byte: int) -> None:
    """Fills the blocks that the next call will be given, which else hold the last call's result."""
    held = []
    for segment in torch.cuda.memory_snapshot():
        device = torch.device("cuda", segment["device"])
        side = _side_stream(device)
        own = side if segment["stream"] == side.cuda_stream else torch.cuda.default_stream(device)
        sizes = [block["size"] for block in segment["blocks"] if block["state"] == "inactive"]
        if segment["segment_type"] == "small":
            sizes = [min(_SMALL, size - at) for size in sizes for at in range(0, size, _SMALL)]
        with torch.cuda.stream(own):
            held += [torch.full((size,), byte, dtype=torch.uint8, device=device) for size in sizes]
    torch.cuda.synchronize()
