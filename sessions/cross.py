"""Ported code as Windows and macOS builds see it."""

import shutil
import sysconfig
import tempfile
import zipfile
from fnmatch import fnmatch
from pathlib import Path

import nox

from sessions.builds import ROOT, python
from tests.shipping.symbols import external_symbols

RELEASE = "2.14.1"
FOLDER = ROOT / "build" / "platforms" / RELEASE
# The wheel's platform tag, and the library in it that holds the C shims.
PLATFORMS = {
    "windows": ("win_amd64", "torch/lib/torch_cpu.lib"),
    "macos": ("macosx_14_0_arm64", "torch/lib/libtorch_cpu.dylib"),
}
_HEADERS = [
    f"torch/include/{folder}/*"
    for folder in ("torch/headeronly", "torch/csrc/stable", "torch/csrc/inductor", "pybind11")
]


def fetch(session, name):
    """Keep the platform's stable headers, and the names that its library exports."""
    tag, library = PLATFORMS[name]
    exports = FOLDER / name / "exports.txt"
    if exports.exists():
        return
    with tempfile.TemporaryDirectory() as scratch:
        download = ["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        python(session, *download, "--platform", tag, "--dest", scratch, f"torch=={RELEASE}")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            wanted = [x for x in wheel.namelist() if any(fnmatch(x, glob) for glob in _HEADERS)]
            wheel.extractall(exports.parent, wanted)
            symbols = external_symbols(wheel.read(library))
    # Python's headers are this machine's, with a configuration that suits the target.
    for headers in (sysconfig.get_path("include"), ROOT / "tests/shipping/standins/python"):
        shutil.copytree(headers, exports.parent / "python", dirs_exist_ok=True)
    exports.write_text("\n".join(symbol for symbol, is_defined in symbols.items() if is_defined))


@nox.session(python=False)
def cross(session):
    """Compile the ops, the helpers and some fixtures (or `-- all`) for Windows and macOS."""
    for name in PLATFORMS:
        fetch(session, name)
    env = {"MIGRATE_PLATFORMS": str(FOLDER)}
    env["MIGRATE_ALL_FIXTURES"] = "1" if "all" in session.posargs else ""
    python(session, "-m", "pytest", "-n", "2", "tests/shipping/test_cross.py", env=env)
    session.log(f"Compiled against torch {RELEASE} for Windows and macOS. Linked and ran nothing")
