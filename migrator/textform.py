"""Takes a file's form (BOM, line ends) off for editing, and puts it back afterwards."""

from __future__ import annotations

import codecs
from pathlib import Path

from migrator.errors import MigrateError

MAX_FILE_BYTES = 16 * 2**20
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
    wide = next((encoding for mark, encoding in _WIDE_MARKS if raw.startswith(mark)), None)
    if not wide and raw[:512].count(0) * 4 > len(raw[:512]):
        wide = "UTF-16"
    if wide:
        raise MigrateError(f"{name} is saved as {wide}, which clang cannot read; save it as UTF-8")
    return raw.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").decode("latin-1")


def restore(text: str, before: bytes | None) -> bytes:
    """Untouched lines keep their own ends; new lines take the end of the line that they replace."""
    data = text.encode("latin-1")
    if before is None:
        return data
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    crlf = before.count(b"\r\n")
    if crlf == before.count(b"\n") > 0:
        data = data.replace(b"\n", b"\r\n")
    elif crlf:
        data = _restore_mixed(data, before[len(mark) :])
    return mark + data


def _restore_mixed(data: bytes, before: bytes) -> bytes:
    from difflib import SequenceMatcher

    old = before.split(b"\n")
    ends = [b"\r\n" if line.endswith(b"\r") else b"\n" for line in old[:-1]]
    new = data.split(b"\n")
    matcher = SequenceMatcher(None, [line.removesuffix(b"\r") for line in old], new, False)
    out = []
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for step, index in enumerate(range(new_start, new_end)):
            twin = min(old_start + step, max(old_end - 1, 0), len(ends) - 1)
            out.append(new[index] + (ends[twin] if index < len(new) - 1 else b""))
    return b"".join(out)
