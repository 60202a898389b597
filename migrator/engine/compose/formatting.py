"""Formats the changed lines with the project's own `.clang-format`, or else tidies them."""

from __future__ import annotations

import importlib.util
import subprocess
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from migrator.build.support.format import format_of
from migrator.core.workspace import Workspace
from migrator.engine.compose.layout import tidied
from migrator.model.files import is_code

_GENERATED_STYLE = (
    "{BasedOnStyle: Google, AlignAfterOpenBracket: AlwaysBreak, SortIncludes: false, "
    "DerivePointerAlignment: false, SpacesBeforeTrailingComments: 1}"
)


@cache
def clang_format() -> Path | None:
    """The binary itself: the package's own launcher would start Python for each file."""
    spec = importlib.util.find_spec("clang_format")
    found = (
        sorted(Path(spec.origin).parent.glob("data/bin/clang-format*"))
        if spec and spec.origin
        else []
    )
    return next((file for file in found if file.stem == "clang-format"), None)


def format_changes(workspace: Workspace) -> None:
    before = Workspace(workspace.root)
    for path in workspace.edited:
        if is_code(path) and workspace.exists(path):
            old, new = workspace.original(path) if before.exists(path) else "", workspace.read(path)
            if _has_style(workspace.root, path):
                workspace.write(path, _format(workspace.root / path, old, new))
            elif old and not format_of(new):
                workspace.write(path, tidied(old, new))


def _has_style(root: Path, path: str) -> bool:
    """A style above the repository is the user's, not the project's."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    folders = (folder for folder in (root / path).parents if folder.is_relative_to(top))
    return any((f / name).is_file() for f in folders for name in (".clang-format", "_clang-format"))


def _format(file: Path, old: str, new: str) -> str:
    matcher = SequenceMatcher(None, old.split("\n"), new.split("\n"))
    opcodes = matcher.get_opcodes()
    lines = [f"--lines={i + 1}:{j}" for tag, _, _, i, j in opcodes if tag != "equal" and i < j]
    return _run(new, "--style=file", f"--assume-filename={file}", *lines) if lines else new


def format_generated(text: str) -> str:
    return _run(text, f"--style={_GENERATED_STYLE}", "--assume-filename=generated.cpp")


def _run(text: str, *flags: str) -> str:
    if not (binary := clang_format()):
        return text
    done = subprocess.run([binary, *flags], input=text.encode("latin-1"), capture_output=True)
    # A style without a section for this language is an error to clang-format, and none to us.
    if done.returncode or not done.stdout:
        return text
    return done.stdout.decode("latin-1").replace("\r\n", "\n")
