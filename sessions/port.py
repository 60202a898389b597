"""Keeps ops/stable and shaders/ exactly as the tool writes them."""

import difflib
import shutil
import tempfile
from pathlib import Path

import nox

from sessions.builds import ROOT, python, source_files

GENERATED = ("ops/stable", "shaders")


def _drift(folder, fresh):
    """Yield the lines of a diff from the checkout's folder to the fresh one."""
    old, new = source_files(ROOT / folder), source_files(fresh / folder)
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield f"{folder}/{name} differs"
            sides = (files.get(name, b"").decode().splitlines() for files in (old, new))
            yield from list(difflib.unified_diff(*sides, lineterm=""))[2:]


@nox.session(python=False)
def port(session):
    """Port ops/legacy afresh and fail on drift. `-- --write` updates ops/stable and shaders/."""
    with tempfile.TemporaryDirectory() as scratch:
        fresh = Path(scratch)
        project, shaders = (fresh / folder for folder in GENERATED)
        places = ["-C", "ops/legacy", "--out", project, "--shader-dir", shaders]
        python(session, "-m", "migrator", "all", "--fast-calls", *places)
        if not shaders.is_dir():
            session.error("The port wrote no shaders")
        drift = [line for folder in GENERATED for line in _drift(folder, fresh)]
        if not drift:
            session.log("ops/stable and shaders/ are what the tool writes")
        elif "--write" in session.posargs:
            for folder in GENERATED:
                shutil.rmtree(ROOT / folder, ignore_errors=True)
                shutil.copytree(fresh / folder, ROOT / folder)
            session.log("Updated ops/stable and shaders/")
        else:
            print("\n".join(drift))
            session.error("ops/stable or shaders/ has drifted; run `nox -s port -- --write`")
