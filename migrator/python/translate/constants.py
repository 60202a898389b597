"""Reads constant numbers, unless another build of the project may give them other values."""

from __future__ import annotations

import re

from migrator.cpp.typed.node import Node
from migrator.python.translate import code
from migrator.python.translate.value_types import ValueType

LITERALS = ("INTEGER_LITERAL", "FLOATING_LITERAL", "CXX_BOOL_LITERAL_EXPR", "CHARACTER_LITERAL")
_STANDARD_LIMITS = re.compile(r"U?(INT|L?LONG)\d*_M|FLT_|DBL_|SIZE_MAX|__")


def read_number(node: Node, type_: ValueType) -> code.Expression:
    value = node.value
    if value is None:
        return code.Unknown(type_, f"`{node.name}`, which is no constant")
    if _depends_on_the_build(node, node.tree.expanded(node.tree.location(node.cursor))):
        return code.Unknown(type_, "a constant that an #if or the build decides")
    if type_.is_unsigned and isinstance(value, int):
        value %= 1 << type_.bits
    return code.Constant(type_, bool(value) if type_.kind == "bool" else value)


def _depends_on_the_build(node: Node, use: tuple[str, int]) -> bool:
    """Whether the constant comes from a compiler flag, or from under an #if that `use` is not."""
    tree = node.tree
    for part in node.walk():
        location = tree.location(part.cursor)
        (path, offset), (used_in, used_at) = tree.spelled(location), tree.expanded(location)
        if part.kind in LITERALS and not path and used_in in tree.texts:
            return not _STANDARD_LIMITS.match(tree.texts[used_in], used_at)
        if path in tree.texts:
            source = tree.source(path)
            for branch in source.branches_at(offset):
                if not (
                    source.is_guard(branch)
                    or (use[0] == path and branch.start < use[1] < branch.end)
                ):
                    return True
        target = part.declaration if part.kind == "DECL_REF_EXPR" else None
        if target and target.in_project and target.kind in ("VAR_DECL", "ENUM_CONSTANT_DECL"):
            if target.initializer and _depends_on_the_build(target.initializer, use):
                return True
    return False
