"""Where a Python file calls an op, and which functions it registers for one."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from migrator.core.workspace import Workspace
from migrator.python.modules import Aliases, parsed, text_of

Extent = tuple[tuple[int, int], tuple[int, int]]  # lines from 1 and columns from 0
_MARKS = (
    r"torch\.ops\b|torch\.library\b|_custom_ops\b|\bLibrary\(|\.impl\("
    r"|\b(register_(fake|meta|auto|kernel|vmap|custom)|impl_abstract)\w*"
)


class OpUse(NamedTuple):
    """`role` is "call", "value" (the op is handed on, so its calls cannot be seen), or the kind
    of registration: "autograd", "fake", "autocast", "kernel", "vmap", "define" or "other".
    """

    op: str  # "namespace::name"; "::name" if the file does not tell the namespace
    role: str
    path: str
    line: int
    function: str  # the function that holds a call, or the one that is registered; may be ""
    extent: Extent = ((0, 0), (0, 0))  # of the call, or of the value
    definitions: tuple[int, ...] = ()  # the `def` lines of the registered functions in this file

    def is_of(self, op: str) -> bool:
        return self.op in (op, f"::{op.rpartition('::')[2]}")


def op_uses(workspace: Workspace, path: str, aliases: Aliases | None = None) -> list[OpUse]:
    """In source order. A file that does not parse has none.

    Pass one `Aliases` for all the files of a project, so that each import is followed once.
    """
    text = text_of(workspace, path)
    names = (aliases or Aliases(workspace)).of(path)
    marks = re.compile("|".join([_MARKS, *(rf"\b{name}\b" for name in sorted(names))]))
    if not marks.search(text) or not (tree := parsed(text)):
        return []
    from migrator.python.use_reader import read_uses  # libcst is slow to import

    return read_uses(workspace, path, _without_unmarked_bodies(text, tree, marks))


def _without_unmarked_bodies(text: str, tree: ast.Module, marks: re.Pattern[str]) -> str:
    """Blank the definitions that can name no op, since libcst is slow. Lines keep their places."""
    lines = text.split("\n")
    stored = re.findall(r"\b(?:self|cls)\.(\w+)\s*=(.*)", text)
    attributes = [f".{name}" for name, value in stored if marks.search(value)]
    pending = list(tree.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first, last = node.body[0].lineno - 1, node.end_lineno or 0
            body, indent = "\n".join(lines[first:last]), lines[first][: node.body[0].col_offset]
            if marks.search(body) or "::" in body or any(name in body for name in attributes):
                pending += node.body if isinstance(node, ast.ClassDef) else []
            elif indent.isspace() and not getattr(node.body[0], "decorator_list", None):
                lines[first:last] = [f"{indent}pass", *[""] * (last - first - 1)]
    return "\n".join(lines)
