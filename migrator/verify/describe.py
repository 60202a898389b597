"""Describes a finished port, for `verify --report`.

The diff and the ops come from the two trees. The reasons come from planning the same port again,
and are left out if the tool would not have written what is there.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange, Floor, OpStatus, Outcome, State
from migrator.core.release import Release
from migrator.core.request import BACKENDS, Request
from migrator.engine.pipeline import plan
from migrator.model.project import Project
from migrator.verify import scratch
from migrator.verify.trees import Revision

_PIN = re.compile(rb"TORCH_TARGET_VERSION\W+(0x[0-9a-fA-F]{15,16})")


def describe(
    request: Request, before: Revision, after: Revision, work: Path, say: Callable[[str], None]
) -> Outcome:
    say("working out the reason for each edit")
    sources = scratch.fresh(work / "sources")
    before.copy_to(sources / "before")
    after.copy_to(sources / "after")
    old, new = (Project(request._replace(root=sources / name)) for name in ("before", "after"))
    changes = tuple(_changes(sources / "before", sources / "after"))
    moved = tuple(_moved_ops(old, new))
    planned = left = Outcome(after.folder, (), (), (), ())
    try:
        if moved:
            planned = plan(_same_port(old.request, moved, whole=not new.legacy_sources))
        if new.legacy_sources:
            left = plan(new.request)
    except MigrateError as error:
        say(f"the report gives no reasons: {error}")
    scratch.remove(sources)
    by_tool = bool(set(map(_essence, planned.changes)) & set(map(_essence, changes)))
    return Outcome(
        after.folder,
        changes,
        tuple(message for message in planned.messages if by_tool and not message.blocks)
        + left.blockers,
        moved + tuple(status for status in left.ops if status.state is State.BLOCKED),
        _floors(changes, moved, planned.floors if by_tool else ()),
    )


def _changes(before: Path, after: Path) -> Iterator[FileChange]:
    """Text files only. A new one counts if a port could have made it: not a report, say."""
    files = (path.relative_to(root) for root in (before, after) for path in root.rglob("*"))
    for name in sorted(set(files)):
        old, new = (p.read_bytes() if p.is_file() else None for p in (before / name, after / name))
        foreign = old is None and (name.suffix in (".md", ".html") or name.name.startswith("."))
        if old != new and not foreign and b"\0" not in (old or b"") + (new or b""):
            yield FileChange(name.as_posix(), old, new)


def _moved_ops(old: Project, new: Project) -> Iterator[OpStatus]:
    for op in old.ops:
        for backend in op.backends:
            files = sorted(op.files([backend]))
            if any(map(old.is_legacy, files)) and not set(files) & set(new.legacy_sources):
                yield OpStatus(op.name, backend, State.AUTOMATIC, tuple(files))


def _same_port(request: Request, moved: tuple[OpStatus, ...], *, whole: bool) -> Request:
    if whole:
        return request._replace(ops=(), backends=BACKENDS)
    backends = tuple(name for name in BACKENDS if any(status.backend == name for status in moved))
    return request._replace(
        ops=tuple({status.op for status in moved}), backends=backends or BACKENDS
    )


def _floors(
    changes: tuple[FileChange, ...], moved: tuple[OpStatus, ...], planned: tuple[Floor, ...]
) -> tuple[Floor, ...]:
    """The pins in the files decide: the port may have been made with another --target."""
    texts = (change.after or b"" for change in changes)
    pins = {Release.from_pin(int(pin, 16)) for text in texts for pin in _PIN.findall(text)}
    if not pins or (planned and pins >= {floor.release for floor in planned}):
        return planned
    return tuple(
        Floor(backend, max(pins) if backend == "mps" else min(pins), "the pin in the ported files")
        for backend in sorted({status.backend for status in moved})
    )


def _essence(change: FileChange) -> tuple[str, tuple[bytes, ...]]:
    """Pins and includes depend on the order in which the ops were ported."""
    lines = (line.strip() for line in (change.after or b"").splitlines())
    return change.path, tuple(line for line in lines if line and not line.startswith((b"#", b"//")))
