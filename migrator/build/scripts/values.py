"""The values of a build script that is read rather than run.

They are Python's own strings, numbers, paths, lists and dicts, with two more: `UNKNOWN`, and
`Either` for a value that depends on a branch. A list holds whatever any branch may put in it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import PurePosixPath
from typing import Any, TypeAlias

Value: TypeAlias = Any
MAX_OPTIONS = 32
MAX_LENGTH = 20_000


class _Unknown:
    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN = _Unknown()


@dataclass(frozen=True)
class Ref:
    """Something imported or built in, by its dotted name."""

    name: str

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True, eq=False)
class Namespace:
    """A `SimpleNamespace`, or a module that the script loads from a file."""

    names: dict[str, Value]


@dataclass(frozen=True, eq=False)
class Either:
    options: tuple[Value, ...]


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Either) else (value,)


def either(*values: Value) -> Value:
    kept: dict[object, Value] = {}
    for value in values:
        for option in options(value):
            plain = isinstance(option, str | int | PurePosixPath | Ref)
            kept.setdefault((type(option), option) if plain else id(option), option)
    found = tuple(kept.values())
    if len(found) > MAX_OPTIONS:
        found = (*found[: MAX_OPTIONS - 1], UNKNOWN)
    return Either(found) if len(found) > 1 else found[0] if found else UNKNOWN


def is_known(value: Value) -> bool:
    return value is not UNKNOWN and not isinstance(value, Ref | Either)


def lift(function: Callable[..., Value], *values: Value) -> Value:
    """Applies a plain function to each combination of options. What it rejects is unknown."""
    results = []
    for combination in islice(product(*map(options, values)), MAX_OPTIONS):
        try:
            result = function(*combination) if all(map(is_known, combination)) else UNKNOWN
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, OSError):
            result = UNKNOWN
        too_long = isinstance(result, str | list | tuple) and len(result) > MAX_LENGTH
        results.append(UNKNOWN if too_long else result)
    return either(*results)


def truth(value: Value) -> bool | None:
    answers = {bool(option) if is_known(option) else None for option in options(value)}
    return answers.pop() if len(answers) == 1 else None


def items(value: Value) -> list[Value]:
    """What a loop over the value may see."""
    found: list[Value] = []
    for option in options(value):
        part = list(option) if isinstance(option, list | tuple | dict) else [UNKNOWN]
        seen = {item if isinstance(item, str) else id(item) for item in found}
        found += (
            [x for x in part if (x if isinstance(x, str) else id(x)) not in seen] if seen else part
        )
    return found[:MAX_LENGTH]


def texts(value: Value, depth: int = 4) -> Iterator[str]:
    """Every known string or path in the value."""
    for option in options(value):
        if isinstance(option, str | PurePosixPath):
            yield str(option)
        elif isinstance(option, list | tuple) and depth:
            for item in option:
                yield from texts(item, depth - 1)


def entry(value: Value, key: str) -> Value:
    """`value[key]` for the dicts among the options; other options stand for every key."""
    return either(*(x.get(key, ()) if isinstance(x, dict) else x for x in options(value)))


def as_text(value: Value) -> str:
    if isinstance(value, str | int | float | PurePosixPath):
        return str(value)
    raise TypeError("no known text")


def contains(container: Value, wanted: Value) -> Value:
    if isinstance(container, str):
        return wanted in container
    every = [option for item in container for option in options(item)]
    return wanted in every or (False if all(map(is_known, every)) else UNKNOWN)
