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
