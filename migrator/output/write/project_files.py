"""Which files belong in a copy of a project: not its history, and not what a build leaves."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection, Iterator
from pathlib import Path

from migrator.output.write.files import Link
from migrator.output.write.journal import PREFIX

MARKER = ".migrate-copy"
_NEVER = re.compile(rf"\.git|\.hg|\.svn|{re.escape(MARKER)}|{re.escape(PREFIX)}.*")
# A stale binary in the copy would be imported in place of the ported code.
_PRODUCT = re.compile(
    r"(.*/)?(__pycache__|\.(nox|tox|eggs|hypothesis|\w+_cache)|[^/]*\.(egg-info|o|pyd)"
    r"|(?!lib)[^/]*\.so)|build|dist"
)


class ProjectFiles:
    def __init__(self, root: Path, out: Path, changed: Collection[str]) -> None:
        self._root, self._out = root, out
        self._needed = {str(x) for path in changed for x in (Path(path), *Path(path).parents)}
        tracked = self._git("--cached")
        self._tracked = {str(x) for path in tracked for x in (Path(path), *Path(path).parents)}
        ignored = self._git("--others", "--ignored", "--exclude-standard", "--directory")
        # A project with nothing tracked may lie in an ignored folder of another's repository.
        self._ignored = {path.rstrip("/") for path in ignored} if tracked else set()

    def below(self, folder: str = "") -> Iterator[tuple[str, Path | Link]]:
        for entry in sorted((self._root / folder).iterdir()):
            name = f"{folder}/{entry.name}" if folder else entry.name
            if self._left_out(name, entry):
                continue
            real = Path(os.path.realpath(entry))
            if entry.is_symlink() and real.is_relative_to(self._root):
                yield name, Link(os.path.relpath(real, self._root / folder))
            elif entry.is_file():
                yield name, real
            elif entry.is_symlink() and name not in self._needed:
                yield name, Link(os.path.relpath(real, self._out / folder))
            elif entry.is_dir():
                yield from self.below(name)

    def _left_out(self, name: str, entry: Path) -> bool:
        if _NEVER.fullmatch(entry.name) or entry == self._out:
            return True
        if name in self._needed:
            return False
        if os.path.exists(entry / MARKER) or os.path.exists(entry / "pyvenv.cfg"):
            return True
        return name not in self._tracked and bool(name in self._ignored or _PRODUCT.fullmatch(name))

    def _git(self, *options: str) -> list[str]:
        command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", *options]
        try:
            listed = subprocess.run(command, cwd=self._root, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            return []
        return [os.fsdecode(path) for path in listed.stdout.split(b"\0") if path]
