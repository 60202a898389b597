"""The project's files in memory: one clean view to read and edit, whatever their form on disk.

Text is a `str` with one character per byte (Latin-1), no BOM and LF line ends. Offsets into it are
the byte offsets that libclang reports, and any encoding survives an edit.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from migrator.core import textform
from migrator.core.errors import MigrateError

if TYPE_CHECKING:
    from migrator.core.outcome import FileChange


def readable(text: str) -> str:
    """Workspace text as a person reads it, for messages and file names."""
    try:
        return text.encode("latin-1").decode("utf-8")
    except UnicodeError:
        return text


def as_bytes(text: str) -> str:
    """Ordinary text, such as a file name, in the workspace's one-character-per-byte form."""
    return text.encode("utf-8", "surrogateescape").decode("latin-1")


class Workspace:
    """Paths are relative to the root, with forward slashes. Nothing here writes to disk."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._raw: dict[str, bytes] = {}
        self._clean: dict[str, str] = {}
        self._is_file: dict[str, bool] = {}  # each #include asks of every folder on the search path
        self._edited: dict[str, str | None] = {}
        self.added: frozenset[str] = frozenset()  # not on disk, but made before this workspace
        self._absent: frozenset[str] = frozenset()  # on disk, but removed before this workspace

    def fork(self) -> Workspace:
        """A workspace with the same files and edits, whose further edits stay its own."""
        other = Workspace(self.root)
        other._raw, other._clean, other._edited = self._raw, self._clean, dict(self._edited)
        other._absent, other.added, other._is_file = self._absent, self.added, self._is_file
        return other

    def settled(self) -> Workspace:
        """A workspace whose original files are this one's, as they are after its edits."""
        other, changes = Workspace(self.root), self.changes()
        other._absent = self._absent | {x.path for x in changes if x.after is None}
        other.added = self.added | {x.path for x in changes if x.before is None}
        other._raw = self._raw | {x.path: x.after for x in changes if x.after is not None}
        return other

    def raw(self, path: str) -> bytes:
        if path not in self._raw:
            self._raw[path] = textform.load(self.root / path, path)
        return self._raw[path]

    def original(self, path: str) -> str:
        if path not in self._clean:
            self._clean[path] = textform.clean(self.raw(path), path)
        return self._clean[path]

    def exists(self, path: str) -> bool:
        if path in self._edited:
            return self._edited[path] is not None
        return self._on_disk(path)

    def read(self, path: str) -> str:
        if path not in self._edited:
            return self.original(path)
        text = self._edited[path]
        if text is None:
            raise MigrateError(f"{path} was removed earlier in this run")
        return text

    def read_or_none(self, path: str) -> str | None:
        return self.read(path) if self.exists(path) else None

    def write(self, path: str, text: str) -> None:
        # A path outside the project lands beside its copy, whatever lies beside the project.
        if not path.startswith("../") and self._on_disk(path) and text == self.original(path):
            self._edited.pop(path, None)
        else:
            self._edited[path] = text

    def remove(self, path: str) -> None:
        if self._on_disk(path):
            self._edited[path] = None
        else:
            self._edited.pop(path, None)

    @property
    def edited(self) -> list[str]:
        return sorted(self._edited)

    def changes(self) -> tuple[FileChange, ...]:
        from migrator.core.outcome import FileChange

        changes = []
        for path in self.edited:
            before = self.raw(path) if self._on_disk(path) else None
            text = self._edited[path]
            after = None if text is None else textform.restore(text, before)
            changes.append(FileChange(path, before, after))
        return tuple(changes)

    def _on_disk(self, path: str) -> bool:
        if path in self._absent or path in self._raw:
            return path not in self._absent
        if path not in self._is_file:
            self._is_file[path] = (self.root / path).is_file()
        return self._is_file[path]
