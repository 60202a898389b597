"""Finds the file behind an import, and tells cheaply which names of a file may stand for ops."""

from __future__ import annotations

import ast
import posixpath
import re
import warnings
from functools import lru_cache

from migrator.core.errors import MigrateError
from migrator.core.workspace import Workspace, readable

_SOURCE_FOLDERS = ("src", "python")
_OPS_NAMESPACE = re.compile(r"torch\.ops\b|\bLibrary\(")
_WORD = re.compile(r"\w+")
_FILES_CACHED = 1024


def text_of(workspace: Workspace, path: str) -> str:
    """The file as ordinary text, or "" if it cannot be read."""
    try:
        return readable(workspace.read(path))
    except MigrateError:
        return ""


def parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def module_file(workspace: Workspace, importer: str, module: str) -> str:
    """The project's file for a module name, which may start with dots, or "" if it has none."""
    name = module.lstrip(".")
    folder = posixpath.dirname(importer)
    if level := len(module) - len(name):
        roots = [posixpath.normpath(posixpath.join(folder, *[".."] * (level - 1)))]
    elif name.partition(".")[0] == "torch":
        return ""
    else:
        parts = folder.split("/")
        above = ("/".join(parts[:length]) for length in range(len(parts), -1, -1))
        roots = [root for root in above if not workspace.exists(_join(root, "__init__.py"))]
        roots += ["", *_SOURCE_FOLDERS]
    for root in roots:
        stem = _join(root, *name.split("."))
        for path in (_join(stem, "__init__.py"), f"{stem}.py"):
            if not path.startswith("../") and workspace.exists(path):
                return path
    return ""


def _join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def submodule(module: str, name: str) -> str:
    return module + name if module.endswith(".") else f"{module}.{name}"


@lru_cache(maxsize=_FILES_CACHED)
def _bindings(text: str) -> tuple[list[tuple[str, str, str]], list[tuple[str, str]]]:
    """Imports as (module, name, local name), and module-level assignments as (name, value)."""
    imports: list[tuple[str, str, str]] = []
    assignments: list[tuple[str, str]] = []
    tree = parsed(text)
    pending: list[tuple[ast.AST, bool]] = [(tree, True)] if tree else []
    while pending:
        node, at_top = pending.pop()
        match node:
            case ast.Import():
                imports += [(alias.name, "", alias.asname or "") for alias in node.names]
            case ast.ImportFrom():
                module = "." * node.level + (node.module or "")
                imports += [(module, x.name, x.asname or x.name) for x in node.names]
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                assignments += [(name, ast.unparse(value))] if at_top and value else []
            case ast.ClassDef(name) if any(
                getattr(x, "name", "") == "__getattr__" for x in node.body
            ):
                assignments.append((name, ast.unparse(node)))
            case _:
                at_top &= not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
                children = ast.iter_child_nodes(node)
                pending += [(x, at_top) for x in children if not isinstance(x, ast.expr)]
    return imports, assignments[::-1]


class Aliases:
    """Overestimates the module-level names that stand for an op, its namespace or a library."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._found: dict[str, set[str]] = {}

    def of(self, path: str) -> set[str]:
        """Includes the aliases of each module that the file imports whole."""
        if path in self._found:
            return self._found[path]
        names = self._found[path] = set()
        imports, assignments = _bindings(text_of(self._workspace, path))
        for module, name, local in imports:
            if (module, name) == ("torch", "ops") or f"{module}.".startswith("torch.ops."):
                names.add(local or "ops")
                continue
            exported = self._of_module(path, module)
            if name in ("", "*"):
                names |= exported
            elif name in exported:
                names.add(local)
            else:
                names |= self._of_module(path, submodule(module, name))
        for name, value in assignments:
            if _OPS_NAMESPACE.search(value) or names.intersection(_WORD.findall(value)):
                names.add(name)
        return names

    def _of_module(self, importer: str, module: str) -> set[str]:
        path = module_file(self._workspace, importer, module)
        return set(self.of(path)) if path else set()
