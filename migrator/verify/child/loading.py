"""Loads a build as its tests did, and lists what it offers."""

from __future__ import annotations

import importlib
import os
import sys
import time
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import torch

from migrator.verify.child.targets import resolve
from migrator.verify.child.watcher import Watcher, registrations
from migrator.verify.job import Inventory, Job


def load_project(job: Job, modules: list[str]) -> Inventory:
    watcher, found = Watcher(Path(job.home)), Inventory(torch=str(torch.__version__))
    watcher.install()
    start, had_compiler = time.process_time(), "torch._dynamo" in sys.modules
    for name in modules:
        _import(name, found)
    found.import_seconds = time.process_time() - start
    found.imports_compiler = "torch._dynamo" in sys.modules and not had_compiler
    for library in map(Path, job.libraries):
        # Libraries that no test loaded hold ops too, which must be shown as not exercised.
        if library.resolve() not in watcher.loaded:
            _load(library, watcher, found)
    kernels = registrations()
    for op in sorted(watcher.ops | {name for name in job.expected if "::" in name}):
        with suppress(AttributeError):
            found.schemas[op] = str(resolve(op)._schema)
            found.backends[op] = sorted(
                backend for name, backend in kernels if name == op and backend
            )
    for name in sorted(watcher.functions | {name for name in job.expected if "::" not in name}):
        with suppress(ImportError, AttributeError):
            resolve(name)
            found.backends[name] = ["any"]
    return found


def _import(name: str, found: Inventory) -> None:
    try:
        importlib.import_module(name)
    except Exception as error:
        found.failures[name] = f"{type(error).__name__}: {error}"
    else:
        found.modules.append(name)


def _load(library: Path, watcher: Watcher, found: Inventory) -> None:
    """Through its package if that works, since the package registers the gradients."""
    name = _module_name(library)
    if name:
        _import(name, found)
        found.failures.pop(name, None)  # a library of ops alone need not be importable
    if library.resolve() not in watcher.loaded:
        try:
            torch.ops.load_library(library)
        except OSError as error:
            found.failures[library.name] = str(error.__cause__ or error)
        else:
            found.libraries.append(str(library))


def _module_name(library: Path) -> str | None:
    suffix = next((ending for ending in EXTENSION_SUFFIXES if library.name.endswith(ending)), None)
    roots = [root for root in sys.path if root and library.is_relative_to(root)]
    if not suffix or not roots:
        return None
    path = str(library.relative_to(max(roots, key=len)))
    return path.removesuffix(suffix).replace(os.sep, ".")
