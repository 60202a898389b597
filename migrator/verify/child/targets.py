"""Finds what a recorded name stands for in the build that this process has loaded."""

from __future__ import annotations

import pkgutil
from typing import Any

import torch


def resolve(target: str) -> Any:
    """A former pybind function is found by its Python name, whatever now stands behind it."""
    if "::" not in target:
        return pkgutil.resolve_name(target)
    namespace, _, rest = target.partition("::")
    name, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")


def op_behind(target: str) -> Any:
    """A former pybind11 function has an op of its own name, unless it has overloads."""
    found = resolve(target)
    if "::" in target:
        return found
    wrapped: Any = getattr(found, "__wrapped__", None)
    library = getattr(wrapped, "__globals__", {}).get("_library")
    name = target.rpartition(".")[2]
    if library is None or name not in wrapped.__code__.co_names:
        return None
    return getattr(library, name).default
