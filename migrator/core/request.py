"""What the user asked for, after the command line and `[tool.migrate]` are merged."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from migrator.core.release import Release

BACKENDS = ("cpu", "cuda", "mps")
BINDING_FORMS = ("auto", "ops", "pybind")


class Request(NamedTuple):
    root: Path
    ops: tuple[str, ...] = ()  # empty: the whole project
    backends: tuple[str, ...] = BACKENDS
    target: Release | None = None
    shader_dir: str | None = None  # relative to the project; may lie outside it under --out
    partial: bool = False
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    jobs: int = 0  # 0: one per core
    build_dir: Path | None = None  # holds compile_commands.json
    flags: tuple[str, ...] = ()
    include: tuple[str, ...] = ()  # globs of vendored or git-ignored files to port all the same
    exclude: tuple[str, ...] = ()
    bindings: str = "auto"  # what a pybind11 module becomes; one of BINDING_FORMS
    split: bool = False  # move blocked ops to a legacy library, if they hold others back
    fast_calls: bool = False  # prefer a helper to a native spelling if it saves time on each call
