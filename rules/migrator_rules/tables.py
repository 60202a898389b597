"""Reads the pack's TOML tables."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def table(name: str) -> dict[str, Any]:
    """`name` is relative to the pack, such as "tensor/renames.toml"."""
    return tomllib.loads((Path(__file__).parent / name).read_text("utf-8"))
