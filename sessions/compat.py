"""One binary of the ported ops on other releases of torch."""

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
