"""The parts of ATen that are left out of a precompiled header, and read only where needed.

`at::native`, `at::meta` and `at::_ops` take a third of the time, and few extensions use them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from migrator.cpp.parse.toolchain import STANDINS
from migrator.cpp.parse.tree import Diagnostic

_FOLDER = STANDINS / "deferred"
HIDE = ("-isystem", str(_FOLDER))
RESTORE = ("-include", "ATen/NativeFunctions.h", "-include", "ATen/Operators.h")
_NAMED = re.compile(r"\b(native|meta|_ops)\b")
# In these namespaces a bare name may mean one of torch's kernels, and no error would show it.
_OPENED = re.compile(r"\bnamespace\s+(?:\w*::)*(?:native|meta|_ops)\b(?!::mps;)")


def empty_headers(torch_include: str) -> list[tuple[str, bytes]]:
    """In-memory files that hide torch's own while `HIDE` is first on the search path."""
    folder = os.path.join(torch_include, "ATen", "ops")
    names = (name for name in os.listdir(folder) if name.endswith("_ops.h"))
    return [(f"{_FOLDER}/ATen/ops/{name}", b"\n") for name in names]


def opens_them(texts: Iterable[str]) -> bool:
    return any(_OPENED.search(text) for text in texts)


def may_explain(errors: Iterable[Diagnostic]) -> bool:
    return any(_NAMED.search(error.text) for error in errors)
