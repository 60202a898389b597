"""The flags that decide how each file parses, from a `compile_commands.json`."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from migrator.build.scripts.tree import ProjectFiles
from migrator.core.errors import MigrateError

NAME = "compile_commands.json"
# Each spelling of an option that matters, by clang's. One that begins like another comes first.
_OPTIONS = {
    "-include-pch": "",
    "--include-path": "-I",
    "--system-include": "-isystem",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    **dict.fromkeys(("--pre-include", "--include", "-include"), "-include"),
    **{option: option for option in ("-isystem", "-iquote", "-idirafter", "-I", "-D", "-U")},
}
_PASSED_ON = ("-Xclang", "-Xcompiler", "-Xpreprocessor")  # these only mark the next word
_MAX_NESTING = 8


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
    """Include paths, forced includes and macros, each as one word. Others may not suit clang."""
    flags = []
    rest = (word for word in _with_response_files(words, folder) if word not in _PASSED_ON)
    for word in rest:
        spelled = next((x for x in _OPTIONS if word.startswith(x)), None)
        if spelled is None:
            continue
        option, value = _OPTIONS[spelled], word[len(spelled) :].removeprefix("=") or next(rest, "")
        path = os.path.normpath(os.path.join(folder, value))
        # The compiler looks for a forced include on the include path too.
        if option not in ("-D", "-U") and (option != "-include" or os.path.isfile(path)):
            value = path
        flags += [option + value] if option else []
    return tuple(flags)


def _with_response_files(words: list[str], folder: str, depth: int = 0) -> Iterator[str]:
    """The words, with those of each `@file`, or of nvcc's `--options-file`, in its place."""
    rest = iter(words)
    for word in rest:
        option, _, joined = word.partition("=")
        if option in ("--options-file", "-optf"):
            names = (joined or next(rest, "")).split(",")
        elif word.startswith("@"):
            names = [word[1:]]
        else:
            yield word
            continue
        for file in (Path(folder, name) for name in names):
            # Ninja deletes its response files after a build, so one may be missing.
            if file.is_file() and depth < _MAX_NESTING:
                inner = shlex.split(os.fsdecode(file.read_bytes()))
                yield from _with_response_files(inner, folder, depth + 1)
