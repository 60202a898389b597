"""Cuts Metal source into its top-level pieces, each with the comments that belong to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import lru_cache

from migrator.core.errors import CannotPort
from migrator.cpp.lex.source import Directive, Source
from migrator.cpp.lex.tokens import code_tokens
from migrator.metal import declarations as read
from migrator.metal.macros import Macros


class Role(Enum):
    CODE = auto()  # kept when something uses a name that it defines
    ALWAYS = auto()  # acts without being named: #include, using namespace, an operator
    OPEN = auto()  # #if, or the start of a namespace
    MIDDLE = auto()  # #elif, #else
    CLOSE = auto()
    BANNER = auto()  # a comment that stands alone, such as a section's title


@dataclass(frozen=True)
class Piece:
    role: Role
    words: tuple[str, ...] = ()
    defines: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    kernels: tuple[str, ...] = ()  # as the host names them
    writable: frozenset[int] = frozenset()  # the buffers that a kernel defined here may write
    gap: str = ""  # the white space before `text`
    text: str = ""
    within: tuple[int, ...] = ()  # the OPEN pieces of the blocks that it is in, or frames


@dataclass
class _Reader:
    source: Source
    macros: Macros
    blocks: list[tuple[int, bool]] = field(default_factory=list)  # opener, is a namespace
    found: list[tuple[int, int, Piece]] = field(default_factory=list)

    def read(self) -> list[tuple[int, int, Piece]]:
        tokens = self.source.code.tokens
        words = [token.text for token in tokens]
        waiting = self.source.directives[::-1]
        index = 0
        while index < len(tokens) or waiting:
            if waiting and (index == len(tokens) or waiting[-1].start < tokens[index].start):
                directive = waiting.pop()
                self._add(directive.start, directive.end, self._directive(directive))
                continue
            end, role = self._extent(words, index)
            inner = []
            while waiting and waiting[-1].start < tokens[end - 1].start:
                inner.append(waiting.pop())
            piece = self._code(tuple(words[index:end]), role, inner)
            self._add(tokens[index].start, tokens[end - 1].end, piece)
            index = end
        if self.blocks:
            raise CannotPort("an #if or a namespace is never closed")
        return self.found

    def _add(self, start: int, end: int, piece: Piece) -> None:
        namespace = piece.words[0] != "#"
        if piece.role is Role.OPEN:
            self.blocks.append((len(self.found), namespace))
        elif piece.role in (Role.MIDDLE, Role.CLOSE) and (
            not self.blocks or self.blocks[-1][1] != namespace
        ):
            raise CannotPort("its conditionals and braces do not nest")
        self.found.append((start, end, replace(piece, within=tuple(b for b, _ in self.blocks))))
        if piece.role is Role.CLOSE:
            self.blocks.pop()

    def _extent(self, words: list[str], index: int) -> tuple[int, Role]:
        if words[index] == "}":
            return index + 1 + (words[index + 1 : index + 2] == [";"]), Role.CLOSE
        head = index + (words[index] == "inline")
        if words[head : head + 1] == ["namespace"]:
            end = head + 1
            while end < len(words) and (read.is_name(words[end]) or words[end] == "::"):
                end += 1
            if words[end : end + 1] == ["{"]:
                return end + 1, Role.OPEN
        if words[index] in self.macros:
            called = words[index + 1 : index + 2] == ["("]
            end = (read.closer(words, index + 1) if called else index) + 1
            endings = {
                expansion[-1] for expansion in self.macros.expansions(words[index:end]) if expansion
            }
            if endings & {";", "}"}:  # the macro is a whole declaration
                return end + (words[end : end + 1] == [";"]), Role.CODE
        return read.declaration_end(words, index), Role.CODE

    def _directive(self, directive: Directive) -> Piece:
        spelled = self.source.text[directive.start : directive.end]
        words = tuple(token.text for token in code_tokens(spelled))
        uses = frozenset(filter(read.is_name, words[2:])) - set(directive.params)
        if directive.macro:
            self.macros.define(directive)
        if directive.name in ("define", "undef"):
            return Piece(Role.CODE, words, frozenset(words[2:3]), uses)
        if directive.name.startswith("if"):
            return Piece(Role.OPEN, words, uses=uses)
        if directive.name.startswith("el") or directive.name == "endif":
            return Piece(Role.CLOSE if directive.name == "endif" else Role.MIDDLE, words, uses=uses)
        return Piece(Role.ALWAYS, words, uses=frozenset() if directive.header else uses)

    def _code(self, words: tuple[str, ...], role: Role, inner: list[Directive]) -> Piece:
        nested = [self._directive(directive) for directive in inner]
        _check_closed(nested)
        if role is not Role.CODE:
            return Piece(role, words, frozenset(filter(read.is_name, words)) - {"namespace"})
        defines = {name for piece in nested for name in piece.defines}
        uses = {name for piece in nested for name in piece.uses}
        kernels: dict[str, None] = {}
        writable: set[int] = set()
        # A declared name may also be a macro, in another branch of a conditional.
        spelled = set() if read.is_instantiation(words) else read.declared_names(words) - {words[0]}
        defines |= spelled
        for expanded in self.macros.expansions(words):
            uses.update(filter(read.is_name, (*words, *expanded)))
            for declaration in read.split_declarations(expanded):
                kernel, names = read.kernel_name(declaration), read.declared_names(declaration)
                writable |= read.writable_buffers(declaration)
                if kernel:
                    kernels[kernel] = None
                elif not (names or spelled) and list(declaration) != [";"]:
                    role = Role.ALWAYS
                if not (kernel and read.is_instantiation(declaration)):
                    defines |= names
        whole = (*words, *(word for piece in nested for word in piece.words))
        names_and_uses = frozenset(defines), frozenset(uses)
        return Piece(role, whole, *names_and_uses, tuple(kernels), frozenset(writable))


def _check_closed(directives: list[Piece]) -> None:
    depth = 0
    for piece in directives:
        if depth == 0 and piece.role in (Role.MIDDLE, Role.CLOSE):
            raise CannotPort("a declaration crosses the end of a conditional")
        depth += (piece.role is Role.OPEN) - (piece.role is Role.CLOSE)
    if depth:
        raise CannotPort("a declaration crosses the start of a conditional")


def _with_comments(
    source: Source, found: list[tuple[int, int, Piece]]
) -> Iterator[tuple[int, int, Piece, int | None]]:
    """Each piece with its comments and its old index, and between them the lone comments."""
    text, waiting = source.text, source.comments[::-1]
    limits = [start for start, _, _ in found] + [len(text)]
    for index, limit in enumerate(limits):
        run: list[int] = []
        while waiting and waiting[-1].start < limit:
            comment = waiting.pop()
            run = [run[0] if run else comment.start, comment.end]
            following = min(waiting[-1].start, limit) if waiting else limit
            if following == len(text) or text.count("\n", comment.end, following) > 1:
                yield run[0], run[1], Piece(Role.BANNER), None
                run = []
        if index == len(found):
            return
        start, end, piece = found[index]
        while waiting and waiting[-1].start < limits[index + 1]:
            if "\n" in text[end : waiting[-1].start]:
                break
            end = max(end, waiting.pop().end)
        yield run[0] if run else start, end, piece, index


@lru_cache(maxsize=64)
def outline(text: str) -> tuple[tuple[Piece, ...], str]:
    """The pieces and the white space after them. Joined, they give back `text` exactly."""
    source = Source(text)
    pieces: list[Piece] = []
    renumbered: dict[int, int] = {}
    position = 0
    for start, end, piece, old in _with_comments(source, _Reader(source, Macros(text)).read()):
        if old is None:
            within = _open_blocks(pieces)
        else:
            renumbered[old] = len(pieces)
            within = tuple(renumbered[opener] for opener in piece.within)
        pieces.append(replace(piece, gap=text[position:start], text=text[start:end], within=within))
        position = end
    return tuple(pieces), text[position:]


def _open_blocks(pieces: Sequence[Piece]) -> tuple[int, ...]:
    if not pieces:
        return ()
    last = pieces[-1]
    return last.within[:-1] if last.role is Role.CLOSE else last.within
