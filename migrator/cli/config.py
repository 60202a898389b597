"""Reads `[tool.migrate]` from the project's pyproject.toml."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from migrator.core import textform
from migrator.core.errors import MigrateError

KEYS: dict[str, type] = {
    "project": str,
    "out": str,
    "backend": list,
    "target": str,
    "bindings": str,
    "fast-calls": bool,
    "shader-dir": str,
    "build-dir": str,
    "partial": bool,
    "split": bool,
    "select": list,
    "ignore": list,
    "format": str,
    "jobs": int,
    "flags": list,
    "include": list,
    "exclude": list,
}
_KINDS = {
    str: "a string in quotes",
    list: "a list of strings",
    bool: "true or false",
    int: "a number",
}


def read_config(folder: Path) -> dict[str, Any]:
    file = folder / "pyproject.toml"
    if not file.is_file():
        return {}
    raw = textform.clean(textform.load(file, str(file)), str(file)).encode("latin-1")
    if b"migrate" not in raw:
        return {}
    import tomllib

    try:
        tools = tomllib.loads(raw.decode("utf-8", "replace")).get("tool", {})
    except tomllib.TOMLDecodeError as error:
        raise MigrateError(f"{file} is not valid TOML: {error}") from None
    table = tools.get("migrate", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise MigrateError(f"{file}: tool.migrate must be a table")
    return dict(_checked(file, key, value) for key, value in table.items())


def _checked(file: Path, spelled: str, value: object) -> tuple[str, object]:
    key = spelled.replace("_", "-")
    if key not in KEYS:
        from difflib import get_close_matches

        near = get_close_matches(key, KEYS, 1)
        hint = f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(KEYS)}"
        raise MigrateError(f"{file}: [tool.migrate] has no key {spelled!r}; {hint}")
    if KEYS[key] is list and isinstance(value, str):
        value = [value]
    is_strings = not isinstance(value, list) or all(isinstance(item, str) for item in value)
    if type(value) is not KEYS[key] or not is_strings:
        raise MigrateError(f"{file}: {spelled!r} in [tool.migrate] must be {_KINDS[KEYS[key]]}")
    return key, value
