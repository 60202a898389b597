"""The flags that decide how each file parses, from a `compile_commands.json`."""

from __future__ import annotations

import json
import os
import shlex
from pathlib import Path

from migrator.build.scripts.tree import ProjectFiles
from migrator.core.errors import MigrateError

NAME = "compile_commands.json"
_PATH_OPTIONS = ("-isystem", "-iquote", "-idirafter", "-I")


def read_compile_commands(tree: ProjectFiles, build_dir: Path | None) -> dict[str, tuple[str, ...]]:
    """A file that the user names must be readable; one that merely lies there may be stale."""
    if build_dir is None:
        try:
            return _read(tree, tree.workspace.root / NAME)
        except MigrateError:
            return {}
    return _read(tree, build_dir if build_dir.is_file() else build_dir / NAME)


def _read(tree: ProjectFiles, file: Path) -> dict[str, tuple[str, ...]]:
    root = os.path.realpath(tree.workspace.root)
    found: dict[str, tuple[str, ...]] = {}
    try:
        for entry in json.loads(file.read_bytes()):
            folder = os.path.join(file.parent.absolute(), entry["directory"])
            source = os.path.relpath(os.path.realpath(os.path.join(folder, entry["file"])), root)
            if source in tree.sources:
                words = entry.get("arguments") or shlex.split(entry["command"])
                found.setdefault(source, _parse_flags(words, folder))
    except OSError as error:
        raise MigrateError(
            f"cannot read {file}: {error.strerror}; give -p the folder that holds {NAME}"
        ) from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise MigrateError(
            f"{file} is not a compilation database ({error}); generate it again, or leave out -p"
        ) from None
    return found


def _parse_flags(words: list[str], folder: str) -> tuple[str, ...]:
    """Include paths and macros, each as one word. Other flags may not suit clang."""
    flags = []
    rest = iter(words)
    for word in rest:
        option = next((x for x in (*_PATH_OPTIONS, "-D", "-U") if word.startswith(x)), None)
        if option:
            value = word[len(option) :].removeprefix("=") or next(rest, "")
            if option in _PATH_OPTIONS:
                value = os.path.normpath(os.path.join(folder, value))
            flags.append(option + value)
    return tuple(flags)
