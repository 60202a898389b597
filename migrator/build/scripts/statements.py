"""Follows a build script's statements down every branch that it cannot rule out."""

from __future__ import annotations

import ast
import posixpath
import warnings
from dataclasses import dataclass

from migrator.build.info import ScriptPlace
from migrator.build.scripts.expressions import (
    Expressions,
    Function,
    Scope,
    TooLong,
    combine,
)
from migrator.build.scripts.library import Library
from migrator.build.scripts.tree import absolute
from migrator.build.scripts.values import (
    MAX_LENGTH,
    UNKNOWN,
    Namespace,
    Ref,
    Value,
    as_text,
    either,
    items,
    lift,
    options,
    truth,
)

Names = dict[str, Value]
MAX_CALL_DEPTH = 12


@dataclass(frozen=True)
class Declared:
    """A call of `setup` or of an extension class."""

    callee: str
    args: list[Value]
    keywords: dict[str, Value]
    site: ScriptPlace

    def argument(self, name: str, position: int | None = None) -> Value:
        by_position = position is not None and position < len(self.args)
        return self.args[position or 0] if by_position else self.keywords.get(name, ())


def is_extension_class(name: str) -> bool:
    return name.endswith("Extension") and "Build" not in name


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class Script(Expressions):
    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.declared: list[Declared] = []
        self._modules: dict[str, Scope] = {}
        self._depth = 0
        self._loop_exits: list[tuple[list[Names], list[Names]]] = []

    def read(self, path: str) -> list[Declared]:
        try:
            self._module(path, "__main__")
        except (TooLong, RecursionError):
            return self.declared
        return self.declared

    def call(self, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
        return either(*(self._call_one(option, args, keywords) for option in options(callee)))

    def named(self, name: str) -> Value:
        """Also looks into the project's own modules, where helpers of the build may live."""
        module, _, member = name.rpartition(".")
        stem = posixpath.join(self.library.folder, module.replace(".", "/"))
        for path in (f"{stem}.py", f"{stem}/__init__.py") if module else ():
            if path in self._modules or self.library.tree.workspace.exists(path):
                return self._module(path, module).names.get(member, Ref(name))
        return super().named(name)

    def _module(self, path: str, name: str) -> Scope:
        if path not in self._modules:
            names = {"__name__": name, "__file__": absolute(path, "")}
            self._modules[path] = Scope(path, names=names)
            if module := parse(self.library.tree.script(path) or ""):
                self._block(module.body, self._modules[path])
        return self._modules[path]

    def _module_in_file(self, file: Value) -> Value:
        path = self.library.tree.inside(as_text(file), self.library.folder)
        return Namespace(self._module(path, path).names) if path else UNKNOWN

    def _call_one(self, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
        if isinstance(callee, Function):
            return self._enter(callee, args, keywords)
        if not isinstance(callee, Ref):
            return UNKNOWN
        if callee.last == "setup" or is_extension_class(callee.last):
            self.declared.append(Declared(callee.last, args, keywords, self.site))
            return UNKNOWN
        if callee.name in ("types.SimpleNamespace", "argparse.Namespace"):
            return Namespace(keywords)
        if callee.name == "importlib.util.spec_from_file_location" and len(args) == 2:
            return lift(self._module_in_file, args[1])
        if callee.name == "importlib.util.module_from_spec" and args:
            return args[0]
        if callee.name in ("map", "filter") and len(args) == 2:
            pairs = [(item, self.call(args[0], [item], {})) for item in items(args[1])]
            if callee.name == "map":
                return [result for _, result in pairs]
            return [item for item, result in pairs if truth(result) is not False]
        return self.library.call(callee.name, args, keywords)

    def _enter(self, function: Function, args: list[Value], keywords: dict[str, Value]) -> Value:
        if self._depth >= MAX_CALL_DEPTH:
            return UNKNOWN
        scope = Scope(function.scope.path, function.scope, self._bind(function, args, keywords))
        self._depth += 1
        if isinstance(function.node, ast.Lambda):
            scope.results.append(self.value(function.node.body, scope))
        elif self._block(function.node.body, scope):
            scope.results.append(None)
        self._depth -= 1
        return scope.yielded or either(*scope.results)

    def _bind(self, function: Function, args: list[Value], keywords: dict[str, Value]) -> Names:
        spec = function.node.args
        positional = [parameter.arg for parameter in spec.posonlyargs + spec.args]
        by_keyword = [parameter.arg for parameter in spec.kwonlyargs]
        names: Names = dict.fromkeys(positional + by_keyword, UNKNOWN)
        defaults = [
            *zip(reversed(positional), reversed(spec.defaults), strict=False),
            *zip(by_keyword, spec.kw_defaults, strict=True),
        ]
        names |= {name: self.value(node, function.scope) for name, node in defaults}
        names |= dict(zip(positional, args, strict=False))
        rest = {name: value for name, value in keywords.items() if name not in names}
        names |= {name: value for name, value in keywords.items() if name not in rest}
        if spec.vararg:
            names[spec.vararg.arg] = tuple(args[len(positional) :])
        if spec.kwarg:
            names[spec.kwarg.arg] = rest
        return names

    def _block(self, body: list[ast.stmt], scope: Scope) -> bool:
        """Whether the end of the block can be reached."""
        return all(self._statement(statement, scope) for statement in body)

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        self.step()
        match node:
            case ast.If():
                test = truth(self.value(node.test, scope))
                if test is None:
                    return self._branches([node.body, node.orelse], scope)
                return self._block(node.body if test else node.orelse, scope)
            case ast.Try():
                bodies = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
                return self._branches(bodies, scope) and self._block(node.finalbody, scope)
            case ast.Match():
                return self._branches([*(case.body for case in node.cases), []], scope)
            case ast.With():
                for name in filter(None, (item.optional_vars for item in node.items)):
                    self.assign(name, UNKNOWN, scope)
                return self._block(node.body, scope)
            case ast.Return():
                scope.results.append(self.value(node.value, scope))
                return False
            case ast.Break() | ast.Continue() if self._loop_exits:
                breaks, continues = self._loop_exits[-1]
                (breaks if isinstance(node, ast.Break) else continues).append(dict(scope.names))
                return False
            case ast.For():
                self._loop(node, items(self.value(node.iter, scope)), scope)
            case ast.While():
                self._loop(node, [UNKNOWN], scope)
            case _:
                self._simple(node, scope)
        return True

    def _simple(self, node: ast.stmt, scope: Scope) -> None:
        """`raise` is passed over: a script that refuses this machine still builds on another."""
        match node:
            case ast.Expr():
                self.value(node.value, scope)
            case ast.Assign():
                value = self.value(node.value, scope)
                for target in node.targets:
                    self.assign(target, value, scope)
            case ast.AnnAssign(value=ast.expr()):
                self.assign(node.target, self.value(node.value, scope), scope)
            case ast.AugAssign():
                self._augment(node, scope)
            case ast.FunctionDef():
                scope.names[node.name] = Function(node, scope)
            case ast.ClassDef():
                scope.names[node.name] = Ref(node.name)
            case ast.Global() | ast.Nonlocal():
                scope.outer_names.update(node.names)
            case ast.Import():
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    scope.names[alias.asname or top] = Ref(alias.name if alias.asname else top)
            case ast.ImportFrom():
                self._import_from(node, scope)

    def _import_from(self, node: ast.ImportFrom, scope: Scope) -> None:
        package = scope.path.removeprefix(self.library.folder).strip("/").split("/")
        parts = [*(package[: -node.level] if node.level else ()), *filter(None, [node.module])]
        for alias in node.names:
            scope.names[alias.asname or alias.name] = self.named(".".join([*parts, alias.name]))

    def _augment(self, node: ast.AugAssign, scope: Scope) -> None:
        old, more = self.value(node.target, scope), self.value(node.value, scope)
        lists = [option for option in options(old) if isinstance(option, list)]
        if lists and isinstance(node.op, ast.Add | ast.BitOr):
            for target in lists:
                target.extend(items(more)[: MAX_LENGTH - len(target)])
        else:
            self.assign(node.target, combine(node.op, old, more), scope)

    def _branches(self, bodies: list[list[ast.stmt]], scope: Scope) -> bool:
        start, ends = scope.names, []
        for body in bodies:
            scope.names = dict(start)
            if self._block(body, scope):
                ends.append(scope.names)
        scope.names = _merged(ends or [start])
        return bool(ends)

    def _loop(self, node: ast.For | ast.While, rounds: list[Value], scope: Scope) -> None:
        breaks: list[Names] = []
        for item in rounds:
            ends: list[Names] = []
            if isinstance(node, ast.For):
                self.assign(node.target, item, scope)
            self._loop_exits.append((breaks, ends))
            if self._block(node.body, scope):
                ends.append(scope.names)
            self._loop_exits.pop()
            if not ends:
                break
            scope.names = _merged(ends)
        self._block(node.orelse, scope)
        scope.names = _merged([scope.names, *breaks])


def _merged(states: list[Names]) -> Names:
    merged = dict(states[0])
    for state in states[1:]:
        for name, value in state.items():
            if merged.setdefault(name, value) is not value:
                merged[name] = either(merged[name], value)
    return merged
