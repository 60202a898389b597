"""Times what a port adds to a tiny call: `python -m benchmarks.tiny_calls [--keep FOLDER]`.

The tool ports benchmarks/tiny/tiny.cpp in each form, and all are built at -O2. They load into one
process and take turns, round by round, so that a change in the machine's speed hits both sides.
A ratio is the median of the rounds' ratios, in CPU time on one thread.
Exits 1 if a target is missed.
"""

import argparse
import importlib
import multiprocessing
import operator
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch
from torch.utils import cpp_extension

from benchmarks.calls import PROCESS_PAIRS, use_one_core
from benchmarks.workloads import hardware

SOURCE = Path(__file__).parent / "tiny/tiny.cpp"
FORMS = {
    "legacy": None,
    "kept": ["--bindings", "pybind", "--fast-calls"],
    "as_ops": ["--bindings", "ops"],
}
ROUNDS, ROUND_SECONDS = 40, 0.001

FUNCTIONS = ("soft_threshold", "row_dots", "gated", "positive_places")
KERNELS = FUNCTIONS[:2]
LOOPS = (
    *("read_labels", "read_elements", "write_elements", "running_mean"),
    *("sum_large_elements", "count_labels", "spread_out"),
)


class Row(NamedTuple):
    """`ported` and `baseline` each name a form, and the way in: see `callable_of`."""

    title: str
    functions: tuple[str, ...]
    ported: str
    baseline: str
    target: float | None = None  # for the geometric mean over the functions


ROWS = (
    Row("pybind form, --fast-calls / legacy", FUNCTIONS, "kept.module", "legacy.module", 1.5),
    Row("ops form / its bare overload", FUNCTIONS, "as_ops.module", "as_ops.module_op", 1.1),
    Row("ops form / legacy", FUNCTIONS, "as_ops.module", "legacy.module"),
    Row("bare op, --fast-calls / legacy", KERNELS, "kept.op", "legacy.op", 1.1),
    Row("bare op / legacy", KERNELS, "as_ops.op", "legacy.op"),
    Row("floor: an op that does nothing", ("first_of",), "kept.op", "legacy.op"),
    Row("host loop / legacy", LOOPS, "as_ops.module", "legacy.module", 1.5),
    Row("floor: a loop of select alone", ("take_rows",), "kept.module", "legacy.module"),
)


def build(form, folder):
    """Each form gets a module and a namespace of its own, so that one process can load them all."""
    root = folder / form
    root.mkdir(parents=True, exist_ok=True)
    source, text = root / f"{form}.cpp", SOURCE.read_text().replace("tiny_ops", f"{form}_library")
    if not source.exists() or source.read_text() != text:
        for header in root.glob("*.h"):
            header.unlink()
        source.write_text(text)
    if flags := FORMS[form]:
        command = [sys.executable, "-m", "migrator", "all", "-j", "1", *flags]
        subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)
    cpp_extension.load(form, [str(source)], extra_cflags=["-O2"], build_directory=str(root))


def callable_of(place, function):
    """A function of the module, the op behind it, or an op of the library block."""
    form, way = place.split(".")
    module = importlib.import_module(form)
    if way == "module":
        return getattr(module, function)
    library = getattr(torch.ops, form if way == "module_op" else f"{form}_library")
    return getattr(library, function).default


def arguments_of(function):
    torch.manual_seed(0)
    if function.endswith("labels"):
        return (torch.randint(8, (32,)),)
    if function in (*LOOPS, "take_rows"):
        return (torch.randn(32, 4),)
    x = torch.randn(4, 5)
    return {"soft_threshold": (x, 0.1), "positive_places": (x,)}.get(function, (x, x + 1))


def compare(row, function):
    """Microseconds for the ported call and for its baseline, and their ratio."""
    arguments = arguments_of(function)
    calls = [callable_of(place, function) for place in (row.ported, row.baseline)]
    torch.testing.assert_close(*(call(*arguments) for call in calls))
    named = {f"argument_{at}": argument for at, argument in enumerate(arguments)}
    timers = [
        timeit.Timer(
            f"call({', '.join(named)})", timer=time.thread_time, globals={"call": call, **named}
        )
        for call in calls
    ]
    count = max(3, round(ROUND_SECONDS * 20 / timers[1].timeit(20)))
    times = [1e6 * timer.timeit(count) / count for timer in timers * ROUNDS]
    ported, baseline = times[0::2], times[1::2]
    return min(ported), min(baseline), statistics.median(map(operator.truediv, ported, baseline))


def measure(folder):
    sys.path[:0] = [str(folder / form) for form in FORMS]
    use_one_core()
    return {(row, name): compare(row, name) for row in ROWS for name in row.functions}


def report(runs):
    """Prints the middle run of each pair of calls. Returns whether every target is met."""
    print(f"{hardware('cpu')}\nLeast microseconds, ported / baseline (ratio)\n")
    print("| | mean | target | each |\n|---|---|---|---|")
    met = True
    for row in ROWS:
        by_ratio = (
            sorted((run[row, name] for run in runs), key=lambda x: x[2]) for name in row.functions
        )
        middles = [times[len(runs) // 2] for times in by_ratio]
        mean = statistics.geometric_mean(ratio for _, _, ratio in middles)
        cells = (
            f"{name} {ported:.2f} / {baseline:.2f} ({ratio:.2f})"
            for name, (ported, baseline, ratio) in zip(row.functions, middles, strict=True)
        )
        print(f"| {row.title} | {mean:.2f} | {row.target or 'none'} | {'; '.join(cells)} |")
        met &= row.target is None or mean <= row.target
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="build here, and reuse the legacy build")
    args = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        for form in FORMS:
            build(form, folder)
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
            runs = list(pool.map(measure, [folder] * PROCESS_PAIRS))
    return 0 if report(runs) else 1


if __name__ == "__main__":
    sys.exit(main())
