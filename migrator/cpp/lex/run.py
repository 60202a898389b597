"""A run of tokens, and the extent of the expressions in it.

libclang's ranges stop short at macros and do not exist inside `#define` bodies, so a node is placed
from one trusted token (a name or an operator) and the tokens around it.
"""

from __future__ import annotations

from bisect import bisect_right

from migrator.cpp.lex.tokens import Token

_PAIRS = {"(": ")", "[": "]", "{": "}"}
_CLOSERS = frozenset(_PAIRS.values())
_LEVELS = (
    "= += -= *= /= %= &= |= ^= <<= >>= ? :",
    "|| or",
    "&& and",
    "|",
    "^",
    "&",
    "== !=",
    "< > <= >=",
    "<=>",
    "<< >>",
    "+ -",
    "* / %",
)
PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}
UNARY = len(_LEVELS)
_KEYWORDS = frozenset(
    {"return", "if", "while", "for", "switch", "else", "do", "case", "throw", "co_return"}
    | {"constexpr", "new", "delete", "and", "or", "not"}
)
_NOT_IN_TEMPLATE_ARGS = frozenset({";", "{", "}", "=", "<<<"})
# Between a `<` and a `>`, these far more often mean two comparisons.
_RARE_IN_TEMPLATE_ARGS = _NOT_IN_TEMPLATE_ARGS | {"&&", "||", "?", "<<"}


