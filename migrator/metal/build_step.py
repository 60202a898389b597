"""Takes the step that compiles `.metal` files into a `.metallib` out of a Python build script."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from migrator.core.errors import CannotPort

_PRODUCT = re.compile(r"\bxcrun\b|metallib|\.air\b")
_BUILDS = re.compile(
    r"super|setup|\w*Extension|\w*build_ext\w*|build_py|build|install|develop|run_command"
)
_Function = ast.FunctionDef


def runs_metal_compiler(text: str) -> bool:
    return "xcrun" in text and "metal" in text


def passes_macros(text: str) -> bool:
    """Whether a command for Metal's compiler has a `-D`, which the embedded source would lack."""
    commands = re.findall(r"xcrun.{0,40}?\bmetal\b[^\])]*", text, re.DOTALL)
    return any(re.search(r"""["'\s]-D""", command) for command in commands)


def without_metallib_step(text: str) -> str:
    """The script less that step and what only served it. Raises `CannotPort` if more needs it."""
    try:
        tree = ast.parse(text.encode("latin-1"))
    except SyntaxError:
        raise CannotPort("it is not valid Python") from None
    gone = _step(tree)
    gone |= _left_unused(tree, gone)
    return _without(text, tree, gone)


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    return (inner for inner in ast.walk(node) if isinstance(inner, ast.stmt))


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    """The variables that the node reads or writes, and the methods of `self` that it names."""
    found = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}
    members = (n for n in ast.walk(node) if isinstance(n, ast.Attribute))
    own = (n for n in members if isinstance(n.ctx, context) and ast.unparse(n.value) == "self")
    return found | {member.attr for member in own}


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _Function):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    return _names(statement, ast.Store)


def _builds(statement: ast.stmt) -> bool:
    """Whether the statement has a part in building anything but the shaders."""
    callees = (ast.unparse(n.func) for n in ast.walk(statement) if isinstance(n, ast.Call))
    is_class = isinstance(statement, ast.ClassDef)
    return is_class or any(_BUILDS.fullmatch(part) for c in callees for part in c.split("."))


def _units(block: ast.AST) -> Iterator[tuple[ast.AST, ast.stmt]]:
    """The largest statements that can go whole, each with the function or module that it is in."""
    pending = [(block, child) for child in ast.iter_child_nodes(block)]
    while pending:
        scope, node = pending.pop(0)
        if isinstance(node, ast.stmt) and not _builds(node):
            yield scope, node
        elif not isinstance(node, ast.expr):
            inner = node if isinstance(node, _Function) else scope
            pending += [(inner, child) for child in ast.iter_child_nodes(node)]


def _names_a_product(statement: ast.stmt) -> bool:
    """A list of package data, such as `["*.metallib"]`, is no part of the step."""
    strings = (n.value for n in ast.walk(statement) if isinstance(n, ast.Constant))
    is_data = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.List | ast.Dict)
    pattern = "xcrun" if is_data else _PRODUCT
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return not is_docstring and any(isinstance(s, str) and re.search(pattern, s) for s in strings)


def _step(tree: ast.Module) -> set[ast.stmt]:
    """The statements that name the compiler or its products, and all that use their results."""
    units = list(_units(tree))
    gone = {statement for _, statement in units if _names_a_product(statement)}
    for statement in gone:
        if re.search(r"show-sdk|\bclang|swiftc", ast.unparse(statement)):
            raise CannotPort("it runs xcrun for more than the shaders")
    while True:
        users = {
            user
            for scope, statement in units
            if statement in gone
            for user in _readers(scope, _defined_by(statement), gone)
        }
        if not users:
            return gone
        for user in users:
            holder = next((unit for _, unit in units if user in _statements(unit)), None)
            if holder is None:
                raise CannotPort(f"line {user.lineno} uses what that step makes")
            gone.add(holder)


def _readers(scope: ast.AST, names: set[str], gone: set[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that stay and read one of the names, not counting the statements in them."""
    pending: list[ast.AST] = [scope]
    while pending:
        node = pending.pop()
        children = [child for child in ast.iter_child_nodes(node) if child not in gone]
        nested = [child for child in children if any(_statements(child))]
        own = (child for child in children if child not in nested)
        if isinstance(node, ast.stmt) and any(_names(child, ast.Load) & names for child in own):
            yield node
        pending += nested


def _left_unused(tree: ast.Module, step: set[ast.stmt]) -> set[ast.stmt]:
    """The variables, imports and messages that served only the step."""
    units, gone = list(_units(tree)), set(step)
    gone |= {
        unit for _, unit in units if re.match(r"print\(.*(?i:metal|shader)", ast.unparse(unit))
    }
    while True:
        served = {name for statement in gone for name in _names(statement, ast.Load)}
        unused = {
            unit
            for scope, unit in units
            if unit not in gone and isinstance(unit, ast.Assign | ast.Import | ast.ImportFrom)
            if (names := _defined_by(unit)) and names <= served
            if not any(_readers(scope, names, gone))
        }
        if not unused:
            return gone
        gone |= unused


def _without(text: str, tree: ast.Module, gone: set[ast.stmt]) -> str:
    lines = re.findall(r".*\n|.+", text)
    blocks = [getattr(n, part, None) for n in ast.walk(tree) for part in ("body", "orelse")]
    emptied = {b[0] for b in blocks if isinstance(b, list) and b and gone.issuperset(b)}
    for statement in sorted(gone, key=lambda statement: -statement.lineno):
        decorators = getattr(statement, "decorator_list", [])
        first, end = min(n.lineno for n in (statement, *decorators)) - 1, statement.end_lineno or 0
        indent = lines[statement.lineno - 1][: statement.col_offset]
        if indent.strip() or lines[end - 1][statement.end_col_offset :].strip()[:1] not in "#":
            raise CannotPort(f"line {statement.lineno} holds more than that step")
        while first and lines[first - 1].lstrip().startswith("# "):
            first -= 1
        follows_gap = not first or lines[first - 1].strip() == "" or lines[first - 1][-2:] == ":\n"
        while follows_gap and end < len(lines) and not lines[end].strip():
            if (
                end + 1 < len(lines)
                and lines[end + 1].strip()
                and lines[end + 1][: len(indent)].strip()
            ):
                break
            end += 1
        lines[first:end] = [f"{indent}pass\n"] * (statement in emptied)
    return "".join(lines)
