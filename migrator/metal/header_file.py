"""Reads a header that holds one Metal source: its variable, and what else it declares."""

from __future__ import annotations

from dataclasses import dataclass

from migrator.core.errors import MigrateError
from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import lex
from migrator.metal import headers
from migrator.metal.literal import Embedded, embedded_shaders


@dataclass(frozen=True)
class HeaderFile:
    path: str
    text: str
    string: Embedded
    name: str  # of the variable that holds the string
    is_text: bool  # the variable is the text itself, not a library made from it
    namespace: tuple[str, ...]
    start: int  # of the variable's declaration
    end: int
    rest: tuple[str, ...]  # the tokens of all else that it declares

    @classmethod
    def read(cls, path: str, text: str) -> HeaderFile:
        strings, run = embedded_shaders(text), lex(text).code
        at = run.index_at(strings[0].start) if len(strings) == 1 else 0
        last = at + 1 + (run.text(at - 1) == "(")
        if run.text(at - 1) not in ("=", "(") or run.text(last) != ";":
            raise MigrateError(
                f"{path} is not one variable that holds one raw string of Metal source; "
                "make it so, or rename the file to leave it out"
            )
        named = headers.holder_index(run, at)
        first = next((i + 1 for i in range(named, -1, -1) if run.text(i) in (";", "{", "}")), 0)
        namespace, rest = _outline(run, first, last)
        span = run.tokens[first].start, run.tokens[last].end
        is_text = run.text(at - 1) == "="
        return cls(path, text, strings[0], run.text(named), is_text, namespace, *span, rest)

    def can_stand_for(self, other: HeaderFile) -> bool:
        """Whether code that includes `other` finds all that it needs here."""
        if other.rest or not (self.is_text and other.is_text):
            same_name = self.name == other.name or other.name not in other.rest
            shapes = {(header.rest, header.namespace, header.is_text) for header in (self, other)}
            return same_name and len(shapes) == 1
        return True

    def holding(self, metal: str) -> str:
        """The text with other Metal source, and a name to fit unless its own code uses the old."""
        if self.name in self.rest or not self.is_text:
            return self.string.replaced(self.text, metal)
        declared = headers.declaration(headers.MERGED, metal, self.string.delimiter)
        return self.text[: self.start] + declared + self.text[self.end :]


def _outline(run: Run, first: int, last: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The namespaces around a declaration, and the other declarations' tokens."""
    namespaces: list[str] = []
    skipped = set(range(first, last + 1))
    for index in range(len(run)):
        opener = next((i for i in range(index, len(run)) if run.text(i) in ("{", ";")), index)
        if run.text(index) == "namespace" and run.text(opener) == "{":
            close = run.partner.get(opener, len(run))
            skipped |= {*range(index, opener + 1), close}
            if opener < first < close:
                namespaces += (run.text(i) for i in range(index + 1, opener) if run.is_name(i))
    return tuple(namespaces), tuple(run.text(i) for i in range(len(run)) if i not in skipped)
