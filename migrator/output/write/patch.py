"""A change set as a patch that `git apply` takes from the project's folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from migrator.core.outcome import FileChange
from migrator.output.write.in_place import real_place

_NEEDS_QUOTES = re.compile(rb'[\x00-\x1f"\\\x7f]')
_NO_FILE = b"/dev/null"


def unified(root: Path, changes: Sequence[FileChange]) -> bytes:
    """Plain headers where they do, since they apply to any copy of the project, in git or not.

    git reads the paths under its own `diff --git` headers from the top of the repository, and
    skips in silence those outside the current folder. But plain ones cannot name an empty file,
    and git misreads one that happens to start with the project's own path in the repository.
    """
    root = root.resolve()
    prefix = _path_in_repository(root)
    named = {_name(root, change): change for change in changes if change.before != change.after}
    misread = prefix and any(x.startswith(prefix) for y in named for x in (y, b"a/" + y, b"b/" + y))
    as_git = bool(misread) or any(not (x.before or x.after) for x in named.values())
    parts: list[bytes] = []
    for name, change in named.items():
        old, new = (_quoted(side + (prefix if as_git else b"") + name) for side in (b"a/", b"b/"))
        if as_git:
            parts += [b"diff --git %s %s\n" % (old, new), _mode_line(root, change)]
        if change.before or change.after:
            parts += [_header(b"---", old, change.before), _header(b"+++", new, change.after)]
            parts += _hunks(change.before or b"", change.after or b"")
    return b"".join(parts)


def _path_in_repository(root: Path) -> bytes:
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    return b"".join(os.fsencode(part) + b"/" for part in root.relative_to(top).parts)


def _name(root: Path, change: FileChange) -> bytes:
    real = real_place(root, change)
    return os.fsencode(real.relative_to(root) if real.is_relative_to(root) else change.path)


def _quoted(name: bytes) -> bytes:
    escaped, count = _NEEDS_QUOTES.subn(lambda found: b"\\%03o" % found[0][0], name)
    return b'"%s"' % escaped if count else name


def _mode_line(root: Path, change: FileChange) -> bytes:
    if change.after is None:
        runnable = os.access(root / change.path, os.X_OK)
        return b"deleted file mode %d\n" % (100755 if runnable else 100644)
    return b"new file mode 100644\n" if change.before is None else b""


def _header(sign: bytes, name: bytes, content: bytes | None) -> bytes:
    shown = _NO_FILE if content is None else name
    return b"%s %s%s\n" % (sign, shown, b"\t" if b" " in shown else b"")


def _hunks(before: bytes, after: bytes) -> Iterator[bytes]:
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", text) for text in (before, after))
    # Matching every brace and blank line gives the smallest diff, but takes quadratic time.
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) > 5000)
    for group in matcher.get_grouped_opcodes():
        first, last = group[0], group[-1]
        yield b"@@ -%s +%s @@\n" % (_range(first[1], last[2]), _range(first[3], last[4]))
        for tag, old_start, old_end, new_start, new_end in group:
            yield from _marked(b" " if tag == "equal" else b"-", old[old_start:old_end])
            yield from _marked(b"+", [] if tag == "equal" else new[new_start:new_end])


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _marked(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
