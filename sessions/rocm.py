"""The ported CUDA code as a ROCm build sees it."""

import sys

import nox

from sessions.builds import python, run_op_tests
from sessions.toolchain import machine


@nox.session(python=False)
def rocm(session):
    """Hipify the ops, the helpers and some fixtures (`-- all`: every one), and compile them."""
    if sys.platform != "linux":
        session.skip("ROCm needs Linux")
    env = {"MIGRATE_ROCM": "1", "MIGRATE_ALL_FIXTURES": "1" if "all" in session.posargs else ""}
    python(session, "-m", "pytest", "-n", "2", "tests/shipping/test_rocm.py", env=env)
    if machine().platform == "rocm" and machine().gpu:
        session.posargs[:] = [word for word in session.posargs if word != "all"]
        run_op_tests(session, "cuda")
        session.log(f"Ran both forms on {machine().gpu} with torch {machine().torch}")
    else:
        session.log("Compiled as HIP. No ROCm build of torch with a GPU here: ran nothing")
