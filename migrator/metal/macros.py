"""Expands a shader's own macros, since kernel names and helper names are often pasted together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from migrator.core.errors import CannotPort
from migrator.cpp.lex.source import Directive
from migrator.cpp.lex.tokens import quote

MAX_EXPANDED_TOKENS = 200_000
MAX_MACRO_DEPTH = 100


class Macro(NamedTuple):
    params: tuple[str, ...] | None  # None: not function-like
    body: tuple[str, ...]


class Macros:
    """Every definition seen so far. Conditions are not evaluated: each branch gives a variant."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._defined: dict[str, list[Macro]] = {}
        self._budget = 0
        self._has_more_variants = False  # of a macro that the last expansion used

    def __contains__(self, name: str) -> bool:
        return name in self._defined

    def define(self, directive: Directive) -> None:
        tokens = directive.run.tokens
        head = self._text[directive.start : tokens[0].start if tokens else directive.end]
        params = directive.params if f"{directive.macro}(" in head else None
        macro = Macro(params, tuple(token.text for token in tokens))
        self._defined.setdefault(directive.macro, []).append(macro)

    def expansions(self, words: Sequence[str]) -> list[list[str]]:
        """The distinct results of expanding `words` with the first, second, ... definitions."""
        results: list[list[str]] = []
        for variant in range(max(map(len, self._defined.values()), default=1)):
            self._budget = MAX_EXPANDED_TOKENS + len(words)
            self._has_more_variants = False
            expanded = self._expand(list(words), variant, ())
            if expanded not in results:
                results.append(expanded)
            if not self._has_more_variants:
                break
        return results

    def _expand(self, words: list[str], variant: int, active: tuple[str, ...]) -> list[str]:
        self._budget -= len(words) + 1
        if self._budget < 0 or len(active) > MAX_MACRO_DEPTH:
            raise CannotPort("its macros expand too far")
        out: list[str] = []
        index = 0
        while index < len(words):
            word, index = words[index], index + 1
            if word not in self._defined or word in active:
                out.append(word)
                continue
            macro = self._defined[word][min(variant, len(self._defined[word]) - 1)]
            self._has_more_variants |= variant + 1 < len(self._defined[word])
            args: list[list[str]] = []
            if macro.params is not None:
                call = _arguments(words, index)
                if call is None:
                    out.append(word)
                    continue
                args, index = call
            body = self._substitute(macro, args, variant, active)
            out += self._expand(body, variant, (*active, word))
            if out and out[-1] != word and out[-1] in self and words[index : index + 1] == ["("]:
                # The result names a function-like macro whose arguments follow the call.
                index -= 1
                words[index] = out.pop()
                self._budget -= MAX_EXPANDED_TOKENS // MAX_MACRO_DEPTH**2
                if self._budget < 0:
                    raise CannotPort("its macros expand too far")
        return out

    def _substitute(
        self, macro: Macro, args: list[list[str]], variant: int, active: tuple[str, ...]
    ) -> list[str]:
        given = dict(_bind(macro.params or (), args))
        out: list[str] = []
        padded = ("", *macro.body, "")
        for before, word, after in zip(padded, macro.body, padded[2:], strict=False):
            if word == "##" or (word == "#" and after in given):
                continue
            piece = given.get(word, [word])
            if word in given and before == "#":
                piece = [quote(_spelled(piece))]
            elif "##" in (before, after):
                piece = piece or [""]
            elif word in given:
                piece = self._expand(list(piece), variant, (*active, ""))
            if before == "##" and out and out[-1] != ",":
                piece = [out.pop() + piece[0], *piece[1:]]
            out += piece
        return [word for word in out if word]


def _arguments(words: Sequence[str], opener: int) -> tuple[list[list[str]], int] | None:
    """The arguments of the call whose `(` is at `opener`, and the index after its `)`."""
    if opener >= len(words) or words[opener] != "(":
        return None
    args: list[list[str]] = [[]]
    depth = 0
    for index in range(opener + 1, len(words)):
        word = words[index]
        if depth == 0 and word == ")":
            return args, index + 1
        if depth == 0 and word == ",":
            args.append([])
        else:
            depth += (word == "(") - (word == ")")
            args[-1].append(word)
    return None


def _bind(params: tuple[str, ...], args: list[list[str]]) -> Iterator[tuple[str, list[str]]]:
    for position, param in enumerate(params):
        taken = args[position:] if param == "__VA_ARGS__" else args[position : position + 1]
        yield param, [word for arg in taken for word in (",", *arg)][1:]


def _spelled(words: list[str]) -> str:
    text = ""
    for word in words:
        text += " " * (text[-1:].isalnum() and word[0].isalnum()) + word
    return text
