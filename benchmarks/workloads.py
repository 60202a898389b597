"""The shapes that the kernels are timed on, and the timers."""

import math
import statistics
import time
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch

SAMPLING_RATIO = 2
KERNELS = ("align forward", "align backward", "pool forward", "pool backward")


@dataclass(frozen=True)
class Workload:
    maps: tuple[int, int, int, int]
    boxes: int
    size: int

    def __str__(self):
        return f"{'x'.join(map(str, self.maps))}, {self.boxes}, {self.size}x{self.size}"

    def bytes_moved(self, dtype):
        """The bytes of the maps and bins of roi_align, and of roi_pool with its int32 argmax."""
        bins = self.boxes * self.maps[1] * self.size**2
        values = (math.prod(self.maps) + bins) * dtype.itemsize
        return values, values + bins * torch.int32.itemsize

    def draw(self, dtype, device):
        """Fresh random (input, rois, grad), with boxes of 8 to 28 cells a side on the map."""
        images, channels, height, width = self.maps
        extent = torch.tensor([width, height])
        sides = torch.minimum(8 + 20 * torch.rand(self.boxes, 2), extent)
        corners = torch.rand(self.boxes, 2) * (extent - sides)
        rois = torch.cat([torch.randint(images, (self.boxes, 1)), corners, corners + sides], dim=1)
        normal = partial(torch.randn, dtype=dtype, device=device)
        grad = normal(self.boxes, channels, self.size, self.size)
        return normal(self.maps), rois.to(device, dtype), grad


WORKLOADS = (
    Workload((2, 256, 200, 304), 1024, 7),
    Workload((2, 256, 200, 304), 256, 14),
    Workload((2, 256, 50, 76), 1024, 7),
)


def roi_ops_calls(input, rois, grad):
    """The four ops, bound to their arguments, by the names in KERNELS."""
    ops = torch.ops.roi_ops
    images, _, height, width = input.shape
    size, sampling = grad.shape[2:], (SAMPLING_RATIO, True)
    _, argmax = ops.roi_pool(input, rois, 1.0, *size)
    calls = (
        partial(ops.roi_align.default, input, rois, 1.0, *size, *sampling),
        partial(ops._roi_align_backward.default, grad, rois, 1.0, images, height, width, *sampling),
        partial(ops.roi_pool.default, input, rois, 1.0, *size),
        partial(ops._roi_pool_backward.default, grad, rois, argmax, images, height, width),
    )
    return dict(zip(KERNELS, calls, strict=True))


def microseconds(calls, device):
    """Time one round of the calls, and return the median.

    Each call has its own inputs, so none finds them in a cache. On a GPU they queue up behind
    a sleep, which leaves the cost of launching them out.
    """
    if device == "cpu":
        return statistics.median(_wall_time(call) for call in calls)
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(len(calls) + 1)]
    torch.cuda._sleep(2_000_000)
    marks[0].record()
    for call, mark in zip(calls, marks[1:], strict=True):
        call()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(1e3 * a.elapsed_time(b) for a, b in pairwise(marks))


def _wall_time(call):
    start = time.perf_counter()
    call()
    return 1e6 * (time.perf_counter() - start)


def hardware(device):
    if device == "cuda":
        return f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    return f"CPU, threads: {torch.get_num_threads()}, torch {torch.__version__}"
