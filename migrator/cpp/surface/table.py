"""Loads the per-release tables that `python -m migrator.cpp.surface.generate` writes."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypedDict

from migrator.core.errors import MigrateError
from migrator.core.release import Release

TABLES = Path(__file__).parent / "tables"
SHIFTING_OPS = Path(__file__).with_name("shifting_ops.json")


class Table(TypedDict):
    headers: dict[str, str]  # header -> the names that it declares, with spaces between
    functions: dict[str, list[str]]  # wrapper of ops.h -> one encoded signature per overload


class Parameter(NamedTuple):
    type: str  # as the header spells it
    name: str
    default: str  # empty when there is none


class Signature(NamedTuple):
    returns: str
    parameters: tuple[Parameter, ...]

    def encode(self) -> str:
        return "; ".join([self.returns, *("|".join(parameter) for parameter in self.parameters)])

    @classmethod
    def decode(cls, text: str) -> Signature:
        returns, *parameters = text.split("; ")
        return cls(returns, tuple(Parameter(*parameter.split("|")) for parameter in parameters))


class Surface:
    """The names that code pinned to `release` may use.

    A name is a macro, a C shim, or a fully qualified type, function, member or enumerator.
    Shims behind `USE_CUDA` and `USE_MPS` count as offered.
    """

    def __init__(self, release: Release, table: Table) -> None:
        self.release = release
        self._table = table
        self._homes = {
            name: header for header, names in table["headers"].items() for name in names.split()
        }

    def has(self, name: str) -> bool:
        return self.header_of(name) is not None

    def has_header(self, header: str) -> bool:
        return header in self._table["headers"]

    def header_of(self, name: str) -> str | None:
        """The header to include for `name`, or None if this release does not offer it."""
        name = name.removeprefix("::")
        if name in self._homes:
            return self._homes[name]
        # Many header-only types are defined in c10 and brought in by a using-declaration.
        if name.rpartition("::")[0] in self._homes:
            return self._homes.get(name.replace("torch::headeronly::", "c10::", 1))
        return None

    def lacks_op(self, op: str) -> str | None:
        """Why a dispatcher call of an ATen op, such as "add.Tensor", could fail on some release."""
        since, until = _shifting_ops().get(op, ("", ""))
        if until:
            return f"is gone after torch {until}"
        if since and self.release < Release.parse(since):
            return (
                f"has its present schema only from torch {since}, and the target is {self.release}"
            )
        return None

    def overloads(self, name: str) -> tuple[Signature, ...]:
        """The signatures of a wrapper in `torch/csrc/stable/ops.h`."""
        return tuple(map(Signature.decode, self._table["functions"].get(name, ())))


@cache
def _shifting_ops() -> dict[str, list[str]]:
    """For each op that differs between releases: its first one, and its last if it has one."""
    table: dict[str, list[str]] = json.loads(SHIFTING_OPS.read_text(encoding="utf-8"))
    return table


def tabled_releases() -> list[Release]:
    return sorted(Release.parse(path.stem) for path in TABLES.glob("*.json"))


@cache
def offered(release: Release) -> Surface:
    """The surface of `release`.

    The stable ABI only grows, so a release newer than every table gets the newest one.
    """
    known = [tabled for tabled in tabled_releases() if tabled <= release]
    if not known:
        oldest = tabled_releases()[0]
        raise MigrateError(f"torch {release} is too old a target; use {oldest} or later")
    table: Table = json.loads((TABLES / f"{known[-1]}.json").read_text(encoding="utf-8"))
    return Surface(release, table)
