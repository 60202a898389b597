"""Builds ported projects with their own setup.py."""

import os
import shutil
import sys
from pathlib import Path

from tests import harness

ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "CFLAGS": "-O0",
    "CXXFLAGS": "-O0",
    "MAX_JOBS": "1",
}


def writable_copy(project, destination):
    shutil.copytree(project, destination, copy_function=shutil.copyfile)
    for folder in (destination, *filter(Path.is_dir, destination.rglob("*"))):
        folder.chmod(0o755)
    return destination


def python(*arguments, cwd):
    return harness.run([sys.executable, *arguments], cwd=cwd, env=ENVIRONMENT)
