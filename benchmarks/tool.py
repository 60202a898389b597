"""Times the tool against a plain libclang parse, a bare Python start and a smaller project.

python -m benchmarks.tool [PROJECT OP]
"""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from migrator.core.request import Request
from migrator.cpp.parse.toolchain import CUDA_DEFINES, STANDINS, find_toolchain
from migrator.model.files import language_of
from migrator.model.ops import choose_ops
from migrator.model.project import Project

MIGRATE = [str(Path(sys.executable).with_name("migrate"))]
SCANNED = 136  # sources, as many as mmcv has
PLAIN_PARSE = (
    "import sys; from clang import cindex; cindex.Index.create().parse(None, sys.argv[1:])"
)
KERNEL = """\
#include <ATen/ATen.h>
#include <torch/library.h>

static at::Tensor kernel(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 1, "expected a vector");
  auto dense = x.contiguous();
  auto out = at::zeros({x.size(0)}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "NAME", [&] {
    out.data_ptr<scalar_t>()[0] = dense.data_ptr<scalar_t>()[0];
  });
  return out;
}

TORCH_LIBRARY_FRAGMENT(lib, m) {
  m.def("NAME(Tensor x) -> Tensor");
}

TORCH_LIBRARY_IMPL(lib, CPU, m) {
  m.impl("NAME", &kernel);
}
"""


class Cost(NamedTuple):
    seconds: float  # of CPU, all processes together
    megabytes: float  # of the largest process


def cost(*command: object, expect: int = 0, runs: int = 1, recall: bool = False) -> Cost:
    """Unless `recall` is set, the cache holds torch's headers and no earlier result."""
    costs = []
    for _ in range(runs):
        if not recall:
            shutil.rmtree(Path(os.environ["MIGRATE_CACHE_DIR"], "results"), ignore_errors=True)
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) != expect:
            sys.exit(f"{command} did not exit with {expect}")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def plain_parse(root: Path, op: str) -> float:
    """Of the op's C++ and CUDA sources, each with all its headers."""
    project, toolchain, total = Project(Request(root)), find_toolchain(), 0.0
    for path in choose_ops(project.ops, [op], {})[0].files(["cpu", "cuda"]):
        flags = [*toolchain.arguments(language_of(path))]
        flags += [f"-I{root / folder}" for folder in project.build.include_dirs]
        if language_of(path) == "cuda":
            flags += [*(f"-D{name}" for name in CUDA_DEFINES), "-include", str(STANDINS / "nvcc.h")]
        total += cost(sys.executable, "-c", PLAIN_PARSE, *flags, root / path).seconds
    return total


def generated(folder: Path, count: int) -> Path:
    root = folder / f"project{count}"
    root.mkdir()
    for index in range(count):
        (root / f"op{index}.cpp").write_text(KERNEL.replace("NAME", f"op{index}"))
    return root


def scan_costs(root: Path) -> tuple[Cost, Cost]:
    """Of a scan with no earlier result, and of the next one after an edit of one source."""
    first = cost(*MIGRATE, "scan", "-C", root)
    with (root / "op0.cpp").open("a") as source:
        source.write("int edited;\n")
    return first, cost(*MIGRATE, "scan", "-C", root, recall=True)


def measure(root: Path, op: str, scratch: Path) -> list[tuple[str, float, float, float | None]]:
    """Each row: what, its cost, the cost that it is compared with, and the highest ratio."""
    os.environ["MIGRATE_CACHE_DIR"] = str(scratch / "cache")
    os.environ["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")  # as an installed package has
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    cost(*MIGRATE, "doctor", "-C", root)
    cost(sys.executable, "-c", "import libcst, libcst.metadata, jinja2")
    baseline = plain_parse(root, op)
    port = [*MIGRATE, "op", op, "-C", root, "--diff"]
    cold = cost(*port, "--backend", "cpu,cuda")
    warm = cost(*port, "--backend", "cpu,cuda", runs=5, recall=True)
    edited = cost(*port, "--backend", "cpu,cuda", runs=3)
    first_with_mps, with_mps = cost(*port), cost(*port, runs=3, recall=True)
    bare = cost(sys.executable, "-c", "pass", runs=21).seconds
    help_cost = cost(*MIGRATE, "--help", runs=21).seconds
    unknown = cost(*MIGRATE, "op", "no_such_op", "-C", root, expect=2, runs=21).seconds
    projects = [generated(scratch, count) for count in (50, 500)]
    cost(*MIGRATE, "op", "op7", "-C", projects[0], "--diff")  # fills the cache
    small, large = (cost(*MIGRATE, "all", "-C", each, "--diff") for each in projects)
    few, many = (cost(*MIGRATE, "op", "op7", "-C", each, "--diff", runs=5) for each in projects)
    first_scan, rescan = scan_costs(generated(scratch, SCANNED))
    return [
        ("scan, cold / 1 s a source (s)", first_scan.seconds, SCANNED, 1),
        ("scan, cold, largest process / limit (MB)", first_scan.megabytes, 1200, 1),
        ("scan after one edit / limit (s)", rescan.seconds, 10, 1),
        ("op, warm cache / plain parse (s)", warm.seconds, baseline, 1 / 15),
        ("op, every file edited since / plain parse (s)", edited.seconds, baseline, None),
        ("op, cold cache / plain parse (s)", cold.seconds, baseline, 2 / 3),
        ("op with its MPS file too, warm / plain parse (s)", with_mps.seconds, baseline, None),
        ("largest process / limit (MB)", max(cold.megabytes, first_with_mps.megabytes), 700, 1),
        ("--help / bare Python (s)", help_cost, bare, 5),
        ("unknown op / bare Python (s)", unknown, bare, 5),
        ("all, 500 files / 50 files (s)", large.seconds, small.seconds, 11),
        ("all, 500 files / 50 files (MB)", large.megabytes, small.megabytes, 2),
        ("op, 500 files / 50 files (s)", many.seconds, few.seconds, 1.5),
    ]


def main() -> int:
    default = (str(Path(__file__).parents[1] / "ops/legacy"), "roi_align")
    root, op = sys.argv[1:] or default
    with tempfile.TemporaryDirectory() as scratch:
        rows = measure(Path(root).resolve(), op, Path(scratch))
    missed = 0
    for what, measured, against, limit in rows:
        ratio = measured / against
        missed += limit is not None and ratio > limit
        verdict = "" if limit is None else f"{'within' if ratio <= limit else 'OVER'} {limit:.3g}"
        print(f"{what:50} {measured:8.3f} / {against:8.3f} = {ratio:6.3f}  {verdict}")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
