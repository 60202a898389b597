"""Edits to a project's Python: `ast` finds the place, and libcst makes the change.

libcst is slow to import and to parse with, so it sees only the top-level statements that change.
"""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from migrator.core.errors import MigrateError
from migrator.core.span import Span
from migrator.core.workspace import Workspace

Located = ast.stmt | ast.expr | ast.arg | ast.keyword
Function = ast.FunctionDef | ast.AsyncFunctionDef
Container = ast.Call | ast.List | ast.Set | ast.Tuple | ast.Dict | Function
_Spreadable = ast.Call | ast.List | ast.Set
DEFAULT_WIDTH = 88


class Change(NamedTuple):
    action: str  # "before", "after", "replace", "add", "drop" or "spread"
    code: str = ""
    item: int = 0  # the index of the one that "add" follows or that "drop" removes
    indent: str | None = None  # of an added item that takes its own line, or of spread brackets


class PythonFile:
    """Changes name nodes of `tree`, and take effect together in `save`. Code is ordinary text."""

    def __init__(self, workspace: Workspace, path: str) -> None:
        self.workspace, self.path = workspace, path
        raw = workspace.read(path).encode("latin-1")
        try:
            self._encoding = tokenize.detect_encoding(io.BytesIO(raw).readline)[0]
            self.text = raw.decode(self._encoding)
        except (SyntaxError, UnicodeError):  # Python lets such bytes pass in comments.
            self._encoding, self.text = "latin-1", raw.decode("latin-1")
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise MigrateError(f"{path} does not parse as Python: {error}") from None
        self._lines = re.findall(r"[^\r\n]*[\r\n]|[^\r\n]+", self.text)
        self._changes: dict[Located, list[Change]] = defaultdict(list)

    # Looking

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def call_at(self, extent: tuple[tuple[int, int], tuple[int, int]]) -> ast.Call | None:
        """The call with the extent that an `OpUse` gives."""
        calls = (x for x in self.parents if isinstance(x, ast.Call) and x.lineno == extent[0][0])
        return next((call for call in calls if self._extent(call) == extent), None)

    def source(self, node: Located) -> str:
        (first, start), (last, end) = self._extent(node)
        text = "".join(self._lines[first - 1 : last])
        return text[start : len(text) - len(self._lines[last - 1]) + end]

    def indent(self, node: Located) -> str:
        """The indentation of the node's first line."""
        line: str = self._lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def span(self, node: Located) -> Span:
        """The node's first line in the file as it was before the run, for a finding."""
        line = self._lines[node.lineno - 1].encode(self._encoding).decode("latin-1")
        with suppress(MigrateError):  # A file that this run made has no earlier text.
            before = self.workspace.original(self.path)
            places = [found.start() for found in re.finditer(re.escape(line), before)]
            if places:
                start = min(places, key=lambda at: abs(before.count("\n", 0, at) + 1 - node.lineno))
                return Span(self.path, start + len(self.indent(node)), start + len(line.rstrip()))
        return Span(self.path, 0, 0)

    @cached_property
    def width(self) -> int:
        """The project's line length."""
        for name in ("ruff.toml", "pyproject.toml", "setup.cfg", ".flake8"):
            with suppress(MigrateError):
                setting = r"(?m)^\s*(?:max-)?line[-_]length\s*=\s*(\d{2,3})"
                if found := re.search(setting, self.workspace.read(name)):
                    return int(found[1])
        return DEFAULT_WIDTH

    # Changing

    def insert_before(self, statement: ast.stmt, code: str) -> None:
        self._changes[statement].append(Change("before", code))

    def insert_after(self, statement: ast.stmt, code: str) -> None:
        self._changes[statement].append(Change("after", code))

    def replace(self, node: ast.stmt | ast.expr, code: str) -> None:
        """A statement may become several, or none."""
        self._changes[node].append(Change("replace", code))

    def add(self, container: Container, code: str, after: Located | None = None) -> None:
        """Adds an argument, element, `key: value` or parameter, by default as the last one."""
        every = items_of(container)
        anchor = after or (every[-1] if every else None)
        index = every.index(anchor) if anchor else -1
        firsts = [x for x in every[: index + 1] if self._extent(x)[0][1] <= len(self.indent(x)) + 2]
        own_line = bool(firsts) and firsts[-1].lineno > container.lineno
        crowded = anchor is not None and len(self._lines[anchor.lineno - 1] + code) >= self.width
        alone = own_line and (firsts[-1] is anchor or crowded)
        indent = self.indent(firsts[-1]) if alone else None
        if crowded and not alone:
            indent = self._spread(container)
        self._changes[container].append(Change("add", code, index, indent))

    def _spread(self, container: Container) -> str | None:
        """Gives each item of a full line's brackets its own line. Returns their indentation."""
        brackets = (
            x for x in (container, *self.ancestors(container)) if isinstance(x, _Spreadable)
        )
        nested = [
            x for x in brackets if x.lineno == x.end_lineno == container.lineno and items_of(x)
        ]
        if container not in nested:
            return None
        indent = self.indent(container)
        for bracket in reversed(nested):
            change = Change("spread", indent=indent)
            if change not in self._changes[bracket]:
                self._changes[bracket].append(change)
            indent = deeper(indent)
        return indent

    def drop(self, container: Container, item: Located) -> None:
        self._changes[container].append(Change("drop", item=items_of(container).index(item)))

    def require_import(self, module: str) -> None:
        """Adds `import module` unless the file's top level has it."""
        imports = [x for x in self.tree.body if isinstance(x, ast.Import | ast.ImportFrom)]
        plain = [alias for x in imports if isinstance(x, ast.Import) for alias in x.names]
        if any(alias.name.partition(".")[0] == module and not alias.asname for alias in plain):
            return
        body = self.tree.body[ast.get_docstring(self.tree) is not None :]
        first = next(x for x in body if getattr(x, "module", "") != "__future__")
        kin = [x for x in imports if re.match(rf"(from|import) {module}\b", self.source(x))]
        change = Change("before", f"import {module}")
        place = kin[0] if kin and all(x in imports for x in body[: body.index(kin[0])]) else first
        if change not in self._changes[place]:
            self._changes[place].insert(0, change)

    def save(self) -> None:
        """Writes to the workspace. To go on editing, open the file again."""
        if not self._changes:
            return
        from migrator.python.splice import spliced

        lines = list(self._lines)
        for first, last in reversed(self._changed_blocks()):
            inside = [
                (node, self._extent(node, first - 1), changes)
                for node, changes in self._changes.items()
                if first <= node.lineno <= last
            ]
            lines[first - 1 : last] = [spliced(self.path, "".join(lines[first - 1 : last]), inside)]
        data = "".join(lines).encode(self._encoding, "backslashreplace")
        self.workspace.write(self.path, data.decode("latin-1"))

    def _changed_blocks(self) -> list[tuple[int, int]]:
        blocks: list[tuple[int, int]] = []
        for statement in self.tree.body:
            first = min(x.lineno for x in (statement, *getattr(statement, "decorator_list", ())))
            if blocks and blocks[-1][1] == first:  # a; b
                first = blocks.pop()[0]
            blocks.append((first, statement.end_lineno or first))
        return [x for x in blocks if any(x[0] <= node.lineno <= x[1] for node in self._changes)]

    def _extent(self, node: Located, skipped: int = 0) -> tuple[tuple[int, int], tuple[int, int]]:
        """Lines and columns in characters, where `ast` counts UTF-8 bytes."""

        def place(line: int, column: int) -> tuple[int, int]:
            return line - skipped, len(self._lines[line - 1].encode()[:column].decode())

        end = place(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return place(node.lineno, node.col_offset), end


def items_of(container: Container) -> list[Located]:
    """In the order written. A dict's are its keys, and a function's its ordinary parameters."""
    found: list[Located]
    if isinstance(container, ast.Call):
        found = [*container.args, *container.keywords]
    elif isinstance(container, ast.Dict):
        found = [key or value for key, value in zip(container.keys, container.values, strict=True)]
    else:
        found = list(container.args.args if isinstance(container, Function) else container.elts)
    return sorted(found, key=lambda item: (item.lineno, item.col_offset))


def deeper(indent: str) -> str:
    return indent + ("\t" if "\t" in indent else "    ")


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a name with attributes, else ""."""
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg == name), None)
