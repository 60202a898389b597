"""Writes the Python module that loads the legacy library, or stands in for it."""

from __future__ import annotations

import ast
import json
import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from jinja2 import Environment, PackageLoader

from migrator.build.info import Extension
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace, as_bytes
from migrator.engine.split.files import SUFFIX
from migrator.model.ops import QUANTIZED, backend_of
from migrator.model.project import Project
from migrator.model.registrations import Registration
from migrator.python.editing import PythonFile


class _MissingOp(NamedTuple):
    namespace: str
    name: str  # with its overload name
    is_defined_here: bool  # False if the stable library keeps the definition
    schema: str  # "" if torch infers it
    keys: tuple[str, ...]  # the dispatch keys whose calls fail


def fallback_module(library: Extension) -> str:
    return f"{library.name}_fallback"


def write_fallback(
    project: Project, workspace: Workspace, library: Extension, moved: Sequence[Registration]
) -> str:
    """Return the path of the new file."""
    module = fallback_module(library).rpartition(".")[2]
    path = posixpath.normpath(posixpath.join(library.directory, f"{module}.py"))
    if workspace.exists(path):
        raise CannotPort(f"{path} exists, and the split would replace it", "Rename that file.")
    dispatched = [registration for registration in moved if registration.kind in ("def", "impl")]
    environment = Environment(
        loader=PackageLoader(__package__), trim_blocks=True, keep_trailing_newline=True
    )
    text = environment.get_template("fallback.py.j2").render(
        stable=library.name,
        legacy=library.name + SUFFIX,
        binds=len(dispatched) < len(moved),
        ops=list(_missing_ops(project, dispatched)),
        quoted=json.dumps,
    )
    workspace.write(path, as_bytes(text))
    if dispatched:
        _import_with_package(workspace, library, module)
    return path


def _missing_ops(project: Project, moved: Sequence[Registration]) -> Iterator[_MissingOp]:
    by_overload: dict[tuple[str, str], list[Registration]] = {}
    for entry in moved:
        spelled = project.text(entry.path)[entry.start : entry.end]
        overload = re.search(rf'[":]{entry.name}(\.\w+)?', spelled)
        name = entry.name + ((overload and overload[1]) or "")
        by_overload.setdefault((entry.op.partition("::")[0], name), []).append(entry)
    for (namespace, name), found in by_overload.items():
        schemas = [entry.schema for entry in found if entry.kind == "def"]
        is_quantized = all(backend_of(entry) == QUANTIZED for entry in found)
        keys = tuple(x.key for x in found) if is_quantized else ("CompositeExplicitAutograd",)
        yield _MissingOp(namespace, name, bool(schemas), "".join(schemas[:1]), keys)


def _import_with_package(workspace: Workspace, library: Extension, module: str) -> None:
    """Nothing imports a library of ops, so the package loads it before any of its code runs."""
    path = posixpath.join(library.directory, "__init__.py")
    if "." not in library.name or not workspace.exists(path):
        why = f"{library.name} is in no package whose __init__.py could load a second library"
        raise CannotPort(why, "Move the extension into a package.")
    file = PythonFile(workspace, path)
    line = f"from . import {module}  # noqa: F401  # loads the ops that are not stable yet"
    lead = list(takewhile(_may_come_first, file.tree.body))
    if lead:
        file.insert_after(lead[-1], line)
    elif file.tree.body:
        file.insert_before(file.tree.body[0], line)
    else:
        workspace.write(path, f"{workspace.read(path).rstrip()}\n{line}\n".lstrip())
    file.save()


def _may_come_first(statement: ast.stmt) -> bool:
    """A docstring, or an import of torch or the standard library: none of them can need the ops."""
    if isinstance(statement, ast.Import):
        names = [alias.name for alias in statement.names]
    elif isinstance(statement, ast.ImportFrom) and not statement.level:
        names = [statement.module or ""]
    else:
        return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return all(name.partition(".")[0] in ("torch", *sys.stdlib_module_names) for name in names)
