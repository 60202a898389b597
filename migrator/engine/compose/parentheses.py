"""Decides whether an expression needs parentheses where it is put."""

from __future__ import annotations

from migrator.cpp.lex.run import PRECEDENCE, UNARY, Run
from migrator.cpp.lex.tokens import code_tokens

UNKNOWN = "\0"  # a macro may put anything next to it
_POSTFIX = frozenset({".", "->", "[", "(", "++", "--", UNKNOWN})
_PREFIX = frozenset({"!", "~", ")", "++", "--", "sizeof", "not"})


def fit(text: str, before: str, after: str, *, opaque: bool = False) -> str:
    """`before` and `after` are the neighbouring tokens. `opaque` text is a macro's parameter."""
    run = Run(code_tokens(text))
    if not run.tokens or (run.is_postfix() and not opaque):
        return text
    level = 0 if opaque else run.loosest()
    signs_merge = before in ("+", "-", "&") and run.text(0).startswith(before)
    left = UNARY - 1 if before in _PREFIX else PRECEDENCE.get(before, 0)
    if before in ("-", "+", "*", "&") and level < UNARY:
        left = UNARY - 1  # the neighbour may be a unary operator
    right = PRECEDENCE.get(after, -1) + (after == "?")
    loose = (left > 0 and level <= left) or level < right
    if after in _POSTFIX or before == UNKNOWN or signs_merge or loose:
        return f"({text})"
    return text
