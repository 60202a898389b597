"""The statements of a package that call an op, as places for its alerts."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from migrator.api import CannotPort, MigrateError, Port
from migrator.api.python import Function, PythonFile, code, dotted, keyword
from migrator_rules.lift.determinism.conditions import ENABLED, conjuncts
from migrator_rules.lift.determinism.gates import Gate, as_part
from migrator_rules.lift.determinism.routes import Route
from migrator_rules.lift.determinism.schemas import schemas_of
from migrator_rules.lift.python_uses import Scripts

_HARMLESS = re.compile(
    r"len|int|float|bool|size|numel|dim|detach|view|reshape|flatten|t|transpose|permute"
    r"|(un)?squeeze|to|half|double|long"
)
_RUNS_LATER = ast.Lambda | ast.comprehension | ast.ListComp | ast.SetComp | ast.DictComp
_PLAIN = ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr | ast.Return


@dataclass(frozen=True)
class CallSite:
    """Equal for all the calls in one statement."""

    statement: ast.stmt
    file: PythonFile = field(compare=False)
    call: ast.Call = field(compare=False)
    parameters: list[tuple[str, str]] = field(compare=False)
    may_be_scripted: bool = field(compare=False)

    def gate(self, name: str, route: Route) -> tuple[Gate, list[str]]:
        """With the C++ conditions that had to be left out."""
        arguments = [self._value(*numbered) for numbered in enumerate(route.parameters)]
        needs = route.needs(arguments)
        known_values = (x for x in arguments if isinstance(x, code.Verbatim) and route.device)
        tensor = next((x.python for x in known_values if x.type.kind == "tensor"), "")
        if not tensor and route.kernel.backend != "any" and route.kernel.kind != "pybind":
            raise CannotPort(f"the device of arguments that {self.place} does not name")
        tests = [*self._tests(), *needs.conditions]
        parts = dict.fromkeys(as_part(part) for test in tests for part in conjuncts(test))
        known = (
            ENABLED,
            f"{tensor}.is_{route.device}",
            f'{tensor}.device.type == "{route.device}"',
        )
        conditions = tuple(part for part in parts if part not in known)
        return Gate(name, tensor, conditions, route.device if tensor else ""), needs.dropped

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.call.lineno}"

    def _value(self, index: int, parameter: code.Variable) -> code.Expression:
        try:
            return code.Verbatim(parameter.type, self._argument(index))
        except CannotPort as error:
            return code.Unknown(parameter.type, error.why)

    def _argument(self, index: int) -> str:
        """Python that gives the argument, or one of its device, dtype and shape, at no cost."""
        given = self.call.args[: index + 1]
        name, default = self.parameters[index] if index < len(self.parameters) else ("", "")
        node = given[index] if index < len(given) else keyword(self.call, name)
        unpacks = any(isinstance(argument, ast.Starred) for argument in given)
        if node is None and default and not unpacks and all(x.arg for x in self.call.keywords):
            with suppress(ValueError, SyntaxError):
                return repr(ast.literal_eval(default))
        while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if node.func.attr not in ("contiguous", "clone"):
                break
            node = node.func.value
        if node is None or unpacks or not _is_harmless(node):
            raise CannotPort(f"an argument that {self.place} works out within the call")
        is_atom = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
        return as_part(node) if is_atom else f"({as_part(node)})"

    def _tests(self) -> Iterator[ast.expr]:
        """What decides, within the statement, whether the call is made."""
        inner: ast.AST = self.call
        for outer in self.file.ancestors(self.call):
            skips = isinstance(outer, ast.BoolOp) and inner is not outer.values[0]
            if skips or isinstance(outer, _RUNS_LATER | ast.GeneratorExp):
                raise CannotPort(f"the expression around the call at {self.place}")
            if isinstance(outer, ast.IfExp) and inner is not outer.test:
                if not _is_harmless(outer.test):
                    raise CannotPort(f"the condition at {self.place}")
                yield outer.test if inner is outer.body else ast.UnaryOp(ast.Not(), outer.test)
            if outer is self.statement:
                break
            inner = outer
        if not isinstance(self.statement, _PLAIN):
            raise CannotPort(f"the statement around the call at {self.place}")


def sites_of(port: Port, scripts: Scripts, op: str) -> list[CallSite]:
    """A function that is registered for the op and calls it again is not a second site."""
    schemas = schemas_of(port, op)
    parameters = schemas[0].parameters if len(schemas) == 1 else []
    uses_script = any("jit.script" in text for text in scripts.texts.values())
    sites = []
    for uses in scripts.uses(op, aside=False):
        file = uses.file
        if uses.escapes:
            raise CannotPort(f"what {file.path}:{uses.escapes[0]} does with {op}")
        kernels = [
            function
            for registered in uses.registrations
            for function in registered.functions
            if registered.role != "autograd"
        ]
        for call in uses.calls:
            outer = list(file.ancestors(call))
            function = next((x for x in outer if isinstance(x, Function)), None)
            if function not in kernels:
                statement = next(x for x in outer if isinstance(x, ast.stmt))
                is_backward = function is None or re.search("backward|bwd", function.name)
                sites.append(
                    CallSite(statement, file, call, parameters, uses_script and not is_backward)
                )
    if not sites:
        raise MigrateError(f"the package has no Python backward or other call of {op} to hold it")
    return sites


def _is_harmless(node: ast.expr) -> bool:
    """Whether working it out a second time changes nothing."""
    for part in ast.walk(node):
        if isinstance(part, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom):
            return False
        if isinstance(part, ast.Call):
            name = part.func.attr if isinstance(part.func, ast.Attribute) else dotted(part.func)
            if not _HARMLESS.fullmatch(name):
                return False
    return True
