"""The ported MPS ops: on the device on a Mac, and elsewhere on a stand-in for the shim."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nox

from sessions.builds import pytest_on, python, run_op_tests, stage
from sessions.toolchain import machine

_PLUGIN = ("-p", "tests.mps.standin.plugin")
# The stand-in has tensors and kernels, but not the MPS runtime that these go through.
_ON_THE_STAND_IN = (*_PLUGIN, "-k", "not (compile or opcheck)")
_EVERY_KERNEL_ONCE = (*_PLUGIN, "-k", "test_matches_reference or test_bad_boxes")


def _build(project, objects):
    """Compile the Metal host code as C++, and link it with `objects` into the package."""
    from tests import harness

    compiled = [harness.compile_object(source) for source in sorted(project.glob("csrc/mps/*.mm"))]
    harness.link([*objects, *compiled], project / "roi_ops" / "_C.abi3.so")


def _on_stand_in(session, project):
    from tests import harness

    sources = [*project.glob("csrc/*.cpp"), *project.glob("csrc/cpu/*.cpp")]
    objects = [harness.compile_object(source) for source in sorted(sources)]
    _build(project, objects)
    pytest_on(session, project, "mps", *_ON_THE_STAND_IN, *session.posargs)

    python(session, "-m", "migrator", "shaders", "consolidate", "-C", project)
    _build(project, objects)
    pytest_on(session, project, "mps", *_EVERY_KERNEL_ONCE)


def _allocation_problem():
    """The error from making an MPS tensor, or "". A hosted Mac may list a device, yet fail."""
    probe = "import torch; assert torch.ones(1, device='mps').item() == 1"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    return (done.stderr.strip() or "no message").splitlines()[-1] if done.returncode else ""


@nox.session(python=False)
def mps(session):
    """Test the MPS ops: on a Mac on the device, elsewhere on a stand-in for torch's MPS shim."""
    if sys.platform == "darwin":
        if problem := _allocation_problem():
            reason = f"The MPS tests did not run: this Mac cannot allocate MPS memory ({problem})"
            if os.environ.get("GITHUB_ACTIONS"):
                print(f"::warning title=MPS tests skipped::{reason}")
            session.skip(reason)
        run_op_tests(session, "mps")
        session.log(f"Ran both forms on this Mac's MPS device with torch {machine().torch}")
        return
    session.env["OMP_WAIT_POLICY"] = "passive"  # the tests make thousands of tiny calls
    with tempfile.TemporaryDirectory() as scratch:
        project = stage("stable", Path(scratch))
        shutil.rmtree(Path(scratch) / "shaders", ignore_errors=True)  # the package must be whole
        _on_stand_in(session, project)
    session.log(
        "Ran the ported host code and shaders on a CPU stand-in, before and after consolidation. "
        "Nothing ran on Apple hardware"
    )
