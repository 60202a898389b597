"""All that a rule needs. docs/writing-a-rule.md walks through it.

A handler is a generator of findings. In the keys of a trigger, `*` matches anything, and no key
matches everything. A `fallback` handler runs only where no other handler found anything.
"""

from migrator.lex.run import PRECEDENCE, Run
from migrator.lex.source import Source, lex
from migrator.lex.tokens import Token, code_tokens, quote, string_value
from migrator.match.call import Call
from migrator.match.finding import (
    Detached,
    Edit,
    Finding,
    Helper,
    change,
    fix,
    keep,
    manual,
    note,
    remove,
    replace,
    span_of,
)
from migrator.match.lexical import Macro, Name, Piece
from migrator.match.node import Node
from migrator.match.port import Port
from migrator.match.registry import Trigger
from migrator.match.span import Span, Unplaced
from migrator.match.types import Type
from migrator.match.unit import Unit, function_key

__all__ = [
    "PRECEDENCE",
    "Call",
    "Detached",
    "Edit",
    "Finding",
    "Helper",
    "Macro",
    "Name",
    "Node",
    "Piece",
    "Port",
    "Run",
    "Source",
    "Span",
    "Token",
    "Type",
    "Unit",
    "Unplaced",
    "change",
    "code_tokens",
    "fix",
    "function_key",
    "keep",
    "lex",
    "manual",
    "note",
    "on_call",
    "on_macro",
    "on_name",
    "on_node",
    "on_project",
    "on_text",
    "on_unit",
    "quote",
    "remove",
    "replace",
    "span_of",
    "string_value",
]


def on_call(*qualified: str, fallback: bool = False, anywhere: bool = False) -> Trigger:
    """`(call, unit)` for each typed call that the project spells, or `anywhere` at all."""
    return Trigger("call", qualified, fallback, anywhere)


def on_macro(*names: str, fallback: bool = False) -> Trigger:
    """`(macro, unit)` for each use of the identifier, in a parse where it is active if one is."""
    return Trigger("macro", names, fallback)


def on_name(*keys: str, fallback: bool = False) -> Trigger:
    """`(name, unit)` for each name of torch's. Keys leave out `at::`, `c10::` or `torch::`."""
    return Trigger("name", keys, fallback)


def on_node(*kinds: str, fallback: bool = False) -> Trigger:
    """`(node, unit)` for each node of those libclang kinds, such as "VAR_DECL"."""
    return Trigger("node", kinds, fallback)


def on_unit() -> Trigger:
    """`(unit)` once per parse, for a rule that walks the tree itself."""
    return Trigger("unit")


def on_text() -> Trigger:
    """`(unit)` once per source, after every parse."""
    return Trigger("text")


def on_project(order: int = 50) -> Trigger:
    """`(port)` once, after the fixes are in the workspace. Includes are placed at order 80."""
    return Trigger("project", order=order)
