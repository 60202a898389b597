"""Lists the files that belong to the project."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

LANGUAGES = {".cpp": "c++", ".cc": "c++", ".cxx": "c++", ".cu": "cuda", ".mm": "objective-c++"}
HEADERS = (".h", ".hpp", ".hh", ".hxx", ".cuh", ".inl", ".inc", ".tpp", ".ipp")
_VENDORED = re.compile(
    r"(^|/)(third[_-]?party|3rd[_-]?party|vendor(ed)?|extern(al)?|node_modules|site-packages)/",
    re.IGNORECASE,
)
_NO_HEADERS_OF_OURS = re.compile(r"(^|/)(\.[^/]+|node_modules|site-packages)/|^(build/lib|dist/)")
_COPY_MARK = ".migrate-copy"  # in a folder that --out wrote
_GENERATED = re.compile(r"(^|/)(\.[^/]+|__pycache__|[^/]+\.egg-info)/|^(build|dist)/")


def language_of(path: str) -> str:
    """The language of a source; "" for a header or any other file."""
    return LANGUAGES.get(os.path.splitext(path)[1], "")


def is_code(path: str) -> bool:
    return path.endswith((*LANGUAGES, *HEADERS))


def matches(path: str, globs: Iterable[str]) -> bool:
    """A glob names a file, or a folder with all that is in it."""
    patterns = (glob.removeprefix("./").rstrip("/") for glob in globs)
    return any(
        fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*") for pattern in patterns
    )


def list_files(root: Path, include: tuple[str, ...], exclude: tuple[str, ...]) -> list[str]:
    """Leaves out what git ignores, vendored code, and links, which may lead out of the project."""
    listed = _from_git(root)
    files = set(_walk(root, prune=True) if listed is None else listed)
    files = {path for path in files if not _VENDORED.search(path) and not _GENERATED.search(path)}
    copies = tuple(
        path.removesuffix(_COPY_MARK) for path in files if path.endswith(f"/{_COPY_MARK}")
    )
    files = {path for path in files if not path.startswith(copies)}
    if include:
        files.update(path for path in _walk(root, prune=False) if matches(path, include))
    kept = (path for path in files if not (exclude and matches(path, exclude)))
    return sorted(path for path in kept if not is_code(path) or _is_plain(f"{root}/{path}"))


def all_headers(root: Path) -> Iterator[str]:
    """Every header below the root: vendored, ignored by git, or in a submodule."""
    for folder, folders, names in os.walk(root):
        prefix = "" if folder == str(root) else Path(folder).relative_to(root).as_posix() + "/"
        if _NO_HEADERS_OF_OURS.search(prefix) or {"pyvenv.cfg", _COPY_MARK}.intersection(names):
            folders.clear()
        else:
            folders.sort()
            yield from (prefix + name for name in sorted(names) if name.endswith(HEADERS))


def linked_files(root: Path) -> dict[str, str]:
    """Each source or header that is a symbolic link, with its target relative to the root."""
    listed = _from_git(root)
    paths = filter(is_code, _walk(root, prune=True) if listed is None else listed)
    links = (x for x in paths if os.path.islink(root / x) and not _VENDORED.search(x))
    real_root = os.path.realpath(root)
    return {x: os.path.relpath(os.path.realpath(root / x), real_root) for x in sorted(links)}


def _is_plain(file: str) -> bool:
    return os.path.isfile(file) and not os.path.islink(file)


def _from_git(root: Path) -> list[str] | None:
    if not any(os.path.exists(folder / ".git") for folder in (root, *root.parents)):
        return None
    listing = _output_of("git", "-C", str(root), "ls-files", "-zco", "--exclude-standard")
    # Nothing is listed when the whole project is ignored, as a copy under build/ is.
    return os.fsdecode(listing).split("\0")[:-1] or None


def _output_of(*command: str) -> bytes:
    """Empty if the program is missing. Importing `subprocess` would take longer than git does."""
    reader, writer = os.pipe()
    silence = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
    with open(reader, "rb") as stream:
        try:
            actions = [(os.POSIX_SPAWN_DUP2, writer, 1), silence]
            child = os.posix_spawnp(command[0], command, os.environ, file_actions=actions)
        except OSError:
            return b""
        finally:
            os.close(writer)
        output = stream.read()
    os.waitpid(child, 0)
    return output


def _walk(root: Path, *, prune: bool) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        prefix = ""
        if folder != str(root):
            prefix = Path(folder).relative_to(root).as_posix() + "/"
            if prune and (_GENERATED.search(prefix) or {"pyvenv.cfg", ".git"} & {*names, *folders}):
                folders.clear()
                continue
        yield from (prefix + name for name in names)
