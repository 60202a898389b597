"""The ported code that the checks for other platforms compile."""

import os
import random
import re
import shutil
import sys
import tarfile
from pathlib import Path

from migrator.api import Release, SupportHeader, Workspace
from migrator.build.edit.entries import kind_of
from migrator.engine.registry import pack_files
from tests import harness
from tests.test_rule_fixtures import FIXTURES, files_of, options_of

ROOT = Path(__file__).parents[2]
PIN = f"-DTORCH_TARGET_VERSION={Release(2, 11).pin}"
_CUDA_HEADER = re.compile(rb"#include <[^>]*cu(da|blas)", re.IGNORECASE)
ALL_VARIABLE = "MIGRATE_ALL_FIXTURES"  # set by `-- all`


def fixtures(kind, count, always=()):
    """The fixtures of that kind that port: all, or a seeded few. Each has one kind."""

    def suits(fixture):
        files = files_of(fixture)
        text = b"".join(files.values())
        kinds = {kind_of(name) for name in files} | (
            {"cuda"} if _CUDA_HEADER.search(text) else set()
        )
        own = next((x for x in ("mps", "cuda") if x in kinds), "host")
        return own == kind and not re.search(rb"(//|#) blocks", text)

    found = list(filter(suits, FIXTURES))
    if not os.environ.get(ALL_VARIABLE):
        drawn = random.Random(0).sample(found, count)
        found = [fixture for fixture in found if fixture in drawn or fixture.name in always]
    return found


def ported(root, files):
    outcome = harness.port(root, **options_of(harness.make_project(root, files)))
    assert not outcome.blockers, "\n".join(map(str, outcome.blockers))
    return root


def every_helper(root, name, release, code=""):
    """A source that includes support headers with all the helpers that the packs hold as files."""
    workspace, helpers = Workspace(root), [file.stem for file in pack_files("support/**/*.h")]
    headers = SupportHeader("all.h", "stable_compat").provide(workspace, {name: helpers})[name]
    switch = {"cuda": "USE_CUDA", "mps": "USE_MPS"}.get(kind_of(name))
    lines = [f"#define TORCH_TARGET_VERSION {release.pin}"]
    lines += [f"#ifndef {switch}", f"#define {switch}", "#endif"] if switch else []
    lines += [f'#include "{header}"' for header in headers]
    files = {path: workspace.read(path).encode("latin-1") for path in headers}
    return harness.make_project(root, files | {name: "\n".join([*lines, code]).encode()})


def unpacked_sdist(project, destination):
    """Build the source distribution of a copy of the project, and return its unpacked folder."""
    copy = shutil.copytree(project, destination / "project")
    harness.run([sys.executable, "-m", "build", "-n", "-x", "--sdist", "-o", destination], cwd=copy)
    (archive,) = destination.glob("*.tar.gz")
    with tarfile.open(archive) as files:
        files.extractall(destination, filter="data")
    shutil.rmtree(copy)
    return destination / archive.name.removesuffix(".tar.gz")
