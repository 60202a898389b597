"""Metal source as a C++ raw string, and the raw strings in a header that hold Metal source."""

from __future__ import annotations

import re
from itertools import count
from typing import NamedTuple

from migrator.cpp.lex.source import lex
from migrator.cpp.lex.tokens import string_value

_RAW = re.compile(r'R"([^\s()\\]{0,16})\(')
_KERNEL = re.compile(r"\bkernel\b|\bmetal_stdlib\b")


class Embedded(NamedTuple):
    """A raw string literal, by its range in the C++ file."""

    start: int
    end: int
    delimiter: str
    source: str

    def replaced(self, text: str, source: str) -> str:
        """The C++ file `text` with other Metal source in this string."""
        return text[: self.start] + raw_string(source, self.delimiter) + text[self.end :]


def raw_string(source: str, delimiter: str) -> str:
    """A literal for exactly `source`. The delimiter changes only if the source would end it."""
    for attempt in count(1):
        if f'){delimiter}"' not in source:
            break
        delimiter = f"METAL{attempt}"
    return f'R"{delimiter}({source}){delimiter}"'


def embedded_shaders(text: str) -> list[Embedded]:
    return [
        Embedded(token.start, token.end, opening[1], string_value(token.text))
        for token in lex(text).code.tokens
        if token.kind == "string"
        and (opening := _RAW.match(token.text))
        and _KERNEL.search(token.text)
    ]
