"""Ports pinned packages from PyPI, then builds, audits and compares each with `migrate verify`."""

import difflib
import importlib.util
import json
import os
import shlex
import shutil
import sys
import tarfile
import time
from dataclasses import astuple, dataclass, field

import nox

from sessions.builds import ROOT, python, source_files
from sessions.packages import PACKAGES
from sessions.toolchain import build_environment

WORK = ROOT / "build" / "ecosystem"
HEADINGS = (
    "Package",
    "Ported",
    "Blocked",
    "Lines changed",
    "Generated",
    "Time",
    "Audit",
    "Compared",
    "Compile",
)
# Of the former pybind11 functions that ran, this share must pass opcheck and compile as one graph.
COMPILING_SHARE = 0.8


@dataclass
class Row:
    package: str
    ported: int
    blocked: int
    changed: str
    generated: int
    time: str
    audit: str = "-"
    compared: str = "-"
    compiles: dict[str, bool] = field(default_factory=dict)
    """For each former pybind11 function that ran."""

    def cells(self):
        compiling = f"{sum(self.compiles.values())} of {len(self.compiles)}"
        return (*astuple(self)[:-1], compiling if self.compiles else "-")


@nox.session(python=False, default=False)
def ecosystem(session):
    """Port real extensions. Name some after `--` to run only those; --no-build only ports."""
    names = [word for word in session.posargs if word != "--no-build"]
    if unknown := set(names) - {package.name for package in PACKAGES}:
        known = ", ".join(package.name for package in PACKAGES)
        session.error(f"Unknown: {', '.join(sorted(unknown))}. The packages are {known}")
    rows, failures = [], []
    for package in (package for package in PACKAGES if not names or package.name in names):
        row, problems = _port(session, package)
        if package.unbuilt:
            row.compared = f"not built: {package.unbuilt}"
        elif not problems and "--no-build" not in session.posargs:
            check = _check_on_standin if package.on_standin else compare
            problems = check(session, package, row)
        rows.append(row)
        failures += [f"{package.name}: {problem}" for problem in problems]
    print(_table([HEADINGS, *(row.cells() for row in rows)]))
    if compiles := {name: works for row in rows for name, works in row.compiles.items()}:
        share = sum(compiles.values()) / len(compiles)
        print(f"{share:.0%} of {len(compiles)} former pybind11 functions pass opcheck and compile")
        if share < COMPILING_SHARE:
            names = ", ".join(name for name, works in compiles.items() if not works)
            failures.append(f"fewer than {COMPILING_SHARE:.0%} compile; these do not: {names}")
    if failures:
        session.error("\n".join(failures))


