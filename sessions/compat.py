"""One binary of the ported ops on other releases of torch."""

import json

import nox

from sessions.builds import ROOT, built, pytest_on, python
from sessions.toolchain import machine

RELEASES = ("2.13.0", "2.16.0")


def interpreter_with(session, release):
    """The Python of an environment that holds this release. It is kept for the next run."""
    folder = ROOT / ".nox" / f"torch-{release}"
    interpreter = str(folder / "bin" / "python")
    python(session, "-m", "venv", folder)
    packages = [f"torch=={release}", "numpy", "pytest", "pytest-xdist"]
    install = ["-m", "pip", "install", "--quiet", "--no-compile"]
    python(session, *install, *packages, interpreter=interpreter)
    return interpreter


@nox.session(python=False, default=False)
def compat(session):
    """Build the ported CPU ops once, and test that binary on each release named after --."""
    build = built(session, "stable", cpu_only=True)
    for release in session.posargs or RELEASES:
        interpreter = interpreter_with(session, release)
        pytest_on(session, build, "cpu", "-k", "not torchvision", interpreter=interpreter)
        session.log(f"The binary built against torch {machine().torch} passed on torch {release}")


@nox.session(python=False, default=False)
def replay(session):
    """Verify the ported CPU ops, and replay that binary on each release named after --."""
    releases = session.posargs or RELEASES
    others = [f"--python={interpreter_with(session, release)}" for release in releases]
    trees = ["--base", "ops/legacy", "-C", "ops/stable", "--work", ROOT / "build" / "replay"]
    calls = ["--examples", ROOT / "tests" / "ecosystem" / "roi_ops_calls.py"]
    command = ["-m", "migrator", "verify", *trees, *calls, *others, "--format", "json"]
    options = {"silent": True, "stderr": None, "success_codes": [0, 1]}
    report = json.loads(python(session, *command, env={"ROI_OPS_CPU_ONLY": "1"}, **options))
    for op in (op for op in report["ops"] if op["cases"]):
        print(f"{op['op']:32}{op['backend']:28}{op['verdict']}, {op['cases']} cases")
    same = [op["backend"] for op in report["ops"] if op["verdict"] == "same"]
    counts = [sum(f"torch {release}" in backend for backend in same) for release in releases]
    if report["failed"] or not same or set(counts) != {same.count("cpu")}:
        session.error(f"Not every op is the same on every release:\n{json.dumps(report, indent=2)}")
