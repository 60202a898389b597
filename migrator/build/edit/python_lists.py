"""The lists of sources in a `setup.py`."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from migrator.build.edit.entries import Entry, entry, follows, is_list_name
from migrator.python.editing import PythonFile, dotted, keyword

_Display = ast.List | ast.Set | ast.Tuple
Place = ast.expr | ast.Expr  # an element, or a statement that adds one


class PythonLists:
    """Every element of a list, and every `append` or `add`, that names one of `sources`."""

    def __init__(self, file: PythonFile, sources: Collection[str]) -> None:
        self._file = file
        found = (entry(file.source(place), place, sources) for place in _places(file.tree))
        self.entries = sorted(filter(None, found), key=lambda listed: listed.place.lineno)

    @property
    def stable_entries(self) -> list[Entry[Place]]:
        """The entries of a variable or an extension whose name says "stable"."""
        inside = {node for holder in _stable_holders(self._file.tree) for node in _parts(holder)}
        return [listed for listed in self.entries if listed.place in inside]

    @property
    def only_marks(self) -> bool:
        """Whether the script only asks what the stable list holds, and builds no entry for it."""
        tests = (node for node in ast.walk(self._file.tree) if isinstance(node, ast.Compare))
        return any(is_list_name(dotted(test.comparators[0])) for test in tests)

    def add(self, path: str, model: Entry[Place]) -> None:
        last = follows(path, (x for x in self.entries if self._in_one_list(x, model)))
        owner = self._file.parents[model.place]
        if isinstance(last.place, ast.Expr):
            self._file.insert_after(last.place, self._statement(model, path))
        elif isinstance(owner, _Display):
            self._file.add(owner, model.naming(path), after=last.place)

    def drop(self, listed: Entry[Place]) -> None:
        owner = self._file.parents[listed.place]
        if isinstance(owner, _Display):
            self._file.drop(owner, listed.place)
        else:
            is_alone = [listed.place] in (getattr(owner, x, None) for x in ("body", "orelse"))
            self._file.replace(listed.place, "pass" if is_alone else "")

    def _in_one_list(self, other: Entry[Place], model: Entry[Place]) -> bool:
        """Statements of one block are neighbours only if they add to the same variable."""
        owner = self._file.parents[model.place]
        if not isinstance(model.place, ast.Expr):
            return self._file.parents[other.place] is owner
        block = next(
            x for _, x in ast.iter_fields(owner) if isinstance(x, list) and model.place in x
        )
        return other.place in block and other.text.partition("(")[0] == model.text.partition("(")[0]

    def _statement(self, model: Entry[Place], path: str) -> str:
        """`name.add(entry)` on one line if it fits, and otherwise with the entry on its own."""
        assert isinstance(model.place, ast.Expr) and isinstance(model.place.value, ast.Call)
        call = model.place.value
        item = model._replace(text=self._file.source(call.args[0])).naming(path)
        line = f"{dotted(call.func)}({item})"
        fits = len(self._file.indent(model.place) + line) <= self._file.width
        return line if fits else f"{dotted(call.func)}(\n    {item}\n)"


def _places(tree: ast.AST) -> Iterator[Place]:
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(_, "add" | "append"), [item])) if _is_leaf(item):
                yield node
            case ast.List() | ast.Set() | ast.Tuple():
                yield from filter(_is_leaf, node.elts)


def _is_leaf(value: ast.expr) -> bool:
    return not any(isinstance(node, _Display) for node in ast.walk(value))


def _stable_holders(tree: ast.AST) -> Iterator[ast.AST]:
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(name, "add" | "append" | "extend" | "update"))):
                yield from [node] if is_list_name(dotted(name)) else []
            case ast.Assign([name]) | ast.AnnAssign(name) | ast.AugAssign(name):
                yield from [node] if is_list_name(dotted(name)) else []
            case ast.Call() if _is_extension(node):
                module = keyword(node, "name") or next(iter(node.args), None)
                listed = keyword(node, "sources") or next(iter(node.args[1:]), None)
                if module and listed and is_list_name(ast.unparse(module).rpartition(".")[2]):
                    yield listed


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    """The node and what is in it, less extensions and the filters of comprehensions."""
    if not _is_extension(node):
        yield node
        for child in (
            [node.iter] if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
        ):
            yield from _parts(child)


def _is_extension(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and dotted(node.func).endswith("Extension")
