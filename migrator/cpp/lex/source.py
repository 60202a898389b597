"""One lexed file: its code, its directives and the branches of its conditionals."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property, lru_cache
from typing import NamedTuple

from migrator.cpp.lex.run import Run
from migrator.cpp.lex.tokens import Token, bare_code, tokenize, without_comments

SPACED_LAUNCH = re.compile(r"<<[\s\\]+<|<[\s\\]+<[\s\\]*<|<<<[^;]*>[\s\\]+>")
_DIRECTIVE_LINE = re.compile(r"^[ \t]*#(?:[^\n\\]++|\\[ \t]*\n?)*+\n?", re.MULTILINE)


class Directive(NamedTuple):
    name: str  # "define", "include", "ifdef", ...
    start: int
    end: int  # before the newline
    run: Run  # what follows the name; of a #define, only the body
    depth: int  # the conditionals around it, less an include guard
    macro: str = ""
    params: tuple[str, ...] = ()

    @property
    def is_pragma_once(self) -> bool:
        return self.name == "pragma" and self.run.text(0) == "once"

    @property
    def header(self) -> str:
        """What an #include names, without its quotes or angle brackets."""
        spelled = "".join(token.text for token in self.run.tokens)
        return spelled[1:-1] if self.name in ("include", "import") and spelled[:1] in '<"' else ""


class Branch(NamedTuple):
    """The text between one #if, #elif or #else and the next directive of its chain."""

    start: int
    end: int
    chain: tuple[Directive, ...]  # from the #if up to the directive that opens this branch


