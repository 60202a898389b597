"""The parts of ATen that are left out of a precompiled header, and read only where needed.

`at::native`, `at::meta` and `at::_ops` take a third of the time, and few extensions use them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from migrator.cpp.parse.tree import Diagnostic

RESTORE = ("-include", "ATen/NativeFunctions.h", "-include", "ATen/Operators.h")
_NAMED = re.compile(r"\b(native|meta|_ops)\b")
# In these namespaces a bare name may mean one of torch's kernels, and no error would show it.
_OPENED = re.compile(r"\bnamespace\s+(?:\w*::)*(?:native|meta|_ops)\b(?!::mps;)")


def empty_headers(torch_include: str, folder: Path) -> list[tuple[str, bytes]]:
    """In-memory files that hide torch's own while the folder is first on the search path."""
    names = os.listdir(os.path.join(torch_include, "ATen", "ops"))
    return [(f"{folder}/ATen/ops/{name}", b"\n") for name in names if name.endswith("_ops.h")]


def opens_them(texts: Iterable[str]) -> bool:
    return any(_OPENED.search(text) for text in texts)


def may_explain(errors: Iterable[Diagnostic]) -> bool:
    return any(_NAMED.search(error.text) for error in errors)
