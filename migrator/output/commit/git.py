"""Runs git in the project's folder."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from migrator.core.errors import MigrateError

# Marks the commits of `--commit`, so that `verify` can find the commit before them.
TRAILER = "Ported-with: migrate"


def git(root: Path, *arguments: str, stdin: str = "", index: Path | None = None) -> str:
    """`index` stands in for the repository's own, which then stays."""
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(
            ["git", "-C", str(root), *arguments],
            input=os.fsencode(stdin),
            capture_output=True,
            env=environment,
        )
    except FileNotFoundError:
        raise MigrateError("git is not installed, or not on PATH") from None
    if done.returncode:
        said = (done.stderr + done.stdout).decode(errors="replace").strip()
        raise MigrateError(f"git {arguments[0]} failed: {said or f'exit {done.returncode}'}")
    return os.fsdecode(done.stdout)


def succeeds(root: Path, *arguments: str) -> bool:
    try:
        git(root, *arguments)
    except MigrateError:
        return False
    return True


def listed(root: Path, command: str, *arguments: str) -> list[str]:
    """The entries that a listing command prints, whatever characters their names hold."""
    return git(root, command, "-z", *arguments).split("\0")[:-1]


def in_repository(root: Path) -> bool:
    """A folder that its repository ignores, such as a build folder, is not in it."""
    return succeeds(root, "rev-parse", "--show-toplevel") and not succeeds(
        root, "check-ignore", "--quiet", str(root.resolve())
    )
