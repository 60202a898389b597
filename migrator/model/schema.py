"""An op's schema, such as `add_(Tensor(a!) self, *, float alpha=1) -> Tensor(a!)`, in parts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEAD = re.compile(r"\s*(?:(\w+)::)?(\w+)(?:\.(\w+))?\s*(?=\()")
_PIECE = re.compile(r"""\"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|.""", re.DOTALL)
_ARGUMENT = re.compile(
    r"(?P<type>[\w.(][^=]*?)(?:(?:\s+|(?<=[)\]?]))(?P<name>\w+))?(?:\s*=\s*(?P<default>.+))?",
    re.DOTALL,
)
_ALIAS = re.compile(r"\(([a-z*]?\w*\s*!?(?:\s*->.*?)?)\)|!")


class Argument(NamedTuple):
    """A parameter or a result."""

    type: str  # as written, with its alias mark: "Tensor(a!)", "int[2]?"
    name: str = ""  # a result may have none
    default: str | None = None  # as written
    is_keyword_only: bool = False

    def __str__(self) -> str:
        named = f"{self.type} {self.name}".rstrip()
        return named if self.default is None else f"{named}={self.default}"

    @property
    def plain_type(self) -> str:
        """The type without its alias mark."""
        return _ALIAS.sub("", self.type, count=1) if self.is_tensor else self.type

    @property
    def is_tensor(self) -> bool:
        """Whether it is a tensor, an optional one or a list of them."""
        return bool(re.match(r"Tensor\b", self.type))

    @property
    def is_written(self) -> bool:
        return "!" in self.type


class Schema(NamedTuple):
    namespace: str  # "" if the text names none
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: tuple[Argument, ...]

    def __str__(self) -> str:
        words = [str(argument) for argument in self.arguments]
        keywords = (at for at, each in enumerate(self.arguments) if each.is_keyword_only)
        if (first := next(keywords, None)) is not None:
            words.insert(first, "*")
        results = ", ".join(map(str, self.returns))
        is_bare = len(self.returns) == 1 and not results.startswith("(")
        name = f"{self.namespace}::{self.name}" if self.namespace else self.name
        name += f".{self.overload}" if self.overload else ""
        return f"{name}({', '.join(words)}) -> {results if is_bare else f'({results})'}"

    @property
    def is_functional(self) -> bool:
        """Whether it writes none of its arguments and returns no view of one."""
        return all(
            argument.type == argument.plain_type for argument in (*self.arguments, *self.returns)
        )


def parse_schema(text: str) -> Schema | None:
    """None if the text is no whole schema, as the bare name in `m.def("f", &f)` is not."""
    head = _HEAD.match(text)
    sides = _split(text[head.end() :], ">") if head else []
    if not head or len(sides) != 2 or not (listed := sides[0][:-1].rstrip()).endswith(")"):
        return None
    results = sides[1]
    if results.startswith("(") and results.endswith(")"):
        results = results[1:-1]
    try:
        arguments, returns = tuple(_arguments(listed[1:-1])), tuple(_arguments(results))
    except ValueError:
        return None
    return Schema(head[1] or "", head[2], head[3] or "", arguments, returns)


def _arguments(text: str) -> Iterator[Argument]:
    is_keyword_only = False
    for part in _split(text, ",") if text.strip() else ():
        if part == "*":
            is_keyword_only = True
        elif found := _ARGUMENT.fullmatch(part):
            yield Argument(found["type"], found["name"] or "", found["default"], is_keyword_only)
        else:
            raise ValueError(part)


def _split(text: str, separator: str) -> list[str]:
    """Split at each separator that stands outside brackets and quotes."""
    parts, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if piece == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts]
