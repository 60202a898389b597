"""`migrate doctor`"""

from __future__ import annotations

import argparse
import shutil
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

from migrator import __version__
from migrator.cli import options
from migrator.core.cache import cache_dir
from migrator.core.errors import MigrateError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 2 if something that porting needs is missing."


def run(args: argparse.Namespace) -> int:
    probes: dict[str, Callable[[], str]] = {
        "migrate": lambda: f"{__version__}, on Python {sys.version.split()[0]}",
        "torch": _torch,
        "libclang": _libclang,
        "C++ headers": _system_headers,
        "Python.h": _python_headers,
        "CUDA": _cuda,
        "clang-format": _clang_format,
        "compiler": lambda: shutil.which("c++") or "none; only `migrate verify` needs one",
        "rules": _rules,
        "cache": lambda: str(cache_dir()),
        "project": lambda: _project(args),
    }
    healthy = True
    for name, probe in probes.items():
        try:
            found = probe()
        except MigrateError as error:
            found, healthy = f"PROBLEM: {error}", False
        print(f"{name:13} {found}")
    return 0 if healthy else 2


def _torch() -> str:
    from migrator.core.release import MPS_FLOOR
    from migrator.cpp.parse.toolchain import find_toolchain

    toolchain = find_toolchain()
    limit = f"; MPS code needs {MPS_FLOOR}" if toolchain.release < MPS_FLOOR else ""
    return f"{toolchain.version}, in {toolchain.torch}{limit}"


def _libclang() -> str:
    from importlib.metadata import version

    return version("libclang-ng")


def _system_headers() -> str:
    from migrator.cpp.parse.pch import require_system_headers

    require_system_headers()
    return "found"


def _python_headers() -> str:
    folder = Path(sysconfig.get_path("include"))
    found = (folder / "Python.h").is_file()
    return (
        str(folder) if found else "missing; files that include torch/extension.h need python3-dev"
    )


def _cuda() -> str:
    from migrator.cpp.parse.toolchain import find_cuda

    return str(find_cuda() or "no toolkit; CUDA files are parsed against stand-in headers")


def _clang_format() -> str:
    from migrator.engine.compose.formatting import clang_format

    return str(clang_format() or "missing; changed lines are left unformatted")


def _rules() -> str:
    from migrator.engine.registry import load_rules, packs

    return f"{len(load_rules())}, from {', '.join(pack.__name__ for pack in packs())}"


def _project(args: argparse.Namespace) -> str:
    from migrator.engine.reading.absent_toolkits import early_advice
    from migrator.model.project import Project

    project = Project(options.request_from(args))
    counts = f"{len(project.ops)} ops, {len(project.sources)} sources"
    found = f"{project.request.root}: {counts}, {len(project.legacy_sources)} of them legacy"
    return f"{found}\n{early_advice(project)}".rstrip() if project.legacy_sources else found
