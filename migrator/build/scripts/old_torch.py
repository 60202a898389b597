"""Knows the conditions of a build script that only a torch without the stable ABI meets."""

from __future__ import annotations

import re

from migrator.core.release import OLDEST, Release

TORCH_VERSION = re.compile(r"torch[._]+version", re.IGNORECASE)
# Such as `Version(torch.__version__) < Version("2.1")`, with no other term beside it.
_TORCH_BELOW = re.compile(
    r"[\w.(]*torch[._]+version[_)]* <=? [\w.(]*['(]+(\d+)[., ]+(\d+)[\d.,' )]*", re.IGNORECASE
)


def needs_old_torch(test: str) -> bool:
    """`test` is a condition as `ast.unparse` spells it."""
    found = _TORCH_BELOW.fullmatch(test)
    return found is not None and Release(int(found[1]), int(found[2])) < OLDEST
