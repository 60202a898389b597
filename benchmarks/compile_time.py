"""CPU seconds to build each form of the ops from nothing: `python -m benchmarks.compile_time`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from sessions.builds import FORMS, stage
from sessions.toolchain import build_environment, builds_cuda, machine


def _children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def build_seconds(form):
    env = {**os.environ, **build_environment()}
    with tempfile.TemporaryDirectory() as scratch:
        project = stage(form, Path(scratch))
        start = _children_seconds()
        command = [sys.executable, "setup.py", "build_ext"]
        subprocess.run(command, cwd=project, env=env, check=True, stdout=subprocess.DEVNULL)
        return _children_seconds() - start


def main():
    legacy, ported = (build_seconds(form) for form in FORMS)
    print(f"torch {machine().torch}, {'with' if builds_cuda() else 'without'} the CUDA kernels")
    print(f"CPU seconds, ported / legacy: {ported:.0f} / {legacy:.0f} ({ported / legacy:.2f})")


if __name__ == "__main__":
    main()