class Run:
    """The tokens of a file's code, or of one directive. Ranges of indices include both ends."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self._starts = [token.start for token in tokens]
        self.partner: dict[int, int] = {}
        self.depth = 0
        opened: list[int] = []
        for index, token in enumerate(tokens):
            if token.text in _PAIRS:
                opened.append(index)
                self.depth = max(self.depth, len(opened))
            elif token.text in _CLOSERS:
                # Both branches of an #if may open a bracket that is closed once.
                for back in range(1, min(len(opened), 3) + 1):
                    if _PAIRS[tokens[opened[-back]].text] == token.text:
                        self.partner[index], self.partner[opened[-back]] = opened[-back], index
                        del opened[-back:]
                        break

    def __len__(self) -> int:
        return len(self.tokens)

    def text(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def kind(self, index: int) -> str:
        return self.tokens[index].kind if 0 <= index < len(self.tokens) else ""

    def index_at(self, offset: int) -> int:
        """The last token that starts at or before the offset, or -1."""
        return bisect_right(self._starts, offset) - 1

    def is_name(self, index: int) -> bool:
        return self.kind(index) == "name" and self.text(index) not in _KEYWORDS

    def balanced(self, first: int, last: int) -> bool:
        return all(
            first <= self.partner.get(index, -1) <= last
            for index in range(first, last + 1)
            if self.tokens[index].text in _PAIRS or self.tokens[index].text in _CLOSERS
        )

    def closing_angle(self, index: int, *, sure: bool = False) -> int | None:
        """The `>` that closes the template arguments opened at `index`, if they can be such.

        `sure` says that the name before them is a function's.
        """
        stops = _NOT_IN_TEMPLATE_ARGS if sure else _RARE_IN_TEMPLATE_ARGS
        if self.text(index) != "<" or not self.is_name(index - 1):
            return None
        depth = 0
        while text := self.text(index):
            if text in ("(", "["):
                index = self.partner.get(index, len(self))
            elif text in stops or text in _CLOSERS:
                return None
            elif text == "<":
                depth += 1
            elif not text.strip(">"):
                depth -= len(text)
                if depth <= 0:
                    return index
            index += 1
        return None

    def opening_angle(self, index: int) -> int | None:
        depth = 0
        while text := self.text(index):
            if text in (")", "]"):
                index = self.partner.get(index, -1)
            elif text in _RARE_IN_TEMPLATE_ARGS or text in _PAIRS:
                return None
            elif not text.strip(">"):
                depth += len(text)
            elif text == "<":
                depth -= 1
                if depth == 0:
                    return index if self.is_name(index - 1) else None
            index -= 1
        return None

    def skip(self, index: int) -> int:
        """The last token of the bracket or template arguments at `index`; else `index` itself."""
        if self.text(index) in _PAIRS:
            return self.partner.get(index, len(self) - 1)
        if self.text(index) == "<<<":
            rest = range(index, len(self))
            return next((at for at in rest if self.text(at) == ">>>"), index)
        close = self.closing_angle(index)
        if close is not None and self.text(close + 1) in ("(", "::", "{", ",", ")", "<<<", ""):
            return close
        return index

    def split(self, opener: int, *, angles: bool = True) -> list[tuple[int, int]]:
        """The comma-separated ranges in a bracket. The preprocessor counts only parentheses."""
        close = self.partner.get(opener, opener)
        parts, first, index = [], opener + 1, opener + 1
        while index < close:
            if self.text(index) == ",":
                parts.append((first, index - 1))
                first = index + 1
            elif angles or self.text(index) == "(":
                index = self.skip(index)
            index += 1
        return [*parts, (first, close - 1)] if first < close or parts else []

    def name_start(self, index: int) -> int:
        """The first token of the qualified name that ends at `index`."""
        while self.text(index - 1) == "::":
            scope = index - 2
            if self.text(scope) in (">", ">>"):
                scope = (self.opening_angle(scope) or 0) - 1
            if not self.is_name(scope):
                return index - 1
            index = scope
        return index

    def postfix_start(self, index: int) -> int:
        """The first token of the postfix expression, such as `a.b(c)[d]`, that ends at `index`."""
        while True:
            if self.text(index) in _CLOSERS:
                index = self.partner.get(index, index)
                before = index - 1
                if self.text(before) in (">", ">>"):
                    before = (self.opening_angle(before) or 0) - 1
                chained = self.text(before) == "]" or (
                    self.text(before) == ")" and self.text(index) == "["
                )
                if not (self.is_name(before) or chained):
                    return index
                index = before
                continue
            index = self.name_start(index)
            if self.text(index - 1) == "template":
                index -= 1
            if self.text(index - 1) not in (".", "->", "##"):
                return index
            index -= 2

    def _is_binary(self, index: int) -> bool:
        ends_operand = self.text(index - 1) in (")", "]", "}", "++", "--")
        literal = self.kind(index - 1) in ("number", "string", "char")
        return self.text(index) in PRECEDENCE and (
            ends_operand or literal or self.is_name(index - 1)
        )

    def operand_end(self, index: int, level: int) -> int:
        """The last token of the operand that starts at `index`, for an operator of that level."""
        first, conditions = index, 0
        while text := self.text(index):
            if text in (",", ";", ">>>") or text in _CLOSERS:
                break
            last = self.skip(index)
            if last == index and index > first and self._is_binary(index):
                conditions += (text == "?") - (text == ":")
                if conditions < 0 or (level > 0 and PRECEDENCE[text] <= level):
                    break
            index = last + 1
        return index - 1

    def operand_start(self, index: int, level: int) -> int:
        """The first token of the operand that ends at `index`, for an operator of that level."""
        first = self.postfix_start(index)
        while True:
            before = first - 1
            if self._is_binary(before):
                if PRECEDENCE[self.text(before)] < max(level, 1):
                    return first
                first = self.postfix_start(before - 1)
            elif self.text(before) in ("-", "+", "!", "~", "*", "&", "++", "--"):
                first = before
            else:
                return first

    def is_postfix(self) -> bool:
        """Whether the whole run is one expression that binds as tightly as a name."""
        return bool(self.tokens) and self.postfix_start(len(self) - 1) == 0

    def loosest(self) -> int:
        """The level of the run's loosest operator: `UNARY` if it has no binary one, -1 for `,`."""
        level, index = UNARY, 0
        while index < len(self):
            last = self.skip(index)
            if self.text(index) == ",":
                return -1
            if last == index and self._is_binary(index):
                level = min(level, PRECEDENCE[self.text(index)])
            index = last + 1
        return level
