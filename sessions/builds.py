"""Builds each form of the in-tree ops once, for all sessions, and runs their tests."""

import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from sessions.toolchain import build_environment, machine

ROOT = Path(__file__).resolve().parents[1]
BUILDS = ROOT / "build" / "ops"
FORMS = ("legacy", "stable")

_BUILD_PRODUCTS = ("build", "dist", "__pycache__", "*.egg-info", "*.so")


def python(session, *arguments, env=None, interpreter=sys.executable, **options):
    """Run Python with its own scripts (ninja, migrate) on PATH, activated or not."""
    path = f"{Path(interpreter).parent}{os.pathsep}{os.environ['PATH']}"
    return session.run(interpreter, *arguments, env={"PATH": path, **(env or {})}, **options)


def source_files(folder):
    """Return {relative path: content}, less what a build in place leaves behind."""
    paths = {path.relative_to(folder): path for path in sorted(folder.rglob("*"))}
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if path.is_file()
        and not any(Path(part).match(junk) for part in name.parts for junk in _BUILD_PRODUCTS)
    }


def stage(form, destination):
    """Copy a form and its shaders in the checkout's layout. Return the copy of the project."""
    for folder in _folders(form):
        shutil.copytree(
            ROOT / folder, destination / folder, ignore=shutil.ignore_patterns(*_BUILD_PRODUCTS)
        )
    return destination / "ops" / form


def _folders(form):
    return ["ops/stable", "shaders"] if form == "stable" else ["ops/legacy"]


def _fingerprint(form, env):
    sources = [source_files(ROOT / folder) for folder in _folders(form)]
    return hashlib.sha256(repr((sources, env, machine(), sys.version)).encode()).hexdigest()


def built(session, form, cpu_only=False):
    """Install a form into a folder for PYTHONPATH, unless it is there and up to date."""
    target = BUILDS / (f"{form}-cpu" if cpu_only else form)
    env = (
        {"ROI_OPS_CPU_ONLY": "1"} if cpu_only else {"ROI_OPS_CPU_ONLY": "0", **build_environment()}
    )
    stamp, fingerprint = target / "fingerprint", _fingerprint(form, env)
    if stamp.exists() and stamp.read_text() == fingerprint:
        return target
    session.log(f"Building ops/{form} against torch {machine().torch}")
    shutil.rmtree(target, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        project = stage(form, Path(scratch))
        options = ["--quiet", "--no-build-isolation", "--no-deps", "--no-index"]
        python(session, "-m", "pip", "install", *options, "--target", target, project, env=env)
    stamp.write_text(fingerprint)
    return target


def library(build):
    (path,) = build.glob("roi_ops/_C*.so")
    return path


def pytest_on(session, build, device, *arguments, legacy="", **options):
    """Run tests/ops on one build. With `legacy`, also compare it with that build."""
    env = {"PYTHONPATH": str(build), "ROI_OPS_DEVICE": device, "ROI_OPS_LEGACY": str(legacy)}
    env["OMP_WAIT_POLICY"] = "passive"  # spinning threads starve each other on a busy machine
    if not legacy:
        arguments = ("--ignore=tests/ops/test_same_as_legacy.py", *arguments)
    python(session, "-m", "pytest", "tests/ops", *arguments, env=env, **options)


def run_op_tests(session, device):
    """Test both forms on a device, and the ported one against the legacy one."""
    legacy, stable = (built(session, form) for form in FORMS)
    pytest_on(session, legacy, device, *session.posargs)
    pytest_on(session, stable, device, *session.posargs, legacy=legacy)
