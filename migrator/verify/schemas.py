"""Compares an op's schema before and after: it shows a wrong default that no call relied on."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import torch


def determinism_flag(old_parameters: Sequence[str], schema: Any) -> str | None:
    """The trailing argument by which a port tells a kernel what it can no longer read."""
    if len(schema.arguments) != len(old_parameters) + 1:
        return None
    last = schema.arguments[-1]
    return last.name if str(last.type) == "bool" and "determin" in last.name.lower() else None


def serves_the_same_calls(old_text: str, new_text: str) -> bool:
    """True if the two differ only as a port may have to make them."""
    old, new = torch._C.parse_schema(old_text), torch._C.parse_schema(new_text)
    flag = determinism_flag([argument.name for argument in old.arguments], new)
    arguments = new.arguments[:-1] if flag else new.arguments
    if (len(old.arguments), len(old.returns)) != (len(arguments), len(new.returns)):
        return False
    return all(map(_called_alike, old.arguments, arguments)) and all(
        map(_stands_for, [*old.arguments, *old.returns], [*arguments, *new.returns])
    )


def without_result_names(text: str) -> str:
    """An inferred schema numbers its results. No caller sees those names."""
    arguments, arrow, results = text.rpartition(" -> ")
    return arguments + arrow + re.sub(r" _\d+\b", "", results)


def _stands_for(old: Any, new: Any) -> bool:
    """A Scalar cannot cross the stable boundary; a mark for a written tensor may be added."""
    if old.alias_info and (not new.alias_info or old.is_write != new.is_write):
        return False
    return _kinds(old.real_type) == _kinds(new.real_type) or "NumberType" in _kinds(old.real_type)


def _called_alike(old: Any, new: Any) -> bool:
    """An inferred schema numbered its parameters, and a port gives them their C++ names."""
    if old.name != new.name and not re.fullmatch(r"_\d+", old.name):
        return False
    return bool(
        (old.kwarg_only, old.default_value, old.has_default_value())
        == (new.kwarg_only, new.default_value, new.has_default_value())
    )


def _kinds(type_: Any) -> list[str]:
    """A type's text would not do: it shows a SymInt as an int."""
    return [type_.kind(), *(kind for inner in type_.containedTypes() for kind in _kinds(inner))]
