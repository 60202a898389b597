"""Finds again, in a script that is to be edited, the calls that the build reader saw."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from migrator.api import MigrateError
from migrator.api.build import Site
from migrator.api.python import PythonFile, dotted


def calls_at(file: PythonFile, sites: Iterable[Site]) -> list[ast.Call]:
    """The extensions' calls. Where calls share their lines, the callee's name must tell."""
    calls = [node for node in ast.walk(file.tree) if isinstance(node, ast.Call)]
    found = []
    for site in dict.fromkeys(sites):
        there = [x for x in calls if (x.lineno, x.end_lineno) == (site.first, site.last)]
        named = [x for x in there if dotted(x.func).lower().endswith("extension")]
        if not named and len(there) != 1:
            raise MigrateError(f"the extension's call at {file.path}:{site.first} is not plain")
        found += named or there
    return found


def setup_calls(file: PythonFile) -> list[ast.Call]:
    calls = (node for node in ast.walk(file.tree) if isinstance(node, ast.Call))
    return [call for call in calls if dotted(call.func).rpartition(".")[2] == "setup"]


def values_of(file: PythonFile, variable: ast.expr) -> list[ast.expr]:
    """What the file assigns to the variable, anywhere."""
    assigned = (node for node in ast.walk(file.tree) if isinstance(node, ast.Assign))
    return [x.value for x in assigned if ast.unparse(variable) in map(dotted, x.targets)]
