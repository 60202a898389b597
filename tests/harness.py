"""Ports small projects, compiles what comes out, and loads it."""

import functools
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

from migrator.core.request import Request
from migrator.cpp.parse.toolchain import STANDINS, find_cuda, find_torch
from migrator.engine.pipeline import plan
from migrator.model.files import LANGUAGES
from migrator.output.write import apply

TORCH = find_torch()
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
_UNSTABLE = re.compile(r"\b(at|c10|torch|caffe2)::")


def make_project(root, files):
    """`files` maps each path to bytes, or to text, which is dedented."""
    for name, content in files.items():
        file = Path(root) / name
        file.parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        file.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)
    return Path(root)


def snapshot(root):
    files = (file for file in Path(root).rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}


def port(root, *ops, **options):
    """Ports in place, in this process, and returns the outcome. No ops means `migrate all`."""
    outcome = plan(Request(Path(root), ops, **{"jobs": 1, **options}))
    apply(Path(root), outcome.changes)
    return outcome


def port_cleanly(root, *ops, **options):
    """Also asserts that nothing blocks, and that a second run changes nothing."""
    outcome = port(root, *ops, **options)
    assert not outcome.blockers, "\n".join(map(str, outcome.blockers))
    assert outcome.changes
    again = plan(Request(Path(root), ops, **{"jobs": 1, **options}))
    assert [change.path for change in again.changes] == []
    return outcome


def migrate(*arguments, env=None, cwd=None):
    """Runs the command line in a process of its own."""
    command = [sys.executable, "-m", "migrator", *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def with_python_path(folder):
    """The environment in which a child process also finds the packages in that folder."""
    folders = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {"PYTHONPATH": os.pathsep.join(folders)}


def sources_of(root):
    return sorted(file for file in Path(root).rglob("*") if file.suffix in LANGUAGES)


def run(command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
    return done.stdout


@functools.cache
def _include_flags(torch):
    folders = [torch / "include", torch / "include/torch/csrc/api/include"]
    folders.append(cuda / "include" if (cuda := find_cuda()) else STANDINS / "cuda")
    folders += [sysconfig.get_path("include"), *TORCH.parent.glob("nvidia/*/include")]
    return [word for folder in folders for word in ("-isystem", str(folder))]


def compile_object(source, *flags, standard="c++17", torch=TORCH):
    """With g++, or nvcc for CUDA. A ported `.mm` holds no Objective-C, so g++ takes it too."""
    source = Path(source)
    output = source.with_name(f"{source.name}.o")
    command = ["g++", "-x", "c++", "-fPIC"]
    if source.suffix == ".cu":
        if not shutil.which("nvcc"):
            pytest.skip("nvcc is not installed")
        command = ["nvcc", "-arch=sm_90", "--expt-relaxed-constexpr", "-Xcompiler", "-fPIC"]
        command += [f"-D__CUDA_NO_{n}__" for n in ("HALF_OPERATORS", "HALF_CONVERSIONS")]
    elif source.suffix == ".mm":
        command += ["-isystem", STANDINS / "objc"]
    command += [f"-std={standard}", "-O0", "-w", *_include_flags(torch), *flags]
    run([*command, "-c", source, "-o", output])
    return output


def unstable_symbols(binary):
    needed = run(["nm", "--undefined-only", "--demangle", binary]).splitlines()
    return [line.strip() for line in needed if _UNSTABLE.search(line)]


def compile_stable(root, *flags):
    """Compiles every source, and asserts that none needs a symbol of ATen's."""
    objects = [compile_object(source, *flags) for source in sources_of(root)]
    assert objects
    assert [symbol for each in objects for symbol in unstable_symbols(each)] == []
    return objects


def link(objects, library):
    folder = TORCH / "lib"
    libraries = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-ltorch_cpu", "-lc10"]
    run(["g++", "-shared", *objects, "-o", library, *libraries])
    return library


def build_stable(root, *flags):
    return link(compile_stable(root, *flags), Path(root) / "libported.so")


def build_legacy(root, *flags):
    """Costs 20 CPU seconds or more for each source; compare with eager torch where you can."""
    objects = [compile_object(source, *flags, standard="c++20") for source in sources_of(root)]
    return link(objects, Path(root) / "liblegacy.so")


def load(library, namespace):
    """The ops of that namespace, which no other test may use."""
    import torch

    torch.ops.load_library(str(library))
    return getattr(torch.ops, namespace)
