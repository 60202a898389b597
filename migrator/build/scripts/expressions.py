"""Works out what the expressions of a build script may be, without running any of them."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from migrator.build.info import ScriptPlace
from migrator.build.scripts.library import CONSTANTS, PATH_ATTRIBUTES, Library
from migrator.build.scripts.old_torch import needs_old_torch
from migrator.build.scripts.values import (
    UNKNOWN,
    Namespace,
    Ref,
    Value,
    as_text,
    contains,
    either,
    is_known,
    items,
    lift,
    options,
    truth,
)

MAX_STEPS = 500_000


class TooLong(Exception):
    """The script takes more steps than any real build does."""


@dataclass(eq=False)
class Scope:
    path: str
    parent: Scope | None = None
    names: dict[str, Value] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)
    results: list[Value] = field(default_factory=list)
    yielded: list[Value] = field(default_factory=list)

    def look_up(self, name: str) -> Value:
        if name in self.names:
            return self.names[name]
        return self.parent.look_up(name) if self.parent else Ref(name)


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.Lambda
    scope: Scope


def _percent(template: Value, values: Value) -> Value:
    if re.search(r"%[^a-z%]*(\d{4}|\*)", template):
        return UNKNOWN
    parts = values if isinstance(values, tuple) else (values,)
    return lift(lambda *x: template % tuple(p if type(p) is int else as_text(p) for p in x), *parts)


def _union(left: Value, right: Value) -> Value:
    return left + right if isinstance(left, list) else left | right


def _minus(left: Value, right: Value) -> Value:
    return [x for x in left if x not in right] if isinstance(left, list) else left - right


_OPERATORS: Mapping[type, Callable[[Value, Value], Value]] = {
    ast.Add: lambda a, b: [*a, *b] if isinstance(a, list | tuple) else a + b,
    ast.Sub: _minus,
    ast.Div: operator.truediv,
    ast.Mod: _percent,
    ast.BitOr: _union,
    ast.LShift: lambda a, b: a << b if max(a.bit_length(), b) <= 64 else UNKNOWN,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.In: lambda a, b: contains(b, a),
    ast.NotIn: lambda a, b: lift(operator.not_, contains(b, a)),
}


def combine(sign: ast.AST, left: Value, right: Value) -> Value:
    def one(a: Value, b: Value) -> Value:
        # A list keeps its known part when something unknown is added to it.
        if isinstance(sign, ast.Add) and isinstance(a, list) != isinstance(b, list):
            a, b = items(a), items(b)
        return lift(_OPERATORS[type(sign)], a, b) if type(sign) in _OPERATORS else UNKNOWN

    return either(*(one(a, b) for a in options(left) for b in options(right)))


class Expressions:
    """Everything but calls of the script's own functions, which need statements."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._steps = 0
        self.site = ScriptPlace("", 0, 0)  # of the call that is being made

    def call(self, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
        raise NotImplementedError

    def named(self, name: str) -> Value:
        """The value of a dotted name from another module."""
        return self.library.machine.get(name, CONSTANTS.get(name, Ref(name)))

    def step(self, cost: int = 1) -> None:
        self._steps += cost
        if self._steps > MAX_STEPS:
            raise TooLong

    def value(self, node: ast.expr | None, scope: Scope) -> Value:
        self.step()
        match node:
            case None:
                return None
            case ast.Constant():
                return node.value
            case ast.Name():
                found = scope.look_up(node.id)
                self.step(len(found) // 20 if isinstance(found, list) else 0)
                return found
            case ast.Attribute():
                owners = options(self.value(node.value, scope))
                return either(*(self._attribute(owner, node.attr) for owner in owners))
            case ast.List() | ast.Set():
                return self._sequence(node.elts, scope)
            case ast.Tuple():
                return tuple(self._sequence(node.elts, scope))
            case ast.Dict():
                keys = [key and self.value(key, scope) for key in node.keys]
                return self._mapping(list(zip(keys, node.values, strict=True)), scope)
            case ast.JoinedStr():
                return lift(lambda *x: "".join(x), *self._sequence(node.values, scope))
            case ast.FormattedValue():
                spec = self.value(node.format_spec, scope) or ""
                return lift(_formatted, self.value(node.value, scope), spec)
            case ast.BinOp():
                return combine(node.op, self.value(node.left, scope), self.value(node.right, scope))
            case ast.Compare(ops=[ast.Lt() | ast.LtE()]) if needs_old_torch(ast.unparse(node)):
                return False
            case ast.Compare(ops=[sign], comparators=[right]):
                return combine(sign, self.value(node.left, scope), self.value(right, scope))
            case ast.UnaryOp(op=ast.Not() | ast.USub()):
                unary = operator.not_ if isinstance(node.op, ast.Not) else operator.neg
                return lift(unary, self.value(node.operand, scope))
            case ast.BoolOp():
                return self._short_circuit(node, scope)
            case ast.IfExp():
                test = truth(self.value(node.test, scope))
                branches = [
                    branch
                    for branch, on in ((node.body, True), (node.orelse, False))
                    if test in (on, None)
                ]
                return either(*self._sequence(branches, scope))
            case ast.Subscript():
                return lift(_index, self.value(node.value, scope), self.value(node.slice, scope))
            case ast.Slice():
                return lift(
                    slice, *(self.value(x, scope) for x in (node.lower, node.upper, node.step))
                )
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                rounds = self._rounds(node.generators, Scope(scope.path, scope))
                return [self.value(node.elt, inner) for inner in rounds]
            case ast.DictComp():
                rounds = self._rounds(node.generators, Scope(scope.path, scope))
                pairs = [self._sequence([node.key, node.value], inner) for inner in rounds]
                return lift(dict, pairs)
            case ast.NamedExpr():
                scope.names[node.target.id] = self.value(node.value, scope)
                return scope.names[node.target.id]
            case ast.Lambda():
                return Function(node, scope)
            case ast.Yield():
                scope.yielded.append(self.value(node.value, scope))
            case ast.YieldFrom():
                scope.yielded += items(self.value(node.value, scope))
            case ast.Call():
                return self._call(node, scope)
        return UNKNOWN

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        match target:
            case ast.Name() if target.id in scope.outer_names and scope.parent:
                self.assign(target, either(scope.look_up(target.id), value), scope.parent)
            case ast.Name():
                scope.names[target.id] = value
            case ast.Tuple() | ast.List():
                for index, part in enumerate(target.elts):
                    self.assign(part, lift(_index, value, index), scope)
            case ast.Subscript():
                key = self.value(target.slice, scope)
                for owner in options(self.value(target.value, scope)):
                    if isinstance(owner, dict) and isinstance(key, str):
                        owner[key] = either(owner.get(key, value), value)

    def _attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Namespace):
            return owner.names.get(name, UNKNOWN)
        if isinstance(owner, Ref):
            return self.named(f"{owner.name}.{name}")
        if isinstance(owner, PurePosixPath) and name in PATH_ATTRIBUTES:
            return getattr(owner, name)
        if isinstance(owner, PurePosixPath) and name == "parents":
            return list(owner.parents)
        return UNKNOWN

    def _sequence(self, nodes: list[ast.expr], scope: Scope) -> list[Value]:
        found = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += items(self.value(node.value, scope))
            else:
                found.append(self.value(node, scope))
        return found

    def _mapping(self, pairs: list[tuple[Value, ast.expr]], scope: Scope) -> dict[str, Value]:
        """A key of None stands for `**value`."""
        found = {}
        for key, node in pairs:
            value = self.value(node, scope)
            if isinstance(key, str):
                found[key] = value
            elif key is None:
                for option in options(value):
                    found.update(option if isinstance(option, dict) else {})
        return found

    def _short_circuit(self, node: ast.BoolOp, scope: Scope) -> Value:
        stops_on = isinstance(node.op, ast.Or)
        early = []
        for operand in node.values:
            value = self.value(operand, scope)
            if truth(value) is stops_on or operand is node.values[-1]:
                break
            early += [x for x in options(value) if truth(x) in (stops_on, None)]
        if truth(value) is stops_on and isinstance(value, bool):
            return value
        return either(*early, value)

    def _rounds(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        if not loops:
            yield scope
            return
        for item in items(self.value(loops[0].iter, scope)):
            self.step()
            self.assign(loops[0].target, item, scope)
            if all(truth(self.value(test, scope)) is not False for test in loops[0].ifs):
                yield from self._rounds(loops[1:], scope)

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        args = self._sequence(node.args, scope)
        keywords = self._mapping([(given.arg, given.value) for given in node.keywords], scope)
        self.site = ScriptPlace(
            scope.path, node.lineno, node.end_lineno or node.lineno, node.col_offset
        )
        if not isinstance(node.func, ast.Attribute):
            return self.call(self.value(node.func, scope), args, keywords)
        name = node.func.attr
        return either(
            *(
                self.library.method(owner, name, args, keywords)
                if is_known(owner) and not isinstance(owner, Namespace)
                else self.call(self._attribute(owner, name), args, keywords)
                for owner in options(self.value(node.func.value, scope))
            )
        )


def _index(container: Value, index: Value) -> Value:
    return container[index]


def _formatted(value: Value, spec: str) -> Value:
    if re.search(r"\d{4}", spec):
        return UNKNOWN
    return format(value if type(value) is int else as_text(value), spec)
