"""Reports where `None` for an op's `Tensor` used to pass, and now raises.

torch hands such an op an undefined tensor, as before. ATen told its device type and its dtype, and
the stable tensor throws. A parameter whose `defined()` the code tests is ported so that it answers.

Before:

    if (bias.is_cuda()) {

After:

    if (bias.is_cuda()) {  // reported
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from migrator.api import (
    Call,
    Fact,
    Finding,
    Node,
    Phase,
    Port,
    Span,
    Unit,
    change,
    function_key,
    on_call,
    on_project,
)
from migrator_rules.tensor.definedness import may_be_undefined
from migrator_rules.tensor.syntax import FAILED_CHECKS, enclosing_statement, method_called_on

_TEXT = (
    "if an op is given None for this tensor, asking for its device type or dtype raises "
    "RuntimeError; test `defined()` first"
)
_NOW_RAISE = ("is_cpu", "is_cuda", "scalar_type", "dtype", "is_floating_point", "is_complex")
_NEED_NO_DATA = (*_NOW_RAISE, "numel", "dim", "sizes", "is_contiguous")
_BRANCHES = ("IF_STMT", "CONDITIONAL_OPERATOR")


class AskedParameter(NamedTuple):
    function: str
    place: Span


@on_call(*(f"at::TensorBase::{name}" for name in _NOW_RAISE))
def see_query(call: Call, unit: Unit) -> Iterator[Fact]:
    tensor, function = call.operands[0], call.node.function
    parameter = tensor.bare.declaration if tensor.bare.kind == "DECL_REF_EXPR" else None
    if not function or not call.anchor or not parameter or parameter not in function.params:
        return
    if _is_always_used(parameter, function) or _is_checked(call.node):
        return  # None failed before too
    if not may_be_undefined(tensor, unit):
        yield Fact(AskedParameter(function_key(function), call.anchor), call.anchor)


@on_project(Phase.CHECK)
def none_argument(port: Port) -> Iterator[Finding]:
    """pybind11 refused None, and so does its port."""
    facts = sorted(set(port.facts(AskedParameter)))
    for function, asked in groupby(facts, key=lambda fact: fact.function):
        if any(op.kind in ("def", "impl") for op in port.ops_reaching(function)):
            yield from (change(fact.place, _TEXT) for fact in asked)


def _is_checked(query: Node) -> bool:
    """Whether it is in a check, a check's message, or a choice whose last branch fails."""
    statement = enclosing_statement(query)
    last = statement.children[-1] if statement.kind == "IF_STMT" else statement
    return any(node.name in FAILED_CHECKS for node in last.walk())


def _is_always_used(parameter: Node, function: Node) -> bool:
    """Whether code outside every branch does more with it than ask about it."""
    for use in function.walk():
        if use.kind == "DECL_REF_EXPR" and use.declaration == parameter:
            method = method_called_on(use)
            is_query = method is not None and method.name in _NEED_NO_DATA
            if not is_query and not any(node.kind in _BRANCHES for node in use.ancestors()):
                return True
    return False
