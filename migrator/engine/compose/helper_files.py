"""The helpers that the packs hold as files under `support/`, and which of them a fix asks for."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from migrator.build.support.format import BACKENDS
from migrator.build.support.order import family
from migrator.core.finding import Finding, Helper
from migrator.core.span import Span
from migrator.core.workspace import as_bytes
from migrator.engine.registry import pack_files

_OUTSIDE = "// outside\n"
_OVERLOAD = re.compile(r"^// overload: (\w+)\n", re.MULTILINE)


@dataclass(frozen=True)
class HelperFile:
    """A whole file, or one of the overloads that it marks."""

    helper: Helper
    backend: str
    guards: tuple[str, ...]  # the conditions that `guards.toml` puts it under


@cache
def helper_files() -> dict[str, HelperFile]:
    """By name. An overload is named "file.overload"."""
    tables = [tomllib.loads(x.read_text("utf-8")) for x in pack_files("support/**/guards.toml")]
    helpers = {}
    for file in pack_files("support/**/*.h"):
        stem, text = file.stem, as_bytes(file.read_text("utf-8"))
        guards = tuple(x for table in tables for key, x in table.items() if fnmatchcase(stem, key))
        backend = file.parent.name if file.parent.name in BACKENDS else ""
        whole, *marked = _OVERLOAD.split(text.removeprefix(_OUTSIDE))
        codes = {f"{stem}.{x}": code for x, code in zip(marked[::2], marked[1::2], strict=True)}
        for name, code in (codes or {stem: whole}).items():
            helper = Helper(name, code, text.startswith(_OUTSIDE))
            helpers[name] = HelperFile(helper, backend, guards)
    return helpers


@cache
def named(name: str) -> tuple[Helper, ...]:
    """The helper of that name. The name of a file with marked overloads stands for them all."""
    return tuple(x.helper for key, x in helper_files().items() if name in (key, family(key)))


def with_chosen_overloads(
    names: Iterable[str], findings: Collection[Finding], namespace: str
) -> set[str]:
    """The names that one file needs in whole.

    A name is left out if a finding chose its overload at each place where a fix writes it.
    """
    chosen = [
        (family(helper), finding.span)
        for finding in findings
        for helper in finding.helpers
        if isinstance(helper, str) and helper != family(helper)
    ]
    whole = set(names)
    for name in whole & {name for name, _ in chosen}:
        spelled = re.compile(rf"\b{namespace}::{name}\b")
        places = [span for other, span in chosen if other == name]
        edits = (x for finding in findings for x in finding.edits if spelled.search(x.text))
        if all(any(_meet(edit.span, place) for place in places) for edit in edits):
            whole.remove(name)
    return whole


def _meet(one: Span, other: Span) -> bool:
    return one.covers(other) or other.covers(one)
