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
TARGETS = {
    "cuda": {"align": (3.5, 2.0), "pool": (2.0, 1.1)},
    "cpu": {"align": (1.5, 0.95), "pool": (1.5, 0.95)},
}
LAYOUTS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last}

# A CPU call takes up to many seconds, a GPU call less than a millisecond.
INPUT_SETS = {"cuda": 3, "cpu": 1}
MAX_ROUNDS, SECONDS_PER_CASE = 15, 3
COPY_BYTES = 1 << 29  # far more than any cache holds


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
                [microseconds([calls[kernel] for calls in side], device) for side in sides]
            )
        times[kernel] = [statistics.median(side) for side in zip(*samples, strict=True)]
    return times


def bytes_per_microsecond(device):
    """The rate of a large copy, counting the bytes read and the bytes written."""
    source = torch.ones(COPY_BYTES, dtype=torch.uint8, device=device)
    copy = partial(torch.zeros_like(source).copy_, source)
    return 2 * COPY_BYTES / microseconds([copy] * 5, device)


def time_layout(layout, dtypes, device, rate):
    """Print one table of times, and return (kernel, speed-up) for each cell."""
    print(f"\nMicroseconds, ours / torchvision's (speed-up), {layout} input\n")
    print("| Input, boxes, output | dtype |", " | ".join(KERNELS), "| limit: align, pool |")
    print("|---" * (len(KERNELS) + 3) + "|")
    speedups = []
    for name in dtypes:
        dtype = getattr(torch, name)
        for workload in WORKLOADS:
            times = measure(workload, dtype, device, LAYOUTS[layout])
            cells = [f"{a:.0f} / {b:.0f} ({b / a:.2f}x)" for a, b in times.values()]
            limits = ", ".join(f"{moved / rate:.0f}" for moved in workload.bytes_moved(dtype))
            print(f"| {workload} | {name} |", " | ".join(cells), f"| {limits} |", flush=True)
            speedups += [(kernel, theirs / ours) for kernel, (ours, theirs) in times.items()]
    print()
    return speedups


def meets_targets(speedups, device):
    met = True
    for op, (least_mean, least) in TARGETS[device].items():
        ratios = [ratio for kernel, ratio in speedups if kernel.startswith(op)]
        mean, worst = statistics.geometric_mean(ratios), min(ratios)
        print(
            f"roi_{op}: geometric mean {mean:.2f}x (target {least_mean}x), "
            f"worst case {worst:.2f}x (target {least}x)"
        )
        met &= mean >= least_mean and worst >= least
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=TARGETS)
    parser.add_argument("--channels-last", action="store_true", help="time only that layout")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float16"])
    args = parser.parse_args()
    layouts = list(LAYOUTS) if args.device == "cuda" else ["contiguous"]
    torch.set_num_threads(2)

    rate = bytes_per_microsecond(args.device)
    print(f"{hardware(args.device)}, torchvision {torchvision.__version__}")
    print(f"The limit moves each tensor once at the rate of a copy, {rate / 1e3:.0f} GB/s")
    met = [
        meets_targets(time_layout(layout, args.dtypes, args.device, rate), args.device)
        for layout in (["channels-last"] if args.channels_last else layouts)
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
