"""Which of the build's macros a parse is given."""

from __future__ import annotations

import re
from collections.abc import Iterable

from migrator.build.info import PIN_MACRO

# These say how to build rather than what the code means; the parser sets its own.
NOT_FOR_PARSING = re.compile(
    rf"({PIN_MACRO}|TORCH_STABLE_ONLY|TORCH_EXTENSION_NAME|Py_LIMITED_API|_GLIBCXX_USE_CXX11_ABI"
    r"|__CUDA_NO_\w+)(=.*)?"
)


def for_parsing(defines: Iterable[str]) -> tuple[str, ...]:
    """The first value of each macro that bears on the code's meaning."""
    by_name: dict[str, str] = {}
    for define in defines:
        if not NOT_FOR_PARSING.fullmatch(define):
            by_name.setdefault(define.partition("=")[0], define)
    return tuple(by_name.values())
