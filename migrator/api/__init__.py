"""All that a rule needs. docs/writing-a-rule.md walks through it.

A handler is a generator of findings. In the keys of a trigger, `*` matches anything, and no key
matches everything. A `fallback` handler runs only where no other handler found anything.
"""

from migrator.core.edits import Operation, Rewrite, rewrites_between
from migrator.core.errors import CannotPort, MigrateError
from migrator.core.finding import (
    Detached,
    Edit,
    Fact,
    Finding,
    Helper,
    IfUncalled,
    Superseded,
    change,
    fix,
    keep,
    manual,
    note,
    refusal,
    remove,
    replace,
    span_of,
)
from migrator.core.outcome import Level
from migrator.core.release import DEFAULT_FLOOR, PYBIND_FLOOR, Release
from migrator.core.request import Request
from migrator.core.span import Span, Unplaced
from migrator.core.workspace import Workspace, as_bytes, readable
from migrator.cpp.lex.outline import declarations_at
from migrator.cpp.lex.run import PRECEDENCE, Run
from migrator.cpp.lex.source import Directive, Source, lex, lex_directives
from migrator.cpp.lex.tokens import Token, bare_code, code_tokens, quote, string_value
from migrator.cpp.parse.toolchain import find_toolchain
from migrator.cpp.surface import Parameter, Signature, Surface, offered, tabled_releases
from migrator.cpp.typed.call import Call
from migrator.cpp.typed.lexical import Macro, Name, Piece
from migrator.cpp.typed.node import FUNCTIONS, Node
from migrator.cpp.typed.placing import site_of
from migrator.cpp.typed.retyping import is_retyped
from migrator.cpp.typed.types import Type
from migrator.cpp.typed.unit import Unit, function_key
from migrator.engine.compose.composer import compose
from migrator.engine.compose.support import SupportHeader
from migrator.engine.floors import backend_of, floor_of
from migrator.engine.merge import merge
from migrator.engine.port import Port
from migrator.engine.registry import Phase, Trigger
from migrator.model.binders import read_all
from migrator.model.files import HEADERS
from migrator.model.includes import is_legacy_header, is_pybind_header, relative_include
from migrator.model.ops import Op
from migrator.model.project import Project
from migrator.model.python_side import PythonSide, is_aside
from migrator.model.registrations import (
    CONSTANT_PREFIX,
    PYTHON_MODULE,
    Registration,
    module_namespace,
)
from migrator.model.schema import Argument, Schema, parse_schema
from migrator.model.symbols import Links, Symbol, SymbolKind, Use

__all__ = [
    "CONSTANT_PREFIX",
    "DEFAULT_FLOOR",
    "FUNCTIONS",
    "HEADERS",
    "PRECEDENCE",
    "PYBIND_FLOOR",
    "PYTHON_MODULE",
    "Argument",
    "Call",
    "CannotPort",
    "Detached",
    "Directive",
    "Edit",
    "Fact",
    "Finding",
    "Helper",
    "IfUncalled",
    "Level",
    "Links",
    "Macro",
    "MigrateError",
    "Name",
    "Node",
    "Op",
    "Operation",
    "Parameter",
    "Phase",
    "Piece",
    "Port",
    "Project",
    "PythonSide",
    "Registration",
    "Release",
    "Request",
    "Rewrite",
    "Run",
    "Schema",
    "Signature",
    "Source",
    "Span",
    "Superseded",
    "SupportHeader",
    "Surface",
    "Symbol",
    "SymbolKind",
    "Token",
    "Type",
    "Unit",
    "Unplaced",
    "Use",
    "Workspace",
    "as_bytes",
    "backend_of",
    "bare_code",
    "change",
    "code_tokens",
    "compose",
    "declarations_at",
    "find_toolchain",
    "fix",
    "floor_of",
    "function_key",
    "is_aside",
    "is_legacy_header",
    "is_pybind_header",
    "is_retyped",
    "keep",
    "lex",
    "lex_directives",
    "manual",
    "merge",
    "module_namespace",
    "note",
    "offered",
    "on_call",
    "on_macro",
    "on_name",
    "on_node",
    "on_project",
    "on_text",
    "on_unit",
    "parse_schema",
    "quote",
    "read_all",
    "readable",
    "refusal",
    "relative_include",
    "remove",
    "replace",
    "rewrites_between",
    "site_of",
    "span_of",
    "string_value",
    "tabled_releases",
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


def on_project(order: Phase | int = 50) -> Trigger:
    """`(port)` once, in that phase. A plain number makes the handler a phase by itself."""
    return Trigger("project", order=order)
