"""Which ATen ops Python offers under their own names, read from torch's type stubs."""

from __future__ import annotations

import re
from functools import cache

from migrator.cpp.parse.toolchain import find_torch
from migrator.python.translate import code

# The arguments that schemas put after `*` and give no default.
_KEYWORD_ONLY = frozenset(
    ["rounding_mode", "memory_format", "generator", "stable", "reduce", "layout", "pin_memory"]
)
_TAKE_THEM_BY_POSITION = re.compile(r"to|view|(scatter|index|segment)_reduce_?|_\w+")
_DEFINITION = re.compile(r"^ *def (\w+)\(", re.MULTILINE)


@cache
def _defined(path: str, owner: str = "") -> frozenset[str]:
    """The functions of one of torch's files, or the methods of one class in it."""
    text = (find_torch() / path).read_text(encoding="utf-8")
    if owner:
        text = text.partition(f"\nclass {owner}(")[2].partition("\nclass ")[0]
    return frozenset(_DEFINITION.findall(text))


def is_public(name: str, *, is_method: bool) -> bool:
    """False also where Python code wraps the binding, and may take other arguments."""
    if is_method:
        bound, wrapped = _defined("_C/__init__.pyi", "TensorBase"), _defined("_tensor.py", "Tensor")
    else:
        bound, wrapped = _defined("_C/_VariableFunctions.pyi"), _defined("functional.py")
    return name in bound and name not in wrapped and not name.startswith("_")


def is_op(name: str) -> bool:
    """Whether `torch.ops.aten` has it. A few of a tensor's methods are written by hand."""
    stem = name.strip("_") if name.startswith("__") else name.removesuffix("_")
    return (find_torch() / f"include/ATen/ops/{stem}_ops.h").exists()


def is_keyword_only(name: str, parameter: str, call: code.Invoke) -> bool:
    if _TAKE_THEM_BY_POSITION.fullmatch(name) and "layout" not in call.parameters:
        return False
    return parameter in _KEYWORD_ONLY or parameter == "dtype"
