"""Tells which types a port replaces, so that their layout or their mangled name changes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from clang.cindex import CursorKind

from migrator.cpp.typed.node import FUNCTIONS, Node

_REPLACED = re.compile(
    r"\b(at|c10|torch|caffe2|pybind11)::"
    r"|\bid<MTL|\b(NS(String|Error|URL)|MTL(Size|CompileOptions|Function\w+)|dispatch_queue_s)\b"
)
_SAME_IN_STABLE = (
    *("c10::Half", "c10::BFloat16", "c10::complex", "c10::Float8", "c10::ScalarType"),
    *("torch::stable::", "torch::headeronly::"),
)
_ARRAY_TYPES = ("CONSTANTARRAY", "INCOMPLETEARRAY", "DEPENDENTSIZEDARRAY")
_PARTS_OF_A_CLASS = (CursorKind.FIELD_DECL, CursorKind.CXX_BASE_SPECIFIER)
CLASSES = frozenset(
    {"STRUCT_DECL", "CLASS_DECL", "UNION_DECL"}
    | {"CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION"}
)
ALIASES = frozenset({"TYPEDEF_DECL", "TYPE_ALIAS_DECL"})


def is_retyped(declaration: Node) -> bool:
    """Whether the port changes a function's signature, a variable's type or a class's layout."""
    cursor = declaration.cursor
    if declaration.kind in CLASSES:
        types = list(_member_types(cursor))
    elif declaration.kind in FUNCTIONS:
        types = [cursor.result_type, *(parameter.cursor.type for parameter in declaration.params)]
    else:
        types = [cursor.type]
    return any(_holds_torch_type(type_, set()) for type_ in types)


def _holds_torch_type(raw: Any, entered: set[str]) -> bool:
    """It looks into a class that is held by value. A pointer to one is only an address."""
    canonical = raw.get_canonical()
    spelling = canonical.spelling
    if spelling in entered:
        return False
    entered.add(spelling)
    for name in _SAME_IN_STABLE:
        spelling = spelling.replace(name, "")
    if _REPLACED.search(spelling):
        return True
    return any(_holds_torch_type(part, entered) for part in _parts(canonical))


def _parts(canonical: Any) -> Iterator[Any]:
    kind = canonical.kind.name
    if kind in _ARRAY_TYPES:
        yield canonical.get_array_element_type()
    elif kind == "RECORD":
        for index in range(canonical.get_num_template_arguments()):
            yield canonical.get_template_argument_type(index)
        declaration = canonical.get_declaration()
        if not declaration.location.is_in_system_header:
            yield from _member_types(declaration.specialized_template or declaration)


def _member_types(record: Any) -> Iterator[Any]:
    return (child.type for child in record.get_children() if child.kind in _PARTS_OF_A_CLASS)
