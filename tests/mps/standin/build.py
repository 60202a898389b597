"""Compiles the stand-in and shaders with g++, each once."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tests.mps.standin.translate import to_cpp

HERE = Path(__file__).parent
CACHE = HERE.parents[2] / "build" / "mps-standin"
TORCH = Path(importlib.util.find_spec("torch").origin).parent
_WITH_TORCH = (
    *("-DUSE_MPS", "-isystem", str(TORCH / "include")),
    *(f"-L{TORCH / 'lib'}", f"-Wl,-rpath,{TORCH / 'lib'}"),
)


class CompileError(Exception):
    pass


def _library(name: str, inputs: Sequence[bytes], arguments: list[str], stdin: bytes = b"") -> Path:
    digest = hashlib.sha256(repr((inputs, arguments, stdin)).encode()).hexdigest()[:16]
    library = CACHE / f"{name}-{digest}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        command = ["g++", "-shared", "-fPIC", "-x", "c++", *arguments, "-o", str(partial)]
        done = subprocess.run(command, input=stdin, capture_output=True)
        if done.returncode:
            raise CompileError(done.stderr.decode(errors="replace")[:4000])
        partial.replace(library)
    return library


def _own_sources() -> list[bytes]:
    files = [*HERE.glob("*.h"), *HERE.glob("*.cpp"), *HERE.glob("metal/*")]
    return [file.read_bytes() for file in [*sorted(files), TORCH / "version.py"]]


def shim() -> Path:
    arguments = ["-std=c++20", str(HERE / "shim.cpp"), *_WITH_TORCH, "-lc10", "-ltorch_cpu"]
    return _library("shim", _own_sources(), arguments)


def shader(metal: str) -> Path:
    # Metal has no double: 0.5 is a float. Its integers wrap, and it does not fuse on its own here.
    flags = ["-fsingle-precision-constant", "-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing"]
    flags.append("-fno-gnu-unique")  # two libraries must not share a kernel's threadgroup memory
    arguments = ["-std=c++17", "-O1", "-w", *flags, f"-I{HERE / 'metal'}", "-"]
    return _library("shader", _own_sources(), arguments, to_cpp(metal).encode())
