"""Times the importable build of roi_ops against torchvision: `python -m benchmarks.kernels cuda`.

Exits 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time
from functools import partial

import roi_ops  # noqa: F401  (registers the ops)
import torch
import torchvision

from benchmarks.workloads import (
    KERNELS,
    SAMPLING_RATIO,
    WORKLOADS,
    hardware,
    microseconds,
    roi_ops_calls,
)

# The least geometric mean of the speed-ups, and the least for any one case.
TARGETS = {"cuda": {"align": 2.0, "pool": 1.2}, "cpu": {"align": 1.5, "pool": 1.5}}
WORST_CASE = 0.95

# A CPU call takes up to many seconds, a GPU call less than a millisecond.
INPUT_SETS = {"cuda": 3, "cpu": 1}
MAX_ROUNDS, SECONDS_PER_CASE = 15, 3


def torchvision_calls(input, rois, grad):
    ops = torch.ops.torchvision
    size, sampling = grad.shape[2:], (SAMPLING_RATIO, True)
    _, argmax = ops.roi_pool(input, rois, 1.0, *size)
    calls = (
        partial(ops.roi_align.default, input, rois, 1.0, *size, *sampling),
        partial(ops._roi_align_backward.default, grad, rois, 1.0, *size, *input.shape, *sampling),
        partial(ops.roi_pool.default, input, rois, 1.0, *size),
        partial(ops._roi_pool_backward.default, grad, rois, argmax, 1.0, *size, *input.shape),
    )
    return dict(zip(KERNELS, calls, strict=True))


def measure(workload, dtype, device, layout):
    """Return {kernel: (our time, torchvision's)}. The two take turns on the same inputs."""
    draws = [workload.draw(dtype, device) for _ in range(INPUT_SETS[device])]
    draws = [(input.contiguous(memory_format=layout), *rest) for input, *rest in draws]
    sides = [[bind(*draw) for draw in draws] for bind in (roi_ops_calls, torchvision_calls)]
    times = {}
    for kernel in KERNELS:
        samples, deadline = [], time.monotonic() + SECONDS_PER_CASE
        while len(samples) < MAX_ROUNDS and time.monotonic() < deadline:
            samples.append(
                [microseconds([each[kernel] for each in side], device) for side in sides]
            )
        times[kernel] = [statistics.median(side) for side in zip(*samples, strict=True)]
    return times


def meets_targets(speedups, device):
    met = True
    for op, target in TARGETS[device].items():
        ratios = [ratio for kernel, ratio in speedups if kernel.startswith(op)]
        mean, worst = statistics.geometric_mean(ratios), min(ratios)
        print(f"roi_{op}: geometric mean {mean:.2f}x (target {target}x), worst case {worst:.2f}x")
        met &= mean >= target and worst >= WORST_CASE
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=TARGETS)
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float16"])
    args = parser.parse_args()
    layout = torch.channels_last if args.channels_last else torch.contiguous_format
    torch.set_num_threads(2)

    print(f"{hardware(args.device)}, torchvision {torchvision.__version__}")
    print("Microseconds, ours / torchvision's (speed-up)\n")
    print("| Input, boxes, output | dtype |", " | ".join(KERNELS), "|")
    print("|---" * (len(KERNELS) + 2) + "|")
    speedups = []
    for dtype in args.dtypes:
        for workload in WORKLOADS:
            times = measure(workload, getattr(torch, dtype), args.device, layout)
            cells = [f"{a:.0f} / {b:.0f} ({b / a:.2f}x)" for a, b in times.values()]
            print(f"| {workload} | {dtype} |", " | ".join(cells), "|", flush=True)
            speedups += [(kernel, theirs / ours) for kernel, (ours, theirs) in times.items()]
    print()
    return 0 if meets_targets(speedups, args.device) else 1


if __name__ == "__main__":
    sys.exit(main())
