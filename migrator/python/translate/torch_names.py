"""Which ATen ops Python offers under their own names, read from torch's stubs and headers."""

from __future__ import annotations

import re
from functools import cache

from migrator.cpp.parse.toolchain import find_torch
from migrator.python.translate import code

_SCHEMA = re.compile(r'"[\w.]+\((.*?)\) -> ')
_ARGUMENT = re.compile(r"(\w+|\*)(?:=[^ ]+)?(?:, |$)")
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


@cache
def _overloads(name: str) -> list[list[str]]:
    """The names of each schema's arguments, with `*` before those that are keyword-only."""
    stem = name.strip("_") if name.startswith("__") else name.removesuffix("_")
    header = find_torch() / f"include/ATen/ops/{stem}_ops.h"
    schemas = _SCHEMA.findall(header.read_text(encoding="utf-8")) if header.exists() else []
    return sorted(map(_ARGUMENT.findall, schemas), key=len)


def is_op(name: str) -> bool:
    """Whether `torch.ops.aten` has it. A few of a tensor's methods are written by hand."""
    return bool(_overloads(name))


def is_keyword_only(name: str, parameter: str, call: code.Invoke) -> bool:
    wanted = set(call.parameters) - {"options"}
    names = next((names for names in _overloads(name) if wanted.issubset(names)), [])
    return "*" in names and parameter in names[names.index("*") :]
