"""Edits a TOML file in place, with its comments and layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace, as_bytes, readable


@contextmanager
def editing_toml(workspace: Workspace, path: str) -> Iterator[Any]:
    import tomlkit  # It is slow to import, and most runs edit no TOML.

    try:
        document = tomlkit.parse(readable(workspace.read(path)))
    except tomlkit.exceptions.TOMLKitError as error:
        raise CannotPort(f"{path} does not parse as TOML: {error}") from None
    yield document
    workspace.write(path, as_bytes(tomlkit.dumps(document)))


def toml_string(text: str) -> Any:
    """A string that needs no backslashes, even if it holds a quoted environment marker."""
    import tomlkit

    return tomlkit.string(text, literal='"' in text and "'" not in text)


def set_toml(document: Any, keys: Sequence[str], value: object) -> None:
    """Set a nested key. Tables that are missing are added."""
    for key in keys[:-1]:
        document = document.setdefault(key, {})
    document[keys[-1]] = value
