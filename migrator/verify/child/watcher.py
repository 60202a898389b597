"""Learns what the project's libraries offer, by watching them load.

It imports torch only when one does: it is installed in every Python process of a test run.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import BuiltinFunctionType, ModuleType
from typing import Any

BACKEND_OF_KEY = {
    "CPU": "cpu",
    "CUDA": "cuda",
    "MPS": "mps",
    "XPU": "xpu",
    "QuantizedCPU": "quantized cpu",
    "QuantizedCUDA": "quantized cuda",
    "CompositeImplicitAutograd": "any",
    "CompositeExplicitAutograd": "any",
    "CompositeExplicitAutogradNonFunctional": "any",
}

Function = Callable[..., Any]


class Watcher:
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.ops: set[str] = set()
        self.functions: set[str] = set()
        self.classes: set[str] = set()
        self.loaded: set[Path] = set()

    def library_loaded(self) -> None:
        """Called after each library of the project."""

    def stand_in(self, name: str, function: Function) -> Function:
        """What a module offers in place of one of its C++ functions."""
        return function

    def owns(self, path: Any) -> bool:
        named = isinstance(path, str | os.PathLike)
        return named and Path(path).is_file() and Path(path).resolve().is_relative_to(self.home)

    def install(self) -> None:
        open_library = ctypes.CDLL.__init__
        create, execute = ExtensionFileLoader.create_module, ExtensionFileLoader.exec_module

        def opening(library: ctypes.CDLL, name: Any, *args: Any, **kwargs: Any) -> None:
            with self._loading(name):
                open_library(library, name, *args, **kwargs)

        def creating(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
            with self._loading(loader.path):
                return create(loader, spec)

        def executing(loader: ExtensionFileLoader, module: ModuleType) -> None:
            with self._loading(loader.path):
                execute(loader, module)
            if self.owns(loader.path):
                self._take_in(module, loader.name)

        patch(ctypes.CDLL, __init__=opening)
        patch(ExtensionFileLoader, create_module=creating, exec_module=executing)

    @contextmanager
    def _loading(self, path: Any) -> Iterator[None]:
        if not self.owns(path):
            yield
            return
        before = registrations()
        try:
            yield
        finally:  # an import that fails for want of PyInit has registered the ops all the same
            self.ops |= {op for op, _ in registrations() - before}
        self.loaded.add(Path(path).resolve())
        self.library_loaded()

    def _take_in(self, module: ModuleType, name: str) -> None:
        for attribute, value in list(vars(module).items()):
            full = f"{name}.{attribute}"
            if isinstance(value, BuiltinFunctionType):
                self.functions.add(full)
                setattr(module, attribute, self.stand_in(full, value))
            elif isinstance(value, ModuleType) and value.__name__.startswith(f"{module.__name__}."):
                self._take_in(value, full)
            elif isinstance(value, type) and not attribute.startswith("__"):
                self.classes.add(full)


def patch(owner: object, **replacements: object) -> None:
    for name, replacement in replacements.items():
        setattr(owner, name, replacement)


def registrations() -> set[tuple[str, str]]:
    """Each op in the dispatcher with each backend that it has a kernel for, and once with ""."""
    import torch

    found = {(op, "") for op in torch._C._dispatch_get_all_op_names()}
    for key, backend in BACKEND_OF_KEY.items():
        found |= {
            (op, backend) for op in torch._C._dispatch_get_registrations_for_dispatch_key(key)
        }
    return found
