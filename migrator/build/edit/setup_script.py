"""The steps from which edits of a `setup.py` are made."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from migrator.build.info import Extension
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace, as_bytes
from migrator.python.editing import PythonFile, dotted, keyword

_SELF_CONTAINED = ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.List | ast.ListComp
_Import = ast.Import | ast.ImportFrom
# The parameters of setuptools' `Extension` that may be given by position.
_POSITIONAL = ("name", "sources", "include_dirs", "define_macros")


@contextmanager
def editing(workspace: Workspace, script: str) -> Iterator[PythonFile]:
    file = PythonFile(workspace, script)
    yield file
    file.save()


def declaring_scripts(libraries: Iterable[Extension]) -> list[str]:
    """The files that hold the libraries' calls or commands, which may be helpers of the build."""
    return sorted({site.script for library in libraries for site in library.sites})


def extension_calls(file: PythonFile, libraries: Iterable[Extension]) -> list[ast.Call]:
    """The calls in this file that declare the libraries."""
    sites = {site for library in libraries for site in library.sites}
    calls = (node for node in ast.walk(file.tree) if isinstance(node, ast.Call))
    return [x for x in calls if (file.path, x.lineno, x.end_lineno, x.col_offset) in sites]


def setup_calls(file: PythonFile) -> list[ast.Call]:
    calls = (node for node in ast.walk(file.tree) if isinstance(node, ast.Call))
    found = [call for call in calls if dotted(call.func).rpartition(".")[2] == "setup"]
    if not found:
        raise CannotPort(f"{file.path} leaves the call of `setup` to another file")
    return found


def argument(file: PythonFile, call: ast.Call, name: str) -> ast.expr | None:
    """The expression that gives an argument, or None if the call surely leaves it out."""
    by_position = dict(zip(_POSITIONAL, call.args, strict=False))
    if name in _POSITIONAL and any(isinstance(value, ast.Starred) for value in call.args):
        by_position = {}
    if value := keyword(call, name) or by_position.get(name):
        return value
    if all(given.arg for given in call.keywords):
        return None
    # It may come through `**`, from the one place that gives the name a value.
    values = list(_values_named(file, name))
    if len(values) > 1 or (not values and re.search(rf"[\"']{name}[\"']", file.text)):
        raise CannotPort(f"{file.path}:{call.lineno} may get `{name}` through `**`")
    return values[0] if values else None


def _values_named(file: PythonFile, name: str) -> Iterator[ast.expr]:
    for node in ast.walk(file.tree):
        match node:
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                yield from (value for key, value in pairs if getattr(key, "value", 0) == name)
            case ast.keyword(arg=key) | ast.Assign([ast.Subscript(slice=ast.Constant(key))]):
                yield from [node.value] if key == name else []


def append_to_argument(file: PythonFile, call: ast.Call, name: str, item: str) -> None:
    """Add an item to a list that the call takes, without changing a list that others share."""
    value = argument(file, call, name)
    if value is None:
        file.add(call, f"{name}=[{item}]")
    elif isinstance(value, ast.List):
        file.add(value, item)
    elif isinstance(value, ast.Constant):
        file.replace(value, f"[{item}]")
    else:
        own = operand(file, value)
        own = f"({own} or [])" if name != "sources" and _may_be_none(file, value) else own
        file.replace(value, at_line_of(file, value, f"[*{own}, {item}]"))


def operand(file: PythonFile, value: ast.expr) -> str:
    """The expression's text, in parentheses if an operator next to it could split it."""
    text = dedented(file, value)
    return text if isinstance(value, _SELF_CONTAINED) else f"({text})"


def dedented(file: PythonFile, value: ast.expr) -> str:
    """The expression's text, indented as if its first line began at the margin."""
    text = file.source(value)
    has_long_string = '"""' in text or "'''" in text
    return text if has_long_string else text.replace(f"\n{file.indent(value)}", "\n")


def at_line_of(file: PythonFile, node: ast.expr, code: str) -> str:
    """Indent code for the line of the node. `PythonFile` adds the statement's own indentation."""
    statement = next(parent for parent in file.ancestors(node) if isinstance(parent, ast.stmt))
    return code.replace("\n", "\n" + file.indent(node).removeprefix(file.indent(statement)))


def _may_be_none(file: PythonFile, value: ast.expr) -> bool:
    values = assigned_values(file, value) if isinstance(value, ast.Name) else [value]
    return not values or not all(isinstance(x, ast.List | ast.ListComp | ast.BinOp) for x in values)


def assigned_values(file: PythonFile, variable: ast.expr) -> list[ast.expr]:
    """What the file assigns to the variable, anywhere."""
    assignments = (node for node in ast.walk(file.tree) if isinstance(node, ast.Assign))
    return [x.value for x in assignments if ast.unparse(variable) in map(dotted, x.targets)]


def unused_name(text: str, wanted: str) -> str:
    while re.search(rf"(?<![\w\"'-]){wanted}\b", text):
        wanted += "_"
    return wanted


def define_constant(
    workspace: Workspace, script: str, name: str, code: str, needs: str = ""
) -> None:
    """Put a name's definition below the imports. `needs` is a standard module that it uses."""
    file = PythonFile(workspace, script)
    uses = (x.lineno for x in ast.walk(file.tree) if isinstance(x, ast.Name) and x.id == name)
    first_use = min(uses, default=len(file.text))
    imports = [x for x in file.tree.body if isinstance(x, _Import) and x.lineno < first_use]
    line = (imports[-1].end_lineno or 0) if imports else file.tree.body[0].lineno - 1
    lines = workspace.read(script).split("\n")
    above = [""] if imports else []
    below = [""] if lines[line].strip() else []
    code = code.removesuffix("\n") if lines[line : line + 2] == ["", ""] else code
    lines[line:line] = [*above, as_bytes(code), *below]
    if needs and f"import {needs}" not in map(ast.unparse, imports):
        at, text = _place_of_import(imports, needs) if imports else (line, f"import {needs}\n")
        lines.insert(at, text)
    workspace.write(script, "\n".join(lines))


def _place_of_import(imports: list[_Import], module: str) -> tuple[int, str]:
    """The line index and the text that put a standard module among the others, in isort's order."""

    def top_name(statement: _Import) -> str:
        named = (
            statement.module if isinstance(statement, ast.ImportFrom) else statement.names[0].name
        )
        return (named or "").partition(".")[0]

    standard = [x for x in imports if top_name(x) in sys.stdlib_module_names - {"distutils"}]
    earlier = [x for x in standard if top_name(x) == "__future__"]
    earlier += [x for x in standard if isinstance(x, ast.Import) and top_name(x) < module]
    if earlier:
        return earlier[-1].end_lineno or 0, f"import {module}"
    return (standard or imports)[0].lineno - 1, f"import {module}" + ("" if standard else "\n")
