"""Writes a ported copy of the project, and leaves the project alone.

A marker in the copy lists the files that were written. By it a later run knows the folder as a
copy, and tells its own files from what has been built or edited there since.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange
from migrator.output.write.files import Content, digest, spare_name
from migrator.output.write.in_place import real_place
from migrator.output.write.journal import settle_pending
from migrator.output.write.lock import locked
from migrator.output.write.project_files import MARKER, ProjectFiles
from migrator.output.write.transaction import Step, transact

_ABOUT = "A ported copy, written by `migrate --out`. The next run replaces these files."
Wanted = dict[str, tuple[Content, Path | None]]  # by path in the copy: content, and its model


def write_copy(root: Path, out: Path, changes: Sequence[FileChange]) -> list[str]:
    """Paths that start with `../` are relative to `out`. Returns the lines to show, if any."""
    root, out = root.resolve(), out.resolve()
    if root.is_relative_to(out):
        raise MigrateError(f"--out {out} holds the project itself; name a new folder")
    elsewhere = [(out / x.path).parent.resolve() for x in changes if x.path.startswith("../")]
    try:
        wanted = _wanted(root, out, changes)
        out.mkdir(parents=True, exist_ok=True)
        with locked(out):
            notes = settle_pending(out, elsewhere)
            earlier = _earlier_files(out)
            steps = list(_steps(out, elsewhere, wanted, earlier, notes))
            if steps:
                transact(out, steps)
    except OSError as error:
        raise MigrateError(
            f"cannot write the copy: {error.filename or out}: {error.strerror}; "
            "put that right, or give --out another folder"
        ) from None
    return notes


def _wanted(root: Path, out: Path, changes: Sequence[FileChange]) -> Wanted:
    names = [_name_in_copy(root, change) for change in changes]
    wanted: Wanted = {
        name: (content, content if isinstance(content, Path) else None)
        for name, content in ProjectFiles(root, out, names).below()
    }
    for name, change in zip(names, changes, strict=True):
        _, model = wanted.pop(name, (None, None))
        if model and digest(model) != digest(change.before) and change.before is not None:
            raise MigrateError(f"{change.path} changed while migrate was running; run it again")
        if change.after is not None:
            wanted[name] = change.after, model
    listed = {name: digest(content) for name, (content, _) in sorted(wanted.items())}
    wanted[MARKER] = json.dumps({"about": _ABOUT, "files": listed}, indent=1).encode() + b"\n", None
    return wanted


def _name_in_copy(root: Path, change: FileChange) -> str:
    real = real_place(root, change)
    inside = real.is_relative_to(root) and not change.path.startswith("../")
    return real.relative_to(root).as_posix() if inside else change.path


def _earlier_files(out: Path) -> dict[str, str | None]:
    if not any(out.iterdir()):
        return {}
    try:
        return {**json.loads((out / MARKER).read_bytes())["files"], MARKER: digest(out / MARKER)}
    except (OSError, ValueError, TypeError, KeyError):
        raise MigrateError(
            f"--out {out} is neither empty nor a copy that migrate wrote, so it is left alone; "
            "name a new folder"
        ) from None


def _steps(
    out: Path,
    elsewhere: list[Path],
    wanted: Wanted,
    earlier: dict[str, str | None],
    notes: list[str],
) -> Iterator[Step]:
    for name in sorted(wanted.keys() | earlier.keys()):
        content, model = wanted.get(name, (None, None))
        target = Path(os.path.realpath((out / name).parent), Path(name).name)
        if not (target.is_relative_to(out) or target.parent in elsewhere):
            if content is None:
                continue
            raise MigrateError(f"a link in {out} leads {name} outside it; delete that copy first")
        now = digest(target)
        if now == digest(content) and (not model or model.stat().st_mode == target.stat().st_mode):
            continue
        if now not in (None, earlier.get(name), digest(content)):
            if content is None:
                continue
            spare = spare_name(target)
            notes.append(f"{target} was not as migrate left it; that text is kept in {spare.name}")
            yield Step(name, spare, None, target.read_bytes())
        yield Step(name, target, now, content, model)
