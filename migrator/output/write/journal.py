"""The record from which a write that stopped half-way is undone, by this run or the next.

Each file gets two hidden neighbours: its new content, and a second name for its old content.
Undoing only renames and removes, so it works on a full disk, and it can itself be stopped and
started again.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.output.write.files import digest, spare_name, sync_folder, write_new

PREFIX = ".migrate-write"
_DRAFT, _OPEN, _DONE = f"{PREFIX}.draft", f"{PREFIX}.json", f"{PREFIX}.done"


@dataclass(frozen=True)
class Entry:
    number: int
    target: Path
    before: str | None
    after: str | None

    @property
    def new(self) -> Path:
        return self.target.with_name(f"{PREFIX}-{self.number}.new")

    @property
    def old(self) -> Path:
        return self.target.with_name(f"{PREFIX}-{self.number}.old")


@dataclass(frozen=True)
class Journal:
    base: Path
    entries: Sequence[Entry]
    folders: Sequence[Path]  # those that the write makes, outermost first

    def open(self) -> None:
        record = {
            "files": [[self._name(x.target), x.before, x.after] for x in self.entries],
            "folders": list(map(self._name, self.folders)),
        }
        write_new(self.base / _DRAFT, json.dumps(record).encode())
        os.replace(self.base / _DRAFT, self.base / _OPEN)
        sync_folder(self.base)

    def commit(self) -> None:
        """From here on the write stands, and only the tidying can be left over."""
        for folder in {entry.target.parent for entry in self.entries}:
            sync_folder(folder)
        os.replace(self.base / _OPEN, self.base / _DONE)
        sync_folder(self.base)

    def settle(self) -> list[str]:
        """Undoes the write unless it was committed, and tidies up. Returns what to tell."""
        notes = []
        if (self.base / _OPEN).exists():
            notes = [note for entry in self.entries if (note := self._undo(entry))]
        for entry in self.entries:
            for leftover in filter(os.path.lexists, (entry.new, entry.old)):
                leftover.unlink()
        for folder in reversed(self.folders):
            with suppress(OSError):  # It stays if it holds anything.
                folder.rmdir()
        for record in filter(os.path.lexists, (self.base / x for x in (_DRAFT, _OPEN, _DONE))):
            record.unlink()
        return notes

    def _undo(self, entry: Entry) -> str | None:
        now = digest(entry.target)
        if entry.before is None:
            if now == entry.after and not os.path.lexists(entry.new):
                entry.target.unlink()
        elif os.path.lexists(entry.old) and not os.path.lexists(entry.new):
            if now in (entry.after, None):
                os.replace(entry.old, entry.target)
            elif now != digest(entry.old):
                spare = spare_name(entry.target)
                os.replace(entry.old, spare)
                return (
                    f"{self._name(entry.target)} was edited after a run that stopped half-way, "
                    f"so it stays as it is; its text before that run is in {self._name(spare)}"
                )
        return None

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self.base)


def is_pending(base: Path) -> bool:
    return any(os.path.lexists(base / name) for name in (_DRAFT, _OPEN, _DONE))


def settle_pending(base: Path, elsewhere: Sequence[Path] = ()) -> list[str]:
    """Deals with what a stopped run left. It touches only `base` and the folders `elsewhere`."""
    if not is_pending(base):
        return []
    stopped = (base / _OPEN).exists()
    try:
        notes = _load(base, base / (_OPEN if stopped else _DONE), elsewhere).settle()
    except OSError as error:
        raise MigrateError(
            f"cannot undo a run that stopped half-way in {base}: {error}; "
            "make the folder writable and run again"
        ) from None
    return ["undid the changes of a run that stopped half-way", *notes] if stopped else notes


def _load(base: Path, file: Path, elsewhere: Sequence[Path]) -> Journal:
    def place(name: str) -> Path:
        path = Path(os.path.realpath((base / name).parent), Path(name).name)
        beside = any(path.parent == other or other.is_relative_to(path) for other in elsewhere)
        if path.name == ".." or not (path.is_relative_to(base) or beside):
            raise ValueError(f"{name} lies outside the folder")
        return path

    if not file.exists():
        return Journal(base, (), ())
    try:
        record = json.loads(file.read_bytes())
        entries = [
            Entry(number, place(name), before, after)
            for number, (name, before, after) in enumerate(record["files"])
        ]
        return Journal(base, entries, list(map(place, record["folders"])))
    except (ValueError, TypeError, KeyError) as error:
        raise MigrateError(
            f"{file}, left by a run that stopped half-way, cannot be used ({error}). Each "
            f"{PREFIX}-*.old file holds the old text of a file beside it: put those back by hand, "
            f"then delete the {PREFIX}* files"
        ) from None
