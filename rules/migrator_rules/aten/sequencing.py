"""Tells whether the order of evaluation matters when a method or an operator becomes a function.

C++ evaluates a receiver before the arguments, and the right side of an assignment before the
left, but a function's arguments in any order: GCC goes from right to left.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from migrator.api import Call, Node, Unit
from migrator_rules.aten.ops.schema import Schema, catalog

_RESHAPES = ("resize", "transpose_", "t_", "squeeze_", "unsqueeze_", "as_strided_", "set_", "swap")
_RANDOM = ("rand", "normal", "bernoulli", "multinomial", "poisson", "dropout")
_READS_NO_DATA = ("empty", "zeros", "ones", "full", "new_", "is_")


@dataclass
class _Effects:
    reads_data: bool = False
    writes_data: bool = False
    draws_random: bool = False
    mentioned: set[str] = field(default_factory=set)  # variables
    changed: set[str] = field(default_factory=set)  # variables assigned or reshaped

    def disturbs(self, other: _Effects) -> bool:
        return (
            (self.writes_data and other.reads_data)
            or (self.draws_random and other.draws_random)
            or bool(self.changed & other.mentioned)
        )


def must_come_first(first: Node, rest: Sequence[Node], unit: Unit) -> bool:
    """Whether evaluating `rest` before `first` could change a result."""
    early, late = _effects([first], unit), _effects(rest, unit)
    return early.disturbs(late) or late.disturbs(early)


def _effects(expressions: Sequence[Node], unit: Unit) -> _Effects:
    effects = _Effects()
    for expression in expressions:
        effects.mentioned |= _variables(expression)
        for node in expression.walk():
            if _assigns(node):
                effects.changed |= _variables(node.children[0])
            elif node.call and node.call.form != "constructor":
                _add_call(effects, node.call, unit)
    return effects


def _variables(expression: Node) -> set[str]:
    references = (n for n in expression.walk() if n.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR"))
    return {
        each.name
        for each in references
        if each.declaration and each.declaration.kind in ("VAR_DECL", "PARM_DECL", "FIELD_DECL")
    }


def _assigns(node: Node) -> bool:
    if node.kind == "UNARY_OPERATOR":
        return node.span is None or "++" in node.text or "--" in node.text
    is_plain = node.kind == "BINARY_OPERATOR" and node.name == "="
    return is_plain or node.kind == "COMPOUND_ASSIGNMENT_OPERATOR"


def _add_call(effects: _Effects, call: Call, unit: Unit) -> None:
    if not call.callee.is_legacy:
        _add_foreign_call(effects, call)
    elif call.operator not in ("", "[]") and call.type.is_tensor:
        effects.reads_data = True
        effects.writes_data |= call.callee.result.is_reference
    elif call.name in ("item", "cpu", "cuda", "toType"):
        effects.reads_data = True
    elif not call.qualified.startswith("at::TensorBase::"):
        schemas = catalog(unit.torch_include).overloads(call.name.removesuffix("_out"))
        if schemas:
            _add_op(effects, call, schemas[0], unit)


def _add_op(effects: _Effects, call: Call, schema: Schema, unit: Unit) -> None:
    # These return a view where they can, and otherwise a copy.
    may_copy = call.name in ("to", "contiguous", "reshape", "reshape_as")
    if call.name.startswith(_RESHAPES) and schema.is_in_place:
        effects.changed |= _variables(call.operands[0])
    elif schema.is_in_place or call.name.endswith("_out"):
        effects.reads_data = True
        effects.writes_data |= not _is_fresh(call.operands[0], unit)
    elif not call.name.startswith(_READS_NO_DATA):
        effects.reads_data |= may_copy or not schema.is_view
    effects.draws_random |= call.name.startswith(_RANDOM) or call.name == "uniform_"


def _is_fresh(tensor: Node, unit: Unit) -> bool:
    """Whether nothing else can refer to the tensor, as with `x.clone()` or `x * 2`."""
    call = tensor.bare.call
    if call is None or not call.callee.is_legacy or call.name == "type_as":
        return False
    if call.operator:
        return call.operator != "[]" and not call.callee.result.is_reference
    schemas = catalog(unit.torch_include).overloads(call.name)
    if schemas and schemas[0].is_in_place:
        return _is_fresh(call.operands[0], unit)
    return bool(schemas) and not any(each.is_view for each in schemas)


def _add_foreign_call(effects: _Effects, call: Call) -> None:
    """The project's own functions may do anything to the tensors that they take or return."""
    types = [call.type, *(each.type for each in call.operands)]
    if call.callee.in_project and any("at::Tensor" in each.name for each in types):
        effects.reads_data = effects.writes_data = True
    if call.operator in ("++", "--"):
        effects.changed |= _variables(call.node)
    for parameter, argument in zip(call.callee.params, call.args, strict=False):
        if call.callee.in_project and parameter.type.is_reference and not parameter.type.is_const:
            effects.changed |= _variables(argument)
