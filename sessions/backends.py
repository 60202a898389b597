"""The in-tree ops on the CPU and on CUDA."""

import os
import shutil
import sys

import nox

from sessions.builds import FORMS, built, library, run_op_tests
from sessions.toolchain import builds_cuda, cuda_home, machine

# Tests that reach every kernel with good and bad boxes, without compiling a model.
_SANITIZED = ["tests/ops/test_values.py", "tests/ops/test_bad_input.py"]


@nox.session(python=False)
def cpu(session):
    """Build both forms of the ops and test them on the CPU."""
    run_op_tests(session, "cpu")
    session.log(f"Ran both forms on the CPU with torch {machine().torch}")


@nox.session(python=False)
def cuda(session):
    """Build both forms with nvcc. With a GPU, test them on it."""
    if machine().platform == "cuda" and machine().gpu and not builds_cuda():
        session.error(f"Found {machine().gpu} but no nvcc; install the toolkit or set CUDA_HOME")
    if not builds_cuda():
        session.skip("needs nvcc and a CUDA build of torch")
    for form in FORMS:
        if b".nv_fatbin" not in library(built(session, form)).read_bytes():
            session.error(f"The build of ops/{form} holds no CUDA code")
    if machine().gpu is None:
        session.log(f"Built both forms with nvcc for torch {machine().torch}. No GPU: ran nothing")
        return
    run_op_tests(session, "cuda")
    _sanitize(session)
    session.log(f"Ran both forms on {machine().gpu} with torch {machine().torch}")


def _sanitize(session):
    search = f"{cuda_home() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    sanitizer = shutil.which("compute-sanitizer", path=search)
    if sanitizer is None:
        session.warn("compute-sanitizer is not installed, so memory accesses were not checked")
        return
    env = {
        "PYTHONPATH": str(built(session, "stable")),
        "ROI_OPS_DEVICE": "cuda",
        # Inside the caching allocator's large blocks, a stray access would go unseen.
        "PYTORCH_NO_CUDA_MEMORY_CACHING": "1",
    }
    pytest = [sys.executable, "-m", "pytest", "-q", *_SANITIZED, "-k", "not torchvision"]
    session.run(sanitizer, "--error-exitcode=1", *pytest, env=env)
