"""Finds the calls of `setup` in a script."""

from __future__ import annotations

import ast

from migrator.api.python import PythonFile, dotted


def setup_calls(file: PythonFile) -> list[ast.Call]:
    calls = (node for node in ast.walk(file.tree) if isinstance(node, ast.Call))
    return [call for call in calls if dotted(call.func).rpartition(".")[2] == "setup"]
