"""Splits a CMake file into commands and arguments, with their places in the text."""

from __future__ import annotations

import re
from typing import NamedTuple

from migrator.build.info import ScriptPlace

_TOKEN = re.compile(
    r"""(?P<comment>\#\[(?P<level>=*)\[.*?(?:\](?P=level)\]|\Z)|\#[^\n]*)
      | \[(?P<depth>=*)\[(?P<bracket>.*?)(?:\](?P=depth)\]|\Z)
      | "(?P<quoted>(?:[^"\\]|\\.)*+)"?
      | (?P<open>\() | (?P<close>\))
      | (?P<word>(?:[^ \t\r\n()\#"\\]|\\.)(?:[^ \t\r\n()\#"\\]|\\.|"[^"\n]*")*+)""",
    re.VERBOSE | re.DOTALL,
)


class Argument(NamedTuple):
    text: str  # without its quotes
    quoted: bool
    start: int
    end: int


class Command(NamedTuple):
    name: str  # in lower case
    arguments: tuple[Argument, ...]
    start: int
    end: int


def place_of_command(script: str, text: str, command: Command) -> ScriptPlace:
    first = text.count("\n", 0, command.start) + 1
    last = first + text.count("\n", command.start, command.end)
    return ScriptPlace(script, first, last, command.start - text.rfind("\n", 0, command.start) - 1)


def commands(text: str) -> list[Command]:
    found = []
    name, start, depth = "", 0, 0
    arguments: list[Argument] = []
    for token in _TOKEN.finditer(text):
        if token["comment"]:
            continue
        if depth == 0:
            if token["open"]:
                depth, arguments = 1, []
            else:
                name, start = token[0].lower(), token.start()
            continue
        depth += bool(token["open"]) - bool(token["close"])
        if depth == 0:
            found.append(Command(name, tuple(arguments), start, token.end()))
        else:
            inner = token["bracket"] if token["quoted"] is None else token["quoted"]
            word = token[0] if inner is None else inner
            arguments.append(Argument(word, inner is not None, *token.span()))
    return found
