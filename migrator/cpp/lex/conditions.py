"""Evaluates `#if` conditions as far as the known macros decide them."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator, Mapping

from migrator.core.release import OLDEST
from migrator.cpp.lex.run import PRECEDENCE
from migrator.cpp.lex.source import Branch, Directive, Source, lex_directives
from migrator.cpp.lex.tokens import bare_code

# As the first line of a branch, it says that the branch is to stay as it is.
NOT_PORTED = "// migrate: not ported"
Known = Mapping[str, int | None]  # None: undefined. A macro that is absent may be anything.

_MARKED = re.compile(rf"[^\n]*\n[ \t]*{NOT_PORTED}")
_MAY_HAVE_DEAD_CODE = re.compile(rf"{NOT_PORTED}|#\s*(el)?if\b.*(\b[01]\b|TORCH_VERSION|__cplus)")
_LAST_MINOR = 40  # beyond every release that a condition is likely to name
_RELEASES = (*((OLDEST.major, minor) for minor in range(OLDEST.minor, _LAST_MINOR)), (3, 0))
_STANDARDS = (201703, 202002, 202302)
_BINARY: dict[str, Callable[[int, int], int]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
}


def condition_of(directive: Directive) -> list[str]:
    """The tokens of the condition, with `#ifdef` and `#ifndef` spelled out. Empty for `#else`."""
    words = [token.text for token in directive.run.tokens]
    if directive.name.endswith("def"):
        negation = ["!"] if directive.name.endswith("ndef") else []
        return [*negation, "defined", "(", *words[:1], ")"]
    return [] if directive.name == "else" else words


def tested_names(branch: Branch) -> list[str]:
    """The macros that decide whether the branch is taken."""
    tokens = (token for directive in branch.chain for token in directive.run.tokens)
    return [token.text for token in tokens if token.kind == "name" and token.text != "defined"]


def is_ruled_out(branch: Branch, known: Known) -> bool:
    """Whether the branch is skipped whatever the other macros are."""
    *earlier, own = (
        _Evaluator(condition_of(directive), known).value() for directive in branch.chain
    )
    return any(earlier) or own == 0


def is_marked(source: Source, branch: Branch) -> bool:
    return bool(_MARKED.match(source.text, branch.start))


def is_dead(source: Source, branch: Branch) -> bool:
    """Whether it is marked, or no build against a torch with the stable ABI can take it."""
    if is_marked(source, branch):
        return True
    return all(is_ruled_out(branch, known) for known in _toolchains(tested_names(branch)))


def without_dead_branches(text: str) -> str:
    """The text with its dead branches blanked, so that offsets hold."""
    if _MAY_HAVE_DEAD_CODE.search(text):
        source = lex_directives(text)
        for start, end, _ in (branch for branch in source.branches if is_dead(source, branch)):
            text = f"{text[:start]}\n{' ' * (end - start - 2)}{text[max(end - 1, start + 1) :]}"
    return text


def compiled_code(text: str) -> str:
    """The text with comments, literals and dead branches blanked, so that offsets hold."""
    return bare_code(without_dead_branches(text))


def _toolchains(names: list[str]) -> Iterator[Known]:
    tests_release = any(name.startswith("TORCH_VERSION") for name in names)
    for major, minor in _RELEASES if tests_release else _RELEASES[:1]:
        for standard in _STANDARDS if "__cplusplus" in names else _STANDARDS[:1]:
            yield {
                "TORCH_VERSION_MAJOR": major,
                "TORCH_VERSION_MINOR": minor,
                "__cplusplus": standard,
            }


class _Evaluator:
    """A precedence climber. None stands for a value that the known macros do not decide."""

    def __init__(self, words: list[str], known: Known) -> None:
        self._pending, self._known = words[::-1], known

    def value(self) -> int | None:
        found = self._binary(1) if self._pending else None
        return None if self._pending else found

    def _next(self) -> str:
        return self._pending.pop() if self._pending else ""

    def _binary(self, loosest: int) -> int | None:
        left = self._operand()
        while self._pending and PRECEDENCE.get(self._pending[-1], 0) >= loosest:
            symbol = self._next()
            left = _combine(symbol, left, self._binary(PRECEDENCE[symbol] + 1))
        return left

    def _operand(self) -> int | None:
        word = self._next()
        if word in ("!", "not"):
            operand = self._operand()
            return None if operand is None else int(not operand)
        if word == "(":
            inner = self._binary(1)
            if self._next() == ")":
                return inner
            self._pending[:] = ["("]  # not understood, which makes the whole condition unknown
            return None
        if word == "defined":
            name = "".join(self._arguments()) or self._next()
            return int(self._known[name] is not None) if name in self._known else None
        if self._arguments():
            return None
        if word in self._known:
            return self._known[word] or 0
        return {"true": 1, "false": 0}.get(word, integer_value(word))

    def _arguments(self) -> list[str]:
        """Consume the parenthesised list that follows, if one does, and return its tokens."""
        words: list[str] = []
        if self._pending[-1:] == ["("]:
            while self._pending and (not words or words.count("(") > words.count(")")):
                words.append(self._next())
        return words[1:-1]


def integer_value(word: str) -> int | None:
    found = re.fullmatch(r"(0[xX][0-9a-fA-F]+|[1-9]\d*|0)[uUlL]*", word)
    return int(found[1], 0) if found else None


def _combine(symbol: str, left: int | None, right: int | None) -> int | None:
    is_known = left is not None and right is not None
    if symbol in ("&&", "and"):
        return 0 if 0 in (left, right) else 1 if is_known else None
    if symbol in ("||", "or"):
        return 1 if left or right else 0 if is_known else None
    if left is None or right is None or symbol not in _BINARY:
        return None
    return int(_BINARY[symbol](left, right))
