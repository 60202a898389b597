"""ATen's op schemas, read from an installed torch as text: importing it takes seconds."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from migrator.api import MigrateError

_ARGUMENT = re.compile(
    r"(?P<base>\w+)(?P<alias>\([^)]*\))?(?P<shape>[?\[\]\d]*)"
    r"(?: (?P<name>\w+))?(?:=(?P<default>.*))?"
)
_SYNONYMS = {"SymInt": "int", "DeviceIndex": "int", "SymBool": "bool"}


@dataclass(frozen=True)
class Argument:
    type: str  # without alias marks or list lengths, and with SymInt as int: "int[]?"
    name: str
    default: str | None = None
    alias: str = ""  # "(a)" on a view, "(a!)" on a tensor that is written
    keyword_only: bool = False
    length: int | None = None

    @property
    def is_out(self) -> bool:
        return self.keyword_only and "!" in self.alias


@dataclass(frozen=True)
class Schema:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: tuple[Argument, ...]
    text: str

    @property
    def key(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def outs(self) -> tuple[Argument, ...]:
        return tuple(argument for argument in self.arguments if argument.is_out)

    @property
    def inputs(self) -> tuple[Argument, ...]:
        return tuple(argument for argument in self.arguments if not argument.is_out)

    @property
    def scalars(self) -> tuple[Argument, ...]:
        return tuple(
            argument
            for argument in self.arguments
            if argument.type.startswith("Scalar") and not argument.type.startswith("ScalarType")
        )

    @property
    def is_in_place(self) -> bool:
        return not self.outs and any("!" in argument.alias for argument in self.arguments[:1])

    @property
    def is_view(self) -> bool:
        return any(result.alias and "!" not in result.alias for result in self.returns)


def parse_schema(text: str) -> Schema:
    head, _, returns = text.rpartition(") -> ")
    key, _, arguments = head.partition("(")
    name, _, overload = key.partition(".")
    if returns.startswith("("):
        returns = returns[1:-1]
    return Schema(name, overload, _parse_arguments(arguments), _parse_arguments(returns), text)


def _parse_arguments(text: str) -> tuple[Argument, ...]:
    arguments = []
    keyword_only = False
    for part in filter(None, text.split(", ")):
        found = _ARGUMENT.fullmatch(part)
        if not found:
            keyword_only = True  # the lone `*`
            continue
        base = _SYNONYMS.get(found["base"], found["base"])
        length = re.search(r"\d+", found["shape"])
        arguments.append(
            Argument(
                type=base + re.sub(r"\d", "", found["shape"]),
                name=found["name"] or "",
                default=found["default"],
                alias=found["alias"] or "",
                keyword_only=keyword_only,
                length=int(length[0]) if length else None,
            )
        )
    return tuple(arguments)


class Catalog:
    """The ops of one torch install. A schema is parsed only when it is asked for."""

    def __init__(self, include: Path) -> None:
        self._include = include
        self._parsed: dict[str, list[Schema]] = {}

    def names(self) -> list[str]:
        return list(self._texts)

    def overloads(self, name: str) -> list[Schema]:
        if name not in self._parsed:
            self._parsed[name] = [parse_schema(text) for text in self._texts.get(name, ())]
        return self._parsed[name]

    def find(self, key: str) -> Schema | None:
        return next(
            (schema for schema in self.overloads(key.split(".")[0]) if schema.key == key), None
        )

    def required_in_cpp(self, schema: Schema) -> list[str]:
        """Arguments whose default ATen's C++ leaves out, so that overloads stay unambiguous."""
        listed = re.search(r"cpp_no_default_args: (.*)", self._entry(schema))
        return re.findall(r"\w+", listed[1]) if listed else []

    def is_derived(self, schema: Schema) -> bool:
        """Whether torchgen wrote the op, as its functional form and a copy."""
        return bool(self._yaml) and not self._entry(schema)

    def _entry(self, schema: Schema) -> str:
        start = self._yaml.find(f"\n- func: {schema.key}(")
        return self._yaml[start : self._yaml.find("\n- func:", start + 1)] if start >= 0 else ""

    @cached_property
    def _texts(self) -> dict[str, list[str]]:
        # Unlike torchgen's yaml, this header also lists the `out` forms that torchgen derives.
        header = self._include / "ATen" / "RegistrationDeclarations.h"
        try:
            declarations = header.read_text(encoding="utf-8")
        except OSError as error:
            raise MigrateError(
                f"cannot read {header}: {error.strerror}; reinstall torch"
            ) from error
        texts = defaultdict(list)
        for text, name in re.findall(r'"schema": "aten::((\w+).*)", "dispatch"', declarations):
            texts[name].append(text.replace('\\"', '"'))
        return texts

    @cached_property
    def _yaml(self) -> str:
        path = self._include.parent.parent / "torchgen/packaged/ATen/native/native_functions.yaml"
        return path.read_text(encoding="utf-8") if path.is_file() else ""


@cache
def catalog(include: Path) -> Catalog:
    return Catalog(include)
