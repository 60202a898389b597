"""Times the tool against a plain libclang parse, a bare Python start and a smaller project.

python -m benchmarks.tool [PROJECT OP]
python -m benchmarks.tool --scan [PROJECT]    only the scan, of a copy of the project
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.scanned import write_project
from migrator.core.request import Request
from migrator.cpp.parse.toolchain import CUDA_DEFINES, STANDINS, find_toolchain
from migrator.model.files import language_of
from migrator.model.ops import choose_ops
from migrator.model.project import Project

MIGRATE = [str(Path(sys.executable).with_name("migrate"))]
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


# What is measured, its cost, the cost that it is compared with, and the highest ratio.
Row = tuple[str, float, float, float | None]


def cost(
    *command: object,
    expect: int = 0,
    runs: int = 1,
    recall: bool = False,
    output: Path = Path(os.devnull),
) -> Cost:
    """Unless `recall` is set, the cache holds torch's headers and no earlier result."""
    costs = []
    for _ in range(runs):
        if not recall:
            shutil.rmtree(Path(os.environ["MIGRATE_CACHE_DIR"], "results"), ignore_errors=True)
        with output.open("wb") as stdout:
            process = subprocess.Popen(
                list(map(str, command)), stdout=stdout, stderr=subprocess.DEVNULL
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


def warm_up(scratch: Path) -> None:
    """Compile the tool's Python, as an installed package has, and leave the cache unused."""
    os.environ["MIGRATE_CACHE_DIR"] = str(scratch / "cache")
    os.environ["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    cost(*MIGRATE, "rules")
    cost(sys.executable, "-c", "import libcst.metadata, jinja2, migrator.engine.preparation")


def measure_scan(root: Path, scratch: Path) -> list[Row]:
    """A scan with an empty cache, and the next one after an edit of a source of median size."""
    shutil.rmtree(scratch / "cache", ignore_errors=True)
    report = scratch / "scan.json"
    first = cost(*MIGRATE, "scan", "-C", root, "--format", "json", output=report)
    changed = (file["path"] for file in json.loads(report.read_text())["files"])
    sources = sorted((root / x for x in changed if language_of(x)), key=os.path.getsize)
    if not sources:
        sys.exit(f"no source of {root} can be ported")
    with sources[len(sources) // 2].open("a") as source:
        source.write("int edited;\n")
    rescan = cost(*MIGRATE, "scan", "-C", root, recall=True)
    return [
        ("scan, empty cache / 1 s a source (s)", first.seconds, len(sources), 1),
        ("scan, largest process / limit (MB)", first.megabytes, 1200, 1),
        ("scan after one edit / limit (s)", rescan.seconds, 10, 1),
        ("scan's JSON / sources (kB)", report.stat().st_size / 1000, len(sources), None),
    ]


def measure(root: Path, op: str, scratch: Path) -> list[Row]:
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
    small, large = (cost(*MIGRATE, "all", "-C", project, "--diff") for project in projects)
    few, many = (
        cost(*MIGRATE, "op", "op7", "-C", project, "--diff", runs=5) for project in projects
    )
    return [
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
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--scan", action="store_true")
    parser.add_argument("project", nargs="?", type=Path)
    parser.add_argument("op", nargs="?", default="roi_align")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, rows = Path(folder), []
        warm_up(scratch)
        if not args.scan:
            root = args.project or Path(__file__).parents[1] / "ops/legacy"
            rows += measure(root.resolve(), args.op, scratch)
        if args.scan and args.project:
            scanned = shutil.copytree(args.project, scratch / "scanned", symlinks=True)
        else:
            scanned = write_project(scratch / "scanned")
        rows += measure_scan(scanned, scratch)
    missed = 0
    for what, measured, against, limit in rows:
        ratio = measured / against
        missed += limit is not None and ratio > limit
        verdict = "" if limit is None else f"{'within' if ratio <= limit else 'OVER'} {limit:.3g}"
        print(f"{what:50} {measured:8.3f} / {against:8.3f} = {ratio:6.3f}  {verdict}")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
