"""The tool itself against other releases of torch."""

import zipfile

import nox

from sessions.builds import ROOT, python

RELEASES = ("2.11.0", "2.13.0", "2.16.0")
# The macOS wheels hold the same headers at a tenth of the size.
_PLATFORMS = ("--platform", "macosx_11_0_arm64", "--platform", "macosx_14_0_arm64")
_WANTED = ("torch/include/", "torch/version.py", "torchgen/packaged/ATen/native/")


@nox.session(python=False, default=False)
def releases(session):
    """Port and compile with the headers of each release named after --."""
    for release in session.posargs or RELEASES:
        folder = ROOT / "build" / "headers" / release
        if not (folder / "torchgen").is_dir():
            download = ["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
            python(session, *download, *_PLATFORMS, "--dest", folder, f"torch=={release}")
            with zipfile.ZipFile(next(folder.glob("torch-*.whl"))) as wheel:
                wheel.extractall(folder, [n for n in wheel.namelist() if n.startswith(_WANTED)])
    python(session, "-m", "pytest", "tests/engine/test_other_releases.py")
