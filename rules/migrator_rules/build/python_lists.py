"""A list of stable sources in a `setup.py`."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Sequence

from migrator.api.python import PythonFile, dotted, keyword
from migrator_rules.build.entries import Entry, additions, entry, follows, is_list_name

_Display = ast.List | ast.Set | ast.Tuple
Place = ast.expr | ast.Expr  # an element, or a statement that adds one


class PythonList:
    """All that the script puts in a variable or an extension whose name says "stable"."""

    def __init__(self, file: PythonFile, sources: Collection[str]) -> None:
        self._file, self._sources = file, sources
        found = (entry(file.source(place), place, sources) for place in self._places())
        self.entries = sorted(filter(None, found), key=lambda each: each.place.lineno)

    def add(self, paths: Sequence[str]) -> None:
        file = self._file
        new = [each for path in paths for each in additions(path, self.entries, self._only_marks())]
        for path, model in new:
            owner = file.parents[model.place]
            last = follows(
                path,
                (
                    x
                    for x in self.entries
                    if file.parents[x.place] is owner and self._beside(x, model)
                ),
            )
            if isinstance(last.place, ast.Expr):
                file.insert_after(last.place, self._statement(model, path))
            elif isinstance(owner, _Display):
                file.add(owner, model.naming(path), after=last.place)

    def drop_elsewhere(self, paths: Collection[str]) -> None:
        """Takes the files out of the script's other lists."""
        own = {each.place for each in self.entries}
        for node in (x for x in ast.walk(self._file.tree) if isinstance(x, _Display)):
            for element in node.elts:
                found = entry(self._file.source(element), element, self._sources)
                is_leaf = not any(isinstance(x, _Display) for x in ast.walk(element))
                if found and is_leaf and found.paths[0] in paths and element not in own:
                    self._file.drop(node, element)

    def _beside(self, other: Entry[Place], model: Entry[Place]) -> bool:
        """Statements of one block are neighbours only if they add to the same variable."""
        if not isinstance(model.place, ast.Expr):
            return True
        return other.text.partition("(")[0] == model.text.partition("(")[0]

    def _statement(self, model: Entry[Place], path: str) -> str:
        """`name.add(entry)` on one line if it fits, and otherwise with the entry on its own."""
        assert isinstance(model.place, ast.Expr) and isinstance(model.place.value, ast.Call)
        call = model.place.value
        item = model._replace(text=self._file.source(call.args[0])).naming(path)
        line = f"{dotted(call.func)}({item})"
        fits = len(self._file.indent(model.place) + line) <= self._file.width
        return line if fits else f"{dotted(call.func)}(\n    {item}\n)"

    def _places(self) -> Iterator[Place]:
        for node in ast.walk(self._file.tree):
            match node:
                case ast.Expr(ast.Call(ast.Attribute(name, "add" | "append"), [_])):
                    yield from [node] if is_list_name(dotted(name)) else []
                case (
                    ast.Assign([name], value)
                    | ast.AnnAssign(name, _, ast.expr() as value)
                    | ast.AugAssign(name, _, value)
                    | ast.Call(ast.Attribute(name, "extend" | "update"), [value])
                ) if is_list_name(dotted(name)):
                    yield from _elements(value)
                case ast.Call() if dotted(node.func).endswith("Extension"):
                    module = keyword(node, "name") or next(iter(node.args), None)
                    listed = keyword(node, "sources") or next(iter(node.args[1:]), None)
                    if module and listed and is_list_name(ast.unparse(module).rpartition(".")[2]):
                        yield from _elements(listed)

    def _only_marks(self) -> bool:
        """Whether the script only asks what is in the list, so that no entry is built for it."""
        tests = (node for node in ast.walk(self._file.tree) if isinstance(node, ast.Compare))
        return any(is_list_name(dotted(test.comparators[0])) for test in tests)


def _elements(value: ast.expr) -> Iterator[ast.expr]:
    if isinstance(value, _Display):
        yield from value.elts
    elif not (isinstance(value, ast.Call) and dotted(value.func).endswith("Extension")):
        for child in ast.iter_child_nodes(value):
            inner = child.iter if isinstance(child, ast.comprehension) else child
            yield from _elements(inner) if isinstance(inner, ast.expr) else ()
