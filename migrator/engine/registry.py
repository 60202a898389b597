"""Finds the rules. A rule is a module of a pack: named by its file, explained by its docstring."""

from __future__ import annotations

import importlib
import pkgutil
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from migrator.core.errors import MigrateError

ENTRY_POINT = "migrator.rules"
_F = TypeVar("_F", bound=Callable[..., Iterable[Any]])


class Phase(IntEnum):
    """When a project rule runs. The rules of one phase all see the files as the last one left them.

    The numbers place the phases among the handlers of packs that pass `on_project` a number.
    """

    PREPARE = -100  # legacy code to legacy code; the project is then read again
    CHECK = 5  # refuse what no later phase can port
    SHADERS = 30  # move Metal kernels into headers
    SCHEMAS = 45  # settle the schemas of ops
    BINDINGS = 50  # write the Python that stands in for a module
    PYTHON = 60  # edit the project's Python, the bindings included
    SHIPPING = 70  # decide how new Python files are installed
    INCLUDES = 80  # the engine has placed the includes and written the support header
    BUILD = 85  # edit the build scripts
    PINS = 90  # pin the sources that their build does not


@dataclass(frozen=True)
class Trigger:
    event: str  # call, macro, name, node, unit, text or project
    keys: tuple[str, ...] = ()
    fallback: bool = False
    anywhere: bool = False
    order: int = 0

    def __call__(self, function: _F) -> _F:
        function.__dict__.setdefault("triggers", []).append(self)
        return function

    def matches(self, key: str) -> bool:
        if not self.keys or key in self.keys:
            return True
        return any(_fits(key, pieces) for pieces in self._wildcards)

    @cached_property
    def _wildcards(self) -> list[list[str]]:
        return [key.split("*") for key in self.keys if "*" in key]


def _fits(key: str, pieces: list[str]) -> bool:
    """Whether the key is those pieces with any text between them. Compiling a pattern is slow."""
    if not key.startswith(pieces[0]) or not key.endswith(pieces[-1]):
        return False
    return bool(re.fullmatch(".*".join(map(re.escape, pieces)), key))


@dataclass(frozen=True)
class Handler:
    rule: str
    trigger: Trigger
    function: Callable[..., Iterable[Any]]


@dataclass(frozen=True)
class Rule:
    name: str
    subject: str
    doc: str
    handlers: tuple[Handler, ...] = ()

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())


@cache
def packs() -> tuple[ModuleType, ...]:
    from importlib.metadata import entry_points

    names = sorted({point.value for point in entry_points(group=ENTRY_POINT)})
    if not names:
        raise MigrateError("no rule pack is installed; install this project with pip")
    return tuple(_import(name) for name in names)


def pack_files(pattern: str) -> list[Path]:
    """The data files of all packs, such as "support/*.h"."""
    return [file for pack in packs() for file in sorted(Path(pack.__path__[0]).glob(pattern))]


@cache
def load_rules() -> dict[str, Rule]:
    from migrator.engine.engine_rules import ENGINE_RULES

    rules = {name: Rule(name, "engine", doc) for name, doc in ENGINE_RULES.items()}
    for pack in packs():
        for found in pkgutil.walk_packages(pack.__path__, f"{pack.__name__}."):
            if rule := _rule_in(_import(found.name)):
                if rule.name in rules:
                    raise MigrateError(f"two rules are named {rule.name}; rename {found.name}")
                rules[rule.name] = rule
    return dict(sorted(rules.items()))


def find_rule(name: str) -> Rule:
    rules = load_rules()
    if name not in rules:
        from difflib import get_close_matches

        near = ", ".join(get_close_matches(name, rules))
        hint = f"did you mean {near}?" if near else "`migrate rules` lists them"
        raise MigrateError(f"there is no rule named {name!r}; {hint}")
    return rules[name]


def handlers(rules: Iterable[str], event: str) -> list[Handler]:
    every = (handler for name in rules for handler in load_rules()[name].handlers)
    return sorted((h for h in every if h.trigger.event == event), key=lambda h: h.trigger.order)


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise MigrateError(f"the rule module {name} cannot be loaded: {error!r}") from error


def _rule_in(module: ModuleType) -> Rule | None:
    *_, subject, stem = module.__name__.split(".")
    name = stem.replace("_", "-")
    own: list[Any] = [
        value
        for value in vars(module).values()
        if callable(value) and getattr(value, "__module__", None) == module.__name__
    ]
    found = [
        Handler(name, t, function) for function in own for t in getattr(function, "triggers", ())
    ]
    return Rule(name, subject, (module.__doc__ or "").strip(), tuple(found)) if found else None
