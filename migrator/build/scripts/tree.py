"""The project's files as a build script sees them, and the compiler flags that it hands out."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable

from migrator.core.errors import MigrateError
from migrator.core.workspace import Workspace, readable

_GLOB_PART = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]\[/\\]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
# The project's real folder may hold `[` or `*`, which a script's globs would take as wildcards.
ROOT = "/<project>"


class ProjectFiles:
    """Scripts work with absolute paths below `ROOT`. Globs see only the known sources."""

    def __init__(
        self, workspace: Workspace, sources: Collection[str], gone: frozenset[str] = frozenset()
    ) -> None:
        self.workspace = workspace
        self.sources = frozenset(sources) | gone
        self.gone = gone  # deleted sources, which a script may name and no glob finds
        self.folders = {""}
        for source in sources:
            while (source := posixpath.dirname(source)) not in self.folders:
                self.folders.add(source)
        self.scripts: dict[str, None] = {}
        self._entries = sorted(f"{ROOT}/{x}" for x in (self.sources - gone) | self.folders if x)

    def script(self, path: str) -> str | None:
        """A build file's text, or None where it is missing or unreadable."""
        try:
            text = readable(self.workspace.read(path)) if self.workspace.exists(path) else None
        except (MigrateError, OSError, ValueError):
            return None
        if text is not None:
            self.scripts[path] = None
        return text

    def inside(self, path: str, folder: str) -> str | None:
        """The project's name for a path that a script in `folder` gives, if it is the project's."""
        whole = absolute(path, folder)
        return whole[len(ROOT) + 1 :] if (whole + "/").startswith(ROOT + "/") else None

    def exists(self, path: str) -> bool:
        return self.workspace.exists(path) or (self.workspace.root / path).is_dir()

    def glob(self, pattern: str, folder: str) -> list[str]:
        parts = _GLOB_PART.findall(absolute(pattern, folder))
        matches = re.compile("".join(map(_as_regex, parts))).fullmatch
        return [entry for entry in self._entries if matches(entry)]

    def sources_among(self, paths: Iterable[str], folder: str) -> frozenset[str]:
        return self.sources & {self.inside(path, folder) for path in paths}

    def include_dirs(self, paths: Iterable[str], folder: str) -> tuple[str, ...]:
        found = []
        for path in filter(None, paths):
            inside = self.inside(path, folder)
            if inside is not None:
                found.append(inside or ".")
            elif path.startswith("/") and not path.startswith(ROOT):
                found.append(path)
            else:
                beside = posixpath.relpath(posixpath.join(ROOT, folder, path), ROOT)
                found.append(posixpath.normpath(self.workspace.root / beside))
        return unique(found)


def absolute(path: str, folder: str) -> str:
    return posixpath.normpath(posixpath.join(ROOT, folder, path.replace("\\", "/")))


def unique(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))


def flag_values(flags: Iterable[str], *options: str) -> list[str]:
    """What follows one of the options, joined to it (`-DX`) or as the next word (`-D X`)."""
    values = []
    words = iter(flags)
    for word in words:
        option = next((option for option in options if word.startswith(option)), None)
        if option:
            values.append(word[len(option) :].strip() or next(words, ""))
    return [value for value in values if value]


def _as_regex(part: str) -> str:
    if len(part) > 2 and part.startswith("["):
        return "[^" + part[2:] if part[1] == "!" else part
    return _WILDCARDS.get(part) or re.escape(part)
