"""What a Python expression stands for, from libcst's scopes, through aliases and imports."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import NamedTuple

import libcst as cst
from libcst import metadata
from libcst.helpers import get_full_name_for_node

from migrator.core.workspace import Workspace
from migrator.python.modules import module_file, submodule, text_of

UNKNOWN_TEXT = "\0"  # stands in a computed string for a part that could not be worked out
_MAX_DEPTH = 24
_MAX_MEANINGS = 256


class Meaning(NamedTuple):
    """`kind` is "name" (such as "torch.ops.a.b"), "string", "module", "library", "function", or
    "proxy" for a class whose instances stand for the name in `text`.
    """

    kind: str
    text: str  # of a module, its path; of a library, its namespace; of a function, its file
    key: str = ""  # a library's dispatch key
    node: cst.FunctionDef | None = None


Arguments = Mapping[str, list[Meaning]]


class Scopes:
    """One file. An expression has several meanings if a name in it is bound more than once."""

    def __init__(
        self, workspace: Workspace, path: str, text: str, others: dict[str, Scopes | None]
    ) -> None:
        self.workspace, self.path, self._others = workspace, path, others
        wrapper = cst.MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True)
        self.module = wrapper.module
        self.parents = wrapper.resolve(metadata.ParentNodeProvider)
        self.places = wrapper.resolve(metadata.PositionProvider)
        self._scopes = wrapper.resolve(metadata.ScopeProvider)
        self._attributes: dict[str, list[cst.BaseExpression]] = {}
        self._returned: dict[cst.FunctionDef | None, list[cst.BaseExpression]] = {}
        self._starred: list[str] = []  # the modules of `from module import *`
        self._known: dict[tuple[object, ...], list[Meaning]] = {}
        self._open: set[cst.CSTNode] = set()
        for node in self.parents:
            if isinstance(node, cst.Return) and node.value:
                self._returned.setdefault(self.function_of(node), []).append(node.value)
            elif isinstance(node, cst.ImportFrom) and isinstance(node.names, cst.ImportStar):
                module = get_full_name_for_node(node.module) if node.module else ""
                self._starred.append("." * len(node.relative) + (module or ""))
            elif isinstance(node, cst.Attribute) and (value := self.assigned_to(node)):
                self._attributes.setdefault(get_full_name_for_node(node) or "", []).append(value)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def assigned_to(self, target: cst.CSTNode) -> cst.BaseExpression | None:
        parent = self.parents.get(target)
        if isinstance(parent, cst.AssignTarget):
            return cst.ensure_type(self.parents[parent], cst.Assign).value
        if isinstance(parent, cst.AnnAssign | cst.NamedExpr) and parent.target is target:
            return parent.value
        return None

    def strings(self, node: cst.CSTNode, given: Arguments, depth: int = 0) -> list[str]:
        found = [x.text for x in self.meanings(node, given, depth) if x.kind == "string"]
        return found or [UNKNOWN_TEXT]

    def meanings(self, node: cst.CSTNode, given: Arguments, depth: int = 0) -> list[Meaning]:
        """`given` holds the arguments of the function that the node is in, if they are known."""
        key = (node, *((name, tuple(meanings)) for name, meanings in given.items()))
        if key not in self._known:
            if depth > _MAX_DEPTH or node in self._open:  # as in `n = f(n)`
                return []
            self._open.add(node)
            found = islice(self._meanings(node, given, depth + 1), _MAX_MEANINGS)
            self._known[key] = list(dict.fromkeys(found))
            self._open.remove(node)
        return self._known[key]

    def _meanings(self, node: cst.CSTNode, given: Arguments, depth: int) -> Iterator[Meaning]:
        match node:
            case cst.Name(name) if name in given:
                yield from given[name]
            case cst.Name(name):
                yield from self._bound(name, self._scopes.get(node), given, depth)
            case cst.Attribute(owner, cst.Name(name)):
                for meaning in self.meanings(owner, given, depth):
                    yield from self._member(meaning, name, depth)
                if isinstance(owner, cst.Name) and owner.value in ("self", "cls"):
                    for value in self._attributes.get(f"{owner.value}.{name}", ()):
                        yield from self.meanings(value, {}, depth)
            case cst.IfExp():
                yield from self.meanings(node.body, given, depth)
                yield from self.meanings(node.orelse, given, depth)
            case cst.Call():
                yield from self._result(node, given, depth)
            case cst.SimpleString() if isinstance(node.evaluated_value, str):
                yield Meaning("string", node.evaluated_value)
            case cst.FormattedStringText(text):
                yield Meaning("string", text)
            case cst.FormattedStringExpression(expression):
                yield from self.meanings(expression, given, depth)
            case cst.FormattedString():
                yield from self._joined(list(node.parts), given, depth)
            case cst.ConcatenatedString() | cst.BinaryOperation(operator=cst.Add()):
                yield from self._joined([node.left, node.right], given, depth)
            case cst.BinaryOperation(left, cst.Modulo(), right):
                parts = (
                    [x.value for x in right.elements] if isinstance(right, cst.Tuple) else [right]
                )
                yield from self._filled(left, "%s", parts, given, depth)

    def _joined(self, parts: list[cst.CSTNode], given: Arguments, depth: int) -> Iterator[Meaning]:
        for texts in product(*(self.strings(part, given, depth) for part in parts)):
            yield Meaning("string", "".join(texts))

    def _filled(
        self,
        template: cst.CSTNode,
        hole: str,
        parts: list[cst.BaseExpression],
        given: Arguments,
        depth: int,
    ) -> Iterator[Meaning]:
        for text, *values in product(*(self.strings(x, given, depth) for x in (template, *parts))):
            for value in values:
                text = text.replace(hole, value, 1)
            yield Meaning("string", text)

    def _result(self, call: cst.Call, given: Arguments, depth: int) -> Iterator[Meaning]:
        values = [argument.value for argument in call.args]
        if isinstance(call.func, cst.Attribute) and call.func.attr.value == "format":
            yield from self._filled(call.func.value, "{}", values, given, depth)
        if get_full_name_for_node(call.func) == "globals.get" and len(values) > 1:
            yield from self.meanings(values[1], given, depth)
        for callee in self.meanings(call.func, given, depth):
            if callee.text == "builtins.getattr" and len(values) > 1:
                names = self.strings(values[1], given, depth)
                for owner, name in product(self.meanings(values[0], given, depth), names):
                    yield from self._member(owner, name, depth)
            elif callee.text == "torch.library.Library" and values:
                key = self.strings(values[2], given, depth)[0] if len(values) > 2 else ""
                yield from (
                    Meaning("library", x, key) for x in self.strings(values[0], given, depth)
                )
            elif callee.node and (home := self.other(callee.text)):
                arguments = self.arguments(call, callee.node, given, depth)
                for returned in home._returned.get(callee.node, ()):
                    yield from home.meanings(returned, arguments, depth)
            elif callee.kind == "proxy":
                yield Meaning("name", callee.text)

    def arguments(
        self, call: cst.Call, callee: cst.FunctionDef, given: Arguments, depth: int = 0
    ) -> Arguments:
        names = [parameter.name.value for parameter in callee.params.params]
        passed = {
            argument.keyword.value if argument.keyword else name: self.meanings(
                argument.value, given, depth
            )
            for name, argument in zip(names, call.args, strict=False)
        }
        return {name: meanings for name, meanings in passed.items() if meanings}

    def _proxied(self, definition: cst.ClassDef, depth: int) -> Iterator[Meaning]:
        """What the class looks names up in, if its `__getattr__` calls `getattr`."""
        for method in definition.body.body:
            if isinstance(method, cst.FunctionDef) and method.name.value == "__getattr__":
                calls = (x for x in self.parents if isinstance(x, cst.Call) and x.args)
                lookups = (x for x in calls if get_full_name_for_node(x.func) == "getattr")
                for call in (x for x in lookups if self.function_of(x) is method):
                    owners = self.meanings(call.args[0].value, {}, depth)
                    yield from (Meaning("proxy", x.text) for x in owners if x.kind == "name")

    def function_of(self, node: cst.CSTNode) -> cst.FunctionDef | None:
        return next((x for x in self.ancestors(node) if isinstance(x, cst.FunctionDef)), None)

    def _bound(
        self, name: str, scope: metadata.Scope | None, given: Arguments, depth: int
    ) -> Iterator[Meaning]:
        if scope is None or depth > _MAX_DEPTH:
            return
        for binding in scope[name]:
            if not isinstance(binding, metadata.Assignment):
                yield Meaning("name", f"builtins.{name}")
            elif isinstance(binding, metadata.ImportAssignment):
                for qualified in binding.get_qualified_names_for(name):
                    yield from self._imported(qualified.name, depth + 1)
            elif isinstance(binding.node, cst.FunctionDef):
                yield Meaning("function", self.path, node=binding.node)
            elif isinstance(binding.node, cst.ClassDef):
                yield from self._proxied(binding.node, depth)
            elif value := self.assigned_to(binding.node):
                yield from self.meanings(value, given, depth)
            elif isinstance(loop := self.parents.get(binding.node), cst.For):
                for element in getattr(loop.iter, "elements", ()):
                    yield from self.meanings(element.value, given, depth)
        for module in self._starred if name not in scope else ():
            yield from self._imported(submodule(module, name), depth + 1)

    def _imported(self, qualified: str, depth: int) -> Iterator[Meaning]:
        if path := module_file(self.workspace, self.path, qualified):
            yield Meaning("module", path)
            return
        module, dot, name = qualified.rpartition(".")
        owner = module if module.strip(".") else module + dot
        if owner and (path := module_file(self.workspace, self.path, owner)):
            yield from self._member(Meaning("module", path), name, depth)
        else:
            yield Meaning("name", qualified)

    def _member(self, owner: Meaning, name: str, depth: int) -> Iterator[Meaning]:
        if owner.kind == "name":
            yield Meaning("name", f"{owner.text}.{name}")
        elif owner.kind == "module":
            is_package = owner.text.endswith("__init__.py")
            if is_package and (path := module_file(self.workspace, owner.text, f".{name}")):
                yield Meaning("module", path)
            elif name in text_of(self.workspace, owner.text) and (home := self.other(owner.text)):
                yield from home._bound(name, home._scopes[home.module], {}, depth + 1)

    def other(self, path: str) -> Scopes | None:
        """Another file of the project, or None if it does not parse."""
        if path == self.path:
            return self
        if path not in self._others:
            try:
                text = text_of(self.workspace, path)
                self._others[path] = Scopes(self.workspace, path, text, self._others)
            except (cst.ParserSyntaxError, RecursionError):
                self._others[path] = None
        return self._others[path]
