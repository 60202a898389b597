"""Builds C++ that uses the support header into a library, and loads it."""

import re
import subprocess
from pathlib import Path

import torch

import migrator_rules
from migrator.release import DEFAULT_FLOOR
from tests.aten.samples import TORCH

SUPPORT = Path(migrator_rules.__file__).parent / "support"
INCLUDES = [
    *(f"torch/csrc/stable/{name}.h" for name in ("library", "ops", "tensor")),
    *("algorithm", "array", "cmath", "functional", "limits", "numeric", "string_view", "tuple"),
]


def with_helpers(generated, user):
    """One source: the fixed helpers that are reached, then `generated`, then `user`."""
    blocks = {}

    def visit(code):
        for name in re.findall(r"stable_compat::(\w+)", code):
            path = SUPPORT / f"{name}.h"
            if name not in seen and path.name in present:
                seen.add(name)
                visit(path.read_text())
                blocks[name] = path.read_text()

    seen, present = set(), {path.name for path in SUPPORT.iterdir()}
    visit(generated + user)
    includes = "".join(f"#include <{header}>\n" for header in INCLUDES)
    helpers = "\n".join([*blocks.values(), generated])
    return f"{includes}HIDDEN_NAMESPACE_BEGIN(stable_compat)\n{helpers}\n}}\n{user}"


def build_and_load(source, folder):
    (folder / "ops.cpp").write_text(source)
    library = folder / "ops.so"
    flags = ["-std=c++17", "-O0", "-Wall", "-Werror", "-shared", "-fPIC"]
    pin = f"-DTORCH_TARGET_VERSION={DEFAULT_FLOOR.pin}"
    paths = ["-isystem", TORCH / "include", f"-L{TORCH / 'lib'}", "-ltorch_cpu"]
    done = subprocess.run(
        ["c++", *flags, pin, folder / "ops.cpp", *paths, "-o", library],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[:6000]
    torch.ops.load_library(library)
