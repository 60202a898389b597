"""Times the ported build against the legacy one: `python -m benchmarks.calls DEVICE LEGACY STABLE`.

Both builds register the same ops, so each runs in its own process. The processes take turns,
round by round, so that a change in the machine's speed hits both, and a ratio is the median
of the rounds' ratios. The host's share is CPU time on one thread.
Exits 1 if a target is missed.
"""

import argparse
import multiprocessing
import operator
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache

import torch

from benchmarks.workloads import KERNELS, WORKLOADS, Workload, hardware, microseconds, roi_ops_calls

TINY = Workload((1, 1, 8, 8), 1, 2)
LARGE = {"cuda": WORKLOADS[2], "cpu": Workload((2, 32, 50, 76), 256, 7)}
TINY_TARGETS, KERNEL_TARGET = {"cuda": 1.05, "cpu": 1.15}, 1.02

# Where a process's code and data land in memory moves its speed by a few percent.
PROCESS_PAIRS = 3


def load(build):
    sys.path.insert(0, build)
    import roi_ops  # noqa: F401  (registers the ops)

    use_one_core()


def use_one_core():
    torch.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):  # a virtual machine's cores differ in speed
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@cache
def bound_calls(workload, device):
    torch.manual_seed(0)
    return roi_ops_calls(*workload.draw(torch.float32, device))


def cpu_microseconds(call, count):
    start = time.thread_time()
    for _ in range(count):
        call()
    return 1e6 * (time.thread_time() - start) / count


def time_tiny(kernel, device):
    """The host's time for a call from Python. The kernel itself is next to nothing."""
    elapsed = cpu_microseconds(bound_calls(TINY, device)[kernel], 200)
    if device == "cuda":
        torch.cuda.synchronize()
    return elapsed


def time_kernel(kernel, device):
    call = bound_calls(LARGE[device], device)[kernel]
    return microseconds([call] * 3, device) if device == "cuda" else cpu_microseconds(call, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("builds", nargs=2, metavar="BUILD", help="the legacy one, then the ported")
    args = parser.parse_args()
    torch.set_num_threads(1)
    measures = [
        ("tiny call", time_tiny, 40, TINY_TARGETS[args.device]),
        ("kernel", time_kernel, 20, KERNEL_TARGET),
    ]

    print(f"{hardware(args.device)}\nMicroseconds, ported / legacy (ratio)\n")
    print("| |", " | ".join(KERNELS), "| target |\n" + "|---" * (len(KERNELS) + 2) + "|")
    met = True
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        workers = [
            stack.enter_context(ProcessPoolExecutor(1, spawn, load, (build,)))
            for build in args.builds * PROCESS_PAIRS
        ]
        for started in [worker.submit(time_tiny, KERNELS[0], args.device) for worker in workers]:
            started.result()
        for name, timer, rounds, target in measures:
            cells = []
            for kernel in KERNELS:
                times = [w.submit(timer, kernel, args.device).result() for w in workers * rounds]
                legacy, ported = statistics.median(times[0::2]), statistics.median(times[1::2])
                ratio = statistics.median(map(operator.truediv, times[1::2], times[0::2]))
                cells.append(f"{ported:.1f} / {legacy:.1f} ({ratio:.3f})")
                met &= ratio <= target
            print(f"| {name} |", " | ".join(cells), f"| {target} |", flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
