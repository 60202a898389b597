"""One binary of the ported ops on other releases of torch."""

import subprocess
import sys
import tempfile
from pathlib import Path

import nox

from sessions.builds import built, pytest_on, python
from sessions.toolchain import machine

RELEASES = ("2.13.0", "2.16.0")


@nox.session(python=False, default=False)
def compat(session):
    """Build the ported CPU ops once, and test that binary on each release named after --."""
    build = built(session, "stable", cpu_only=True)
    for release in session.posargs or RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            interpreter = str(Path(folder) / "bin" / "python")
            packages = [f"torch=={release}", "numpy", "pytest"]
            python(session, "-m", "pip", "install", "--quiet", *packages, interpreter=interpreter)
            pytest_on(session, build, "cpu", "-k", "not torchvision", interpreter=interpreter)
        session.log(f"The binary built against torch {machine().torch} passed on torch {release}")
