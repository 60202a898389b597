"""Splits C, C++, CUDA and Objective-C++ text into tokens. Any text lexes; nothing is expanded."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_COMMENT = r"//(?:[^\n\\]|\\[\s\S]?)*+|/\*[\s\S]*?(?:\*/|\Z)"
_STRING = (
    r'(?:u8|[uUL])?R"(?P<mark>[^\s()\\]{0,16})\([\s\S]*?(?:\)(?P=mark)"|\Z)'
    r'|(?:u8|[uUL@])?"(?:[^"\\\n]|\\[\s\S])*+"'
)
_CHAR = r"(?:u8|[uUL])?'(?:[^'\\\n]|\\[\s\S])++'"
_TOKEN = re.compile(
    rf"[ \t\r\f\v]*+(?:(?P<newline>\n)|(?P<splice>\\[ \t]*\n)|(?P<comment>{_COMMENT})"
    rf"|(?P<string>{_STRING})|(?P<char>{_CHAR})"
    r"|(?P<name>[A-Za-z_$\x80-\xff][\w$\x80-\xff]*)"
    r"|(?P<number>\.?\d(?:[eEpP][+-]|'?[\w.])*+)"
    r"|(?P<punct><<<|>>>|<=>|<<=|>>=|\.\.\.|->\*?|::|##|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S))",
    re.ASCII,
)
_OPAQUE = re.compile(rf"(?=[/\"'R])(?:(?P<comment>{_COMMENT})|{_STRING}|(?<!\w){_CHAR})")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}


class Token(NamedTuple):
    kind: str  # name, number, string, char, punct, comment or newline
    text: str
    start: int
    end: int


def tokenize(text: str, start: int = 0) -> Iterator[Token]:
    new = tuple.__new__  # `Token(...)` goes through a Python function, for a third of the time
    for found in _TOKEN.finditer(text, start):
        kind = found.lastgroup
        if kind and kind != "splice":
            yield new(Token, (kind, found[kind], found.start(kind), found.end()))


def code_tokens(text: str, start: int = 0) -> list[Token]:
    return [token for token in tokenize(text, start) if token.kind not in ("comment", "newline")]


def without_comments(text: str) -> str:
    """The text with each comment blanked, so that offsets hold. Much faster than `tokenize`."""
    return _OPAQUE.sub(lambda found: " " * len(found[0]) if found["comment"] else found[0], text)


def bare_code(text: str) -> str:
    """The text with comments and literals blanked, so that offsets hold."""
    return _OPAQUE.sub(lambda found: " " * len(found[0]), text)


def string_value(literal: str) -> str:
    """What a string token stands for."""
    prefix, _, body = literal.partition('"')
    if prefix.endswith("R"):
        mark, _, body = body.partition("(")
        return body.removesuffix(f'){mark}"')
    return re.sub(r"\\([\s\S])", lambda found: _ESCAPES.get(found[1], found[1]), body[:-1])


def quote(value: str) -> str:
    """A C++ string literal that stands for exactly `value`."""
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\t", "\\t")):
        value = value.replace(plain, escaped)
    value = re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\{ord(found[0]):03o}", value)
    return '"' + re.sub(r"\?(?=\?)", r"?\\", value) + '"'
