"""Takes a file's form (BOM, line ends) off for editing, and puts it back afterwards."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from migrator.core.errors import MigrateError

MAX_FILE_BYTES = 16 * 2**20
_LINE_END = re.compile(rb"\r\n?|\n")  # compilers and Python take all three
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)


def load(file: Path, name: str) -> bytes:
    try:
        with file.open("rb") as stream:
            raw = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise MigrateError(f"cannot read {name}: {error.strerror}") from None
    if len(raw) > MAX_FILE_BYTES:
        raise MigrateError(
            f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MiB; split it, "
            "or list it under `exclude` in [tool.migrate]"
        )
    return raw


def clean(raw: bytes, name: str) -> str:
    if wide := _wide_encoding(raw):
        raise MigrateError(f"{name} is saved as {wide}, which clang cannot read; save it as UTF-8")
    data = raw.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode("latin-1")


def _wide_encoding(raw: bytes) -> str | None:
    """By its mark, or else by the zero bytes that pad each ASCII character."""
    marked = next((encoding for mark, encoding in _WIDE_MARKS if raw.startswith(mark)), None)
    zeros, length = raw[:512].count(0), len(raw[:512])
    return marked or (
        "UTF-32" if zeros * 3 > length * 2 else "UTF-16" if zeros * 4 > length else None
    )


def restore(text: str, before: bytes | None) -> bytes:
    """Untouched lines keep their own ends; new lines take the end of the line that they replace."""
    data = text.encode("latin-1")
    if before is None:
        return data
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    ends = _LINE_END.findall(before) or [b"\n"]
    if len(set(ends)) > 1:
        return mark + _restore_mixed(data.split(b"\n"), _LINE_END.split(before[len(mark) :]), ends)
    return mark + data.replace(b"\n", ends[0])


def _restore_mixed(new: list[bytes], old: list[bytes], ends: list[bytes]) -> bytes:
    from difflib import SequenceMatcher

    # Matching every brace and blank line is exact, but takes quadratic time.
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) > 5000)
    out: list[bytes] = []
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for step, index in enumerate(range(new_start, new_end)):
            closest = min(old_start + step, max(old_end - 1, 0), len(ends) - 1)
            line = new[index] + (ends[closest] if index < len(new) - 1 else b"")
            joins = line == b"\n" and out and out[-1].endswith(b"\r")
            out.append(b"\r\n" if joins else line)
    return b"".join(out)
