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
        self.classes: dict[type, str] = {}  # bound classes and enums, with their names
        self.loaded: set[Path] = set()

    def library_loaded(self) -> None:
        """Called after each library of the project."""

    def stand_in(self, name: str, function: Function) -> Function:
        """What a module offers in place of one of its C++ functions."""
        return function

    def method_stand_in(self, name: str, function: Function) -> Function:
        """The same for a member of a class. Unlike a module's function, it must bind `self`."""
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
            if isinstance(value, BuiltinFunctionType) or _calls_an_op(value):
                self.functions.add(full)
                setattr(module, attribute, self.stand_in(full, value))
            elif isinstance(value, ModuleType) and value.__name__.startswith(f"{module.__name__}."):
                self._take_in(value, full)
            elif isinstance(value, type) and not attribute.startswith("__"):
                self._take_in_class(value, full)

    def _take_in_class(self, kind: type, name: str) -> None:
        if kind in self.classes or issubclass(kind, BaseException):
            return
        self.classes[kind] = name
        if hasattr(kind, "__members__"):  # an enum
            return
        for attribute, value in list(vars(kind).items()):
            if isinstance(value, type):
                self._take_in_class(value, f"{name}.{attribute}")
            elif not attribute.startswith("_pybind11"):
                self._take_in_member(kind, attribute, value, f"{name}.{attribute}")

    def _take_in_member(self, kind: type, attribute: str, member: Any, full: str) -> None:
        def watched(target: str, function: Function) -> Function:
            self.functions.add(target)
            return self.method_stand_in(target, function)

        if type(member) is property:
            parts = {"fget": member.fget, "fset": member.fset}
            getter, setter = (f and watched(f"{full}.{part}", f) for part, f in parts.items())
            setattr(kind, attribute, property(getter, setter, doc=member.__doc__))
        elif isinstance(member, staticmethod):
            setattr(kind, attribute, staticmethod(watched(full, member.__func__)))
        elif type(member).__name__ == "instancemethod":  # how pybind11 binds a method
            target = full.removesuffix(".__init__")
            if (stand_in := watched(target, member.__func__)) is not member.__func__:
                setattr(kind, attribute, stand_in)


def _calls_an_op(value: Any) -> bool:
    """Whether it is a function of a module that an earlier port made a module of ops."""
    return type(value).__name__ in ("_Function", "_Traceable")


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
