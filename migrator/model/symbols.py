"""The functions, variables and types that one source declares, defines and uses."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from migrator.core.span import Span


class SymbolKind(StrEnum):
    FUNCTION = "function"
    VARIABLE = "variable"
    TYPE = "type"


class Symbol(NamedTuple):
    """One declaration outside a function body. The overloads of a function share a key."""

    key: str  # its qualified name, and "@path" if other files cannot link to it
    kind: SymbolKind
    span: Span
    is_retyped: bool  # the port changes its signature, its type or its layout
    is_live: bool  # the source's object file has it even if nothing in the source uses it
    copy_id: str = ""  # equal for the copies of an inline function, template or class
    has_state: bool = False  # it is a variable that can change, or a function with a static one

    @property
    def name(self) -> str:
        return self.key.partition("@")[0]


class Use(NamedTuple):
    user: str  # the key of the symbol in which the use stands, or ""
    span: Span
    used: str
    kind: SymbolKind  # of the symbol that is used


@dataclass
class Links:
    """The symbols of one source and of the project's headers that it includes."""

    defined: dict[str, bool] = field(default_factory=dict)  # for other files: whether it is retyped
    needed: set[str] = field(default_factory=set)  # declared here, defined in another file
    symbols: set[Symbol] = field(default_factory=set)
    uses: set[Use] = field(default_factory=set)
    legacy_users: set[str] = field(default_factory=set)  # the symbols whose code names ATen's

    @cached_property
    def references(self) -> set[tuple[str, Span, str]]:
        """The uses of functions, each as caller, place and callee."""
        return {use[:3] for use in self.uses if use.kind is SymbolKind.FUNCTION}


def last_name(key: str) -> str:
    """The word by which code spells the symbol."""
    return key.partition("@")[0].rpartition("::")[2].lstrip("~")
