"""Brings a project's Python into line with an op that has gained a last argument."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from migrator.api import Finding, MigrateError, fix, is_aside
from migrator.api.python import Function, PythonFile, dotted, keyword
from migrator_rules.lift.determinism.schemas import SpelledSchema
from migrator_rules.lift.python_uses import Scripts


def fill_in(
    scripts: Scripts, op: str, schema: SpelledSchema, name: str, value: str
) -> Iterator[Finding]:
    for uses in scripts.uses(op, aside=True):
        file = uses.file
        if uses.escapes and not is_aside(file.path):
            raise MigrateError(f"{file.path}:{uses.escapes[0]} hands {op} on as a value")
        for role, call, functions in uses.registrations:
            if schema.ends_in_keywords and functions:
                raise MigrateError(f"{op} has keyword-only arguments and Python kernels")
            if role == "autograd" and not dotted(call.func).endswith("impl"):
                _extend_autograd(file, call, functions, len(schema.parameters))
            else:
                for function in functions:
                    _extend_kernel(file, function, name)
        for call in uses.calls:
            owner = next((x for x in file.ancestors(call) if isinstance(x, Function)), None)
            registered = any(owner in found.functions for found in uses.registrations)
            if not (registered and any(isinstance(x, ast.Starred) for x in call.args)):
                file.add(call, f"{name}={value}")
                file.require_import("torch")
                yield fix(at=file.span(call))


def _extend_kernel(file: PythonFile, function: Function, name: str) -> None:
    """The dispatcher leaves out a last argument that has its default value."""
    if not function.args.vararg:
        file.add(function, f"{name}=False")


def _extend_autograd(
    file: PythonFile, call: ast.Call, functions: list[Function], inputs: int
) -> None:
    """A backward that needs no context, such as one that only refuses, may be out of sight."""
    setup, backward = keyword(call, "setup_context"), keyword(call, "backward") or call.args[-1]
    named = {function.name: function for function in functions}
    if setup is not None:
        if not {dotted(setup), dotted(backward)} <= named.keys():
            raise MigrateError(f"the autograd functions of {file.path}:{call.lineno} lie elsewhere")
        _extend_setup(file, named[dotted(setup)])
    if dotted(backward) in named:
        _extend_backward(file, named[dotted(backward)], inputs)


def _extend_setup(file: PythonFile, setup: Function) -> None:
    inputs = [parameter.arg for parameter in setup.args.args[1:2]]
    for node in ast.walk(setup):
        if isinstance(node, ast.Name) and node.id in inputs:
            match file.parents[node]:
                case ast.Assign([ast.Tuple() | ast.List() as names]) if not _has_star(names.elts):
                    file.add(names, "_")
                case ast.Subscript(slice=ast.Constant() | ast.Slice(upper=ast.Constant())):
                    continue
                case _:
                    raise MigrateError(
                        f"{file.path}:{node.lineno} takes the op's inputs as a whole"
                    )


def _extend_backward(file: PythonFile, backward: Function, inputs: int) -> None:
    """The backward of an op with one input may return its gradient bare."""
    for node in ast.walk(backward):
        owner = next((x for x in file.ancestors(node) if isinstance(x, Function)), None)
        if isinstance(node, ast.Return) and node.value and owner is backward:
            if isinstance(node.value, ast.Tuple):
                file.add(node.value, "None")
            else:
                gradients = file.source(node.value)
                file.replace(
                    node.value, f"({gradients if inputs == 1 else f'*({gradients})'}, None)"
                )


def _has_star(names: list[ast.expr]) -> bool:
    return any(isinstance(name, ast.Starred) for name in names)
