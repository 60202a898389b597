"""The two source trees to compare, and clean copies of them."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.output.commit.git import TRAILER, git, in_repository, listed, succeeds

WORK_MARKER = ".migrate-verify"
LIBRARY_SUFFIXES = (".so", ".dylib", ".pyd")
_LEFTOVERS = (".git", "__pycache__", "*.egg-info", ".*_cache", ".hypothesis", ".[nt]ox", "*.o")
_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Revision:
    """The folder as it is, or as it was at `commit`."""

    label: str
    folder: Path
    commit: str | None = None

    def copy_to(self, destination: Path) -> None:
        destination.mkdir(parents=True)
        if self.commit:
            _check_out(self.folder, self.commit, destination)
        else:
            _copy(self.folder, _sources(self.folder), destination)


Tree = Revision  # its name in the first release


def choose(root: Path, base: str | None, out: Path | None) -> tuple[Revision, Revision]:
    """Before and after. With no `base`: the project and its `out` copy, else git's history."""
    after = Revision("the working tree", root)
    if base is None and out is not None:
        if not out.is_dir():
            raise MigrateError(f"there is no ported copy in {out}; port first, or pass --base")
        return Revision(_shown(root), root), Revision(_shown(out), out)
    if base is not None and Path(base).is_dir():
        return Revision(base, Path(base).resolve()), Revision(_shown(root), root)
    if not in_repository(root) or not succeeds(root, "rev-parse", "--verify", "HEAD"):
        wrong = f"{base} is not a folder, and " if base else ""
        raise MigrateError(
            f"{wrong}{root} has no git history; pass --base with the project's folder from "
            "before the port"
        )
    base = base or _before_port_commits(root)
    try:
        found = git(root, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    except MigrateError:
        raise MigrateError(f"--base {base} is neither a folder nor a commit in git") from None
    return Revision(base, root, found.strip()), after


def _shown(folder: Path) -> str:
    here = Path.cwd()
    inside = folder != here and folder.is_relative_to(here)
    return str(folder.relative_to(here)) if inside else folder.name


def _before_port_commits(root: Path) -> str:
    """The newest commit that `--commit` did not make."""
    search = ("--invert-grep", f"--grep=^{TRAILER}$", "--first-parent", "--abbrev-commit", "-1")
    return git(root, "rev-list", *search, "HEAD").strip() or "HEAD"


def digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            whole.update(os.fsencode(path.relative_to(folder)) + b"\0")
            whole.update(hashlib.sha256(path.read_bytes()).digest())
    return whole.hexdigest()


def _sources(root: Path) -> Iterator[Path]:
    """What a fresh clone would hold once new files were added: no product of an earlier build."""
    if not in_repository(root):
        yield from _walk(root, root)
        return
    for name in listed(root, "ls-files"):
        submodule = (root / name).is_dir() and not (root / name).is_symlink()
        yield from _walk(root, root / name) if submodule else [root / name]
    untracked = listed(root, "ls-files", "--others", "--exclude-standard")
    for path in (root / name for name in untracked):
        steps = [path, *path.parents][: len(path.relative_to(root).parts)]
        if not any(_is_leftover(root, step) for step in steps):
            yield from _walk(root, path)


def _walk(root: Path, path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
        return
    for entry in path.iterdir():
        if not _is_leftover(root, entry):
            yield from _walk(root, entry)


def _is_leftover(root: Path, path: Path) -> bool:
    if any(fnmatch(path.name, pattern) for pattern in _LEFTOVERS):
        return True
    if path.is_dir():
        marks = ("pyvenv.cfg", "CMakeCache.txt", WORK_MARKER)
        return path in (root / "build", root / "dist") or any((path / m).exists() for m in marks)
    # A prebuilt library that the project links against is named lib*; an extension is not.
    return path.suffix in LIBRARY_SUFFIXES and not path.name.startswith("lib")


def _copy(root: Path, files: Iterable[Path], destination: Path) -> None:
    for path in files:
        target = destination / path.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            target.symlink_to(_link_target(root, path))
        elif path.is_file():
            shutil.copy(path, target)
            target.chmod(target.stat().st_mode | 0o200)


def _link_target(root: Path, link: Path) -> Path:
    """A link into the project points into the copy; any other keeps its target."""
    real = Path(os.path.realpath(link))
    if real.is_relative_to(root.resolve()):
        return Path(os.path.relpath(real, link.parent.resolve()))
    return real


def _check_out(root: Path, commit: str, destination: Path) -> None:
    """Unlike `git archive`, this leaves no file out. Submodules are taken as they are on disk."""
    top = Path(git(root, "rev-parse", "--show-toplevel").rstrip("\n"))
    tree = f"{commit}:{git(root, 'rev-parse', '--show-prefix').rstrip(os.linesep)}"
    if not succeeds(top, "cat-file", "-e", tree):
        raise MigrateError(f"{root} does not exist at {commit[:12]}; pass another --base")
    index = destination.with_suffix(".index")
    git(top, "read-tree", tree, index=index)
    git(top, "checkout-index", "--all", f"--prefix={destination}/", index=index)
    index.unlink()
    for entry in listed(top, "ls-tree", "-r", tree):
        if entry.startswith(_SUBMODULE_MODE):
            _copy(root, _walk(root, root / entry.split("\t", 1)[1]), destination)