class Source:
    def __init__(self, text: str, lexed: str | None = None) -> None:
        """`lexed` is the text with some parts blanked, if only the rest is of interest."""
        self.text = text
        self.comments: list[Token] = []
        code: list[Token] = []
        lines: list[list[Token]] = []
        into, fresh = code, True
        for token in tokenize(text if lexed is None else lexed):
            if token.kind == "newline":
                into, fresh = code, True
            elif token.kind == "comment":
                self.comments.append(token)
            else:
                if fresh and token.text == "#":
                    lines.append(into := [])
                into.append(token)
                fresh = False
        if SPACED_LAUNCH.search(text):
            code, lines = _joined_launches(code), list(map(_joined_launches, lines))
        self.code = Run(code)
        lead = _pragma_once_lines(lines)
        guarded = _has_guard(lines[lead:], code)
        body = _directives(lines[lead:], guarded)
        self.directives = [*_directives(lines[:lead], False), *body]
        self.guard = body[:2] if guarded else []  # its #ifndef and #define
        self._directive_starts = [directive.start for directive in self.directives]

    @cached_property
    def code_start(self) -> int:
        """The offset of the first token outside the directives, or the length of the text."""
        code = (x for x in tokenize(self.text) if x.kind not in ("comment", "newline"))
        return next((x.start for x in code if not self.directive_at(x.start)), len(self.text))

    @cached_property
    def macros(self) -> list[Directive]:
        return [directive for directive in self.directives if directive.name == "define"]

    @property
    def includes(self) -> list[Directive]:
        return [directive for directive in self.directives if directive.header]

    @property
    def conditions(self) -> list[Directive]:
        """Each #if, #elif and #else, in all their spellings."""
        return [
            directive for directive in self.directives if directive.name.startswith(("if", "el"))
        ]

    @cached_property
    def openmp(self) -> list[Run]:
        """The clauses of each `#pragma omp`. They hold expressions, and no parse types them."""
        return [d.run for d in self.directives if d.name == "pragma" and d.run.text(0) == "omp"]

    @property
    def runs(self) -> list[Run]:
        """All that can hold code: the file's own, each macro's body, and OpenMP's clauses."""
        return [self.code, *(macro.run for macro in self.macros), *self.openmp]

    @cached_property
    def names(self) -> frozenset[str]:
        runs = (
            self.code,
            *(directive.run for directive in self.directives if not directive.header),
        )
        return frozenset(t.text for run in runs for t in run.tokens if t.kind == "name")

    @cached_property
    def branches(self) -> list[Branch]:
        found: list[Branch] = []
        chains: list[tuple[Directive, ...]] = []
        for directive in self.directives:
            if directive.name.startswith("if"):
                chains.append((directive,))
            elif chains and (directive.name.startswith("el") or directive.name == "endif"):
                chain = chains.pop()
                found.append(Branch(chain[-1].end, directive.start, chain))
                if directive.name != "endif":
                    chains.append((*chain, directive))
        return sorted(found, key=lambda branch: branch.start)

    def branches_at(self, offset: int) -> list[Branch]:
        """The branches that contain the offset, from the outermost."""
        return [branch for branch in self.branches if branch.start <= offset < branch.end]

    def is_guard(self, branch: Branch) -> bool:
        return bool(self.guard) and branch.chain[0] is self.guard[0]

    def directive_at(self, offset: int) -> Directive | None:
        index = bisect_right(self._directive_starts, offset) - 1
        if index >= 0 and offset <= self.directives[index].end:
            return self.directives[index]
        return None

    def locate(self, offset: int) -> tuple[Run, int]:
        directive = self.directive_at(offset)
        run = directive.run if directive else self.code
        return run, run.index_at(offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        """The offset just past the line's newline."""
        return self.text.find("\n", offset) + 1 or len(self.text)

    def indent(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : self.line_end(offset)]
        return line[: len(line) - len(line.lstrip(" \t"))]


@lru_cache(maxsize=512)
def lex(text: str) -> Source:
    return Source(text)


@lru_cache(maxsize=4096)
def lex_directives(text: str) -> Source:
    """Many times faster than `lex`. It has no comments, and its `code` means nothing."""
    bare, uncommented = bare_code(text), without_comments(text)
    parts, position = [], 0
    for line in _DIRECTIVE_LINE.finditer(bare):
        parts += [_placeholder(bare[position : line.start()]), uncommented[slice(*line.span())]]
        position = line.end()
    return Source(text, "".join([*parts, _placeholder(bare[position:])]))


def _placeholder(code: str) -> str:
    """One token in place of a stretch of code, which tells an include guard from an #if."""
    if not code.strip():
        return " " * len(code)
    return "_".ljust(len(code) - 1) + "\n" if len(code) > 1 else "_"


def _joined_launches(tokens: list[Token]) -> list[Token]:
    """Make one token of each `<< <` and `>> >`, which nvcc reads as a kernel launch."""
    joined: list[Token] = []
    at, is_open = 0, False
    while at < len(tokens):
        count, wanted = 1, ">>>" if is_open else "<<<"
        if tokens[at].text[0] == wanted[0] and not (joined and joined[-1].text == "operator"):
            for size in (1, 2, 3):
                words = [token.text for token in tokens[at : at + size + 1]]
                if "".join(words[:size]) == wanted and (not is_open or words[size:] == ["("]):
                    count, is_open = size, not is_open
                    break
        last = tokens[at + count - 1]
        joined.append(last if count == 1 else Token("punct", wanted, tokens[at].start, last.end))
        at += count
    return joined


def _pragma_once_lines(lines: list[list[Token]]) -> int:
    """How many of the first directives make a `#pragma once`, which may have an #if of its own."""
    words = [" ".join(token.text for token in line[1:3]) for line in lines[:3]]
    if words[1:] == ["pragma once", "endif"]:
        return 3
    return int(words[:1] == ["pragma once"])


def _has_guard(lines: list[list[Token]], code: list[Token]) -> bool:
    words = [[token.text for token in line[1:4]] for line in lines]
    if len(words) < 3 or words[0][:1] != ["ifndef"] or words[1] != ["define", *words[0][1:]]:
        return False
    depth = 0
    for line in words[:-1]:
        depth += sum(word.startswith("if") - (word == "endif") for word in line[:1])
        if depth == 0:
            return False
    return not code or (lines[0][0].start < code[0].start and code[-1].end < lines[-1][0].end)


def _directives(lines: list[list[Token]], guarded: bool) -> list[Directive]:
    found, depth = [], -guarded
    for line in lines:
        name, rest = line[1].text if len(line) > 1 else "", line[2:]
        macro = ""
        params: tuple[str, ...] = ()
        if name == "define" and rest:
            macro, end, rest = rest[0].text, rest[0].end, rest[1:]
            if rest and rest[0].text == "(" and rest[0].start == end:
                close = next((i for i, token in enumerate(rest) if token.text == ")"), len(rest))
                listed = (token.text for token in rest[1:close] if token.text != ",")
                params = tuple("__VA_ARGS__" if param == "..." else param for param in listed)
                rest = rest[close + 1 :]
        depth -= name == "endif"
        level = max(depth - name.startswith("el"), 0)
        found.append(Directive(name, line[0].start, line[-1].end, Run(rest), level, macro, params))
        depth += name.startswith("if")
    return found
