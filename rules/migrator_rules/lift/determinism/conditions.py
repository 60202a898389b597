"""Restates C++ conditions on an op's arguments in Python, where testing them costs nothing."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from migrator.api import CannotPort
from migrator.api.python import QUERIES, Printer, code, syntax

ENABLED = "torch.are_deterministic_algorithms_enabled()"
FLAGS = {
    "deterministicAlgorithms": ENABLED,
    "deterministicAlgorithmsWarnOnly": "torch.is_deterministic_algorithms_warn_only_enabled()",
}


class ConditionPrinter(Printer):
    """Asks a tensor only for its sizes, dtype and device, which a copy of it shares."""

    def special(self, value: code.Expression) -> ast.expr | None:
        if not isinstance(value, code.Invoke):
            return None
        if value.qualified.startswith("at::Context::") and value.name in FLAGS:
            return syntax.filled(FLAGS[value.name])
        if value.receiver and value.receiver.type.kind == "tensor":
            if value.name in ("contiguous", "clone"):
                return self.value(value.receiver)
            if value.type.kind == "options":
                return None
            if ("tensor", value.name.removeprefix("sym_"), len(value.arguments)) in QUERIES:
                return None
        if any(operand.type.kind == "tensor" for operand in value.operands) or value.is_aten:
            raise CannotPort(f"the call of `{value.qualified}`")
        return None


def conjuncts(condition: ast.expr, wanted: bool = True) -> Iterator[ast.expr]:
    """The condition as parts that must all hold, with `not` taken inwards."""
    match condition:
        case ast.UnaryOp(op=ast.Not()):
            yield from conjuncts(condition.operand, not wanted)
        case ast.BoolOp() if isinstance(condition.op, ast.And) == wanted:
            for part in condition.values:
                yield from conjuncts(part, wanted)
        case ast.Compare(
            ast.Constant(value), [ast.Is() | ast.IsNot() as sign], [ast.Constant(None)]
        ):
            yield from conjuncts(ast.Constant((value is None) == isinstance(sign, ast.Is)), wanted)
        case ast.Constant() if bool(condition.value) == wanted:
            return
        case ast.Constant():
            yield ast.Constant(False)
        case _:
            yield condition if wanted else _opposite(condition)


def _opposite(condition: ast.expr) -> ast.expr:
    match condition:
        case ast.Compare(
            ast.Call(ast.Attribute(attr="numel" | "size")) as count,
            [ast.Eq()],
            [ast.Constant(0) as zero],
        ):
            return ast.Compare(count, [ast.Gt()], [zero])
    return syntax.negated(condition)
