"""The format of a support header.

Format 1 is one header for the whole project. Format 2 has a main header for each Python
distribution, and beside it one for CUDA helpers and one for MPS helpers.
"""

from __future__ import annotations

import posixpath
import re

FORMAT = 2
# The folders of `support/` whose helpers get a header of their own, and how its name ends. hipify
# would give a header that ends in "_cuda" the same new name as the main header.
BACKENDS = {"cuda": "_gpu", "mps": "_mps"}
_STAMP = re.compile(r"// migrate support header, format (\d+)\n")
_STAMP_WITHIN = 4096  # bytes from the start, which leaves room for a licence
MARK = re.compile(r"^// helper: (\S+)\n", re.MULTILINE)
GUARD_END = "#endif // every helper\n"
HEAD = """\
// migrate support header, format {}
// What the stable ABI has no spelling for. Later runs keep your edits.
#pragma once
"""


def format_of(text: str) -> int:
    """0 for a file that is no support header."""
    stamp = _STAMP.search(text, 0, _STAMP_WITHIN)
    return int(stamp[1]) if stamp else 0


def header_beside(main: str, backend: str) -> str:
    """The path of a backend's header. The backend "" has the main header itself."""
    stem, suffix = posixpath.splitext(main)
    return stem + BACKENDS.get(backend, "") + suffix


def helper_blocks(text: str) -> dict[str, str]:
    """The code of each helper in the text, by name."""
    pieces = MARK.split(text)[1:]
    return {name: code.strip("\n") for name, code in zip(pieces[::2], pieces[1::2], strict=True)}