def _download(session, package):
    """Unpack the source package afresh. pip runs its setup.py to read the metadata."""
    folder = WORK / package.name
    if not list(folder.glob("*.tar.gz")):
        options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-binary", ":all:"]
        pin = f"{package.name}=={package.version}"
        python(
            session, "-m", "pip", "download", *options, "-d", folder, pin, env=build_environment()
        )
    for stale in ("unpacked", "legacy", "ported"):
        shutil.rmtree(folder / stale, ignore_errors=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    return next((folder / "unpacked").iterdir()).rename(folder / "legacy")


def _migrate(session, *arguments, env=None):
    command = ["-m", "migrator", *arguments, "--format", "json"]
    options = {"silent": True, "stderr": None, "success_codes": [0, 1]}
    return json.loads(python(session, *command, env=env, **options))


def _port(session, package):
    legacy = _download(session, package)
    ported, started = legacy.with_name("ported"), time.monotonic()
    report = _migrate(session, "all", "-C", legacy, "--out", ported)
    seconds = time.monotonic() - started
    ops = {op["op"] for op in report["ops"]}
    blocked = {op["op"] for op in report["ops"] if op["state"] == "blocked"}
    blockers = {finding["text"] for finding in report["findings"] if finding["level"] == "manual"}
    problems = [
        text for text in blockers if not package.blocked_by or package.blocked_by not in text
    ]
    changed, generated = _line_counts(legacy, ported, report["files"])
    name = f"{package.name} {package.version}"
    row = Row(name, len(ops - blocked), len(blocked), changed, generated, f"{seconds:.0f} s")
    return row, sorted(problems)


def _line_counts(legacy, ported, files):
    """The lines added to and removed from the package's own files, and the lines of new files."""
    old, new = (
        {path.as_posix(): text.decode("latin-1").splitlines() for path, text in tree.items()}
        for tree in map(source_files, (legacy, ported))
    )
    paths = [file["path"] for file in files]
    diffs = (difflib.unified_diff(old[p], new.get(p, []), n=0) for p in paths if p in old)
    marks = [line[0] for diff in diffs for line in list(diff)[2:]]
    generated = sum(len(new[path]) for path in paths if path not in old)
    return f"+{marks.count('+')} -{marks.count('-')}", generated


def compare(session, package, row):
    """Build both forms and replay the same calls on each. Fill in the row; return the problems."""
    folder = WORK / package.name
    script = folder / "legacy" / "setup.py"
    script.write_bytes(script.read_bytes().replace(*map(str.encode, package.old_setup)))
    calls = ["--examples", ROOT / "tests" / "ecosystem" / package.examples]
    if package.tests:
        calls = ["--run", f"{shlex.quote(sys.executable)} -m pytest -q {package.tests}"]
    trees = ["--base", folder / "legacy", "-C", folder / "ported", "--work", folder / "verify"]
    env = {**build_environment(), **_imports(session, package)}
    report = _migrate(session, "verify", *trees, *calls, env=env)
    (folder / "verify.json").write_text(json.dumps(report, indent=2))
    audit = {library["abi"] for library in report["libraries"] if library["build"] == "after"}
    verdicts = [op["verdict"] for op in report["ops"]]
    problems = list(report["problems"])
    if audit != {"stable"}:
        problems.append("not every ported library audits stable")
    if "different" in verdicts or "same" not in verdicts:
        problems.append(f"the builds differ, or nothing ran; see {folder / 'verify.json'}")
    counts = (f"{verdicts.count(verdict)} {verdict}" for verdict in dict.fromkeys(verdicts))
    row.audit, row.compared = ", ".join(sorted(audit)), ", ".join(counts)
    for op in (op for op in report["ops"] if op["cases"] and "::" not in op["op"]):
        works = {"opcheck", "fullgraph"} <= set(op["works_under"])
        row.compiles[op["op"]] = row.compiles.get(op["op"], True) and works
    return problems


def _check_on_standin(session, package, row):
    """The legacy form needs a Mac, so the ported one is compared with a reference on the CPU."""
    from migrator.core.request import Request
    from migrator.model.project import Project
    from tests import harness

    ported = WORK / package.name / "ported"
    (extension,) = Project(Request(ported)).build.extensions
    module = extension.name.rpartition(".")[2]
    flags = [f"-D{define}" for define in (f"TORCH_EXTENSION_NAME={module}", *extension.defines)]
    objects = [harness.compile_object(ported / path, *flags) for path in sorted(extension.sources)]
    library = harness.link(objects, ported / extension.directory / f"{module}.abi3.so")
    if harness.unstable_symbols(library):
        row.audit = "unstable"
        return ["the ported library needs symbols of ATen's"]
    script = ROOT / "tests" / "ecosystem" / package.on_standin
    path = os.pathsep.join(filter(None, [str(ported), os.environ.get("PYTHONPATH")]))
    python(session, "-m", "tests.mps.standin", script, env={"PYTHONPATH": path})
    row.audit, row.compared = "stable", "same as a CPU reference, on the MPS stand-in"
    return []


def _imports(session, package):
    """Install what the package imports beside it, and leave nox's own environment alone."""
    missing = [name for name in package.needs if not importlib.util.find_spec(name)]
    site = WORK / package.name / "site"
    if missing and not site.exists():
        python(session, "-m", "pip", "install", "--quiet", "--target", site, *missing)
    return {"PYTHONPATH": str(site)} if missing else {}


def _table(rows):
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows)
    return "\n".join(lines)
