"""Tells whether the order of evaluation matters when a method or an operator becomes a function.

C++ evaluates a receiver before the arguments, and the right side of an assignment before the
left, but a function's arguments in any order: GCC goes from right to left.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from weakref import WeakKeyDictionary

from migrator.api import Call, Node, Unit
from migrator_rules.aten.ops.schema import Schema, catalog

_RESHAPES = ("resize", "transpose_", "t_", "squeeze_", "unsqueeze_", "as_strided_", "set_", "swap")
_READS_NO_DATA = ("empty", "zeros", "ones", "full", "new_", "is_")
_MAY_COPY = ("to", "contiguous", "reshape", "reshape_as")  # a view where they can, else a copy
_RANDOM = ("dropout", "attention", "lstm", "gru", "rnn")  # besides those that take a generator
# Library functions that change their object or a hidden state, whatever their signature says.
_STATEFUL = frozenset({"rand", "random", "drand48", "lrand48", "getchar", "fgetc", "printf"})
# Library methods that have an overload without `const`, but change nothing.
_ACCESSORS = frozenset(
    {"at", "front", "back", "begin", "end", "data", "value", "get", "top"}
    | {"operator[]", "operator*", "operator->"}
)


@dataclass(frozen=True)
class _Effects:
    reads_data: bool = False
    writes_data: bool = False
    uses_state: bool = False  # such as a random generator, a global or a member
    changes_state: bool = False
    mentioned: frozenset[str] = frozenset()  # variables
    changed: frozenset[str] = frozenset()  # variables assigned or reshaped

    def __or__(self, other: _Effects) -> _Effects:
        return _Effects(*map(or_, vars(self).values(), vars(other).values()))

    def disturbs(self, other: _Effects) -> bool:
        return (
            (self.writes_data and other.reads_data)
            or (self.changes_state and other.uses_state)
            or bool(self.changed & other.mentioned)
        )


_STATE = _Effects(uses_state=True, changes_state=True)
_known: WeakKeyDictionary[Unit, dict[Node, _Effects]] = WeakKeyDictionary()


def must_come_first(first: Node, rest: Sequence[Node], unit: Unit) -> bool:
    """Whether evaluating `rest` before `first` could change a result."""
    late = reduce(or_, (_effects(operand, unit) for operand in rest), _Effects())
    if late == _Effects():
        return False
    early = _effects(first, unit)
    return early.disturbs(late) or late.disturbs(early)


def _effects(expression: Node, unit: Unit) -> _Effects:
    """Each node is visited once and without recursion, as a chain may have hundreds of calls."""
    known = _known.setdefault(unit, {})
    pending, unvisited = [expression], []
    while pending:
        if (node := pending.pop()) not in known:
            unvisited.append(node)
            pending += node.children
    for node in reversed(unvisited):
        inner = (known[child] for child in node.children)
        known[node] = reduce(or_, inner, _own_effects(node, unit))
    return known[expression]


def _own_effects(node: Node, unit: Unit) -> _Effects:
    if _assigns(node):
        return _changes(node.children[0], unit)
    if node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") and (variable := node.declaration):
        if variable.kind in ("VAR_DECL", "PARM_DECL", "FIELD_DECL"):
            is_local = variable.kind == "PARM_DECL" or variable.cursor.linkage.name == "NO_LINKAGE"
            is_shared = not (is_local or variable.type.is_const) or variable.kind == "FIELD_DECL"
            return _Effects(uses_state=is_shared, mentioned=frozenset([node.name]))
    if node.kind == "CALL_EXPR" and node.call is None:  # through a pointer
        return _STATE
    if node.call and node.call.form not in ("constructor", "conversion"):
        is_torch = node.call.callee.is_legacy
        return _torch_call(node.call, unit) if is_torch else _other_call(node.call, unit)
    return _Effects()


def _changes(target: Node, unit: Unit) -> _Effects:
    effects = _effects(target, unit)
    return _Effects(changes_state=effects.uses_state, changed=effects.mentioned)


def _assigns(node: Node) -> bool:
    if node.kind == "UNARY_OPERATOR":
        return node.span is None or "++" in node.text or "--" in node.text
    is_plain = node.kind == "BINARY_OPERATOR" and node.name == "="
    return is_plain or node.kind == "COMPOUND_ASSIGNMENT_OPERATOR"


def _torch_call(call: Call, unit: Unit) -> _Effects:
    if call.operator not in ("", "[]") and call.type.is_tensor:
        writes = _Effects(reads_data=True, writes_data=call.callee.result.is_reference)
        return writes | _changes(call.operands[0], unit) if call.operator == "=" else writes
    if call.name in ("item", "cpu", "cuda", "toType"):
        return _Effects(reads_data=True)
    if call.qualified.startswith("at::TensorBase::"):
        return _Effects()
    schemas = catalog(unit.torch_include).overloads(call.name.removesuffix("_out"))
    if not schemas:
        return _Effects()
    takes_generator = any("Generator" in schema.text for schema in schemas)
    is_random = takes_generator or any(word in call.name for word in _RANDOM)
    return _op_effects(call, schemas[0], unit) | (_STATE if is_random else _Effects())


def _op_effects(call: Call, schema: Schema, unit: Unit) -> _Effects:
    if call.name.startswith(_RESHAPES) and schema.is_in_place:
        return _changes(call.operands[0], unit)
    if schema.is_in_place or call.name.endswith("_out"):
        return _Effects(reads_data=True, writes_data=not _is_fresh(call.operands[0], unit))
    reads = call.name in _MAY_COPY or not schema.is_view
    return _Effects(reads_data=reads and not call.name.startswith(_READS_NO_DATA))


def _is_fresh(tensor: Node, unit: Unit) -> bool:
    """Whether nothing else can refer to the tensor, as with `x.clone()` or `x * 2`."""
    while (call := tensor.bare.call) and call.callee.is_legacy and call.name != "type_as":
        if call.operator:
            return call.operator != "[]" and not call.callee.result.is_reference
        schemas = catalog(unit.torch_include).overloads(call.name)
        if not (schemas and schemas[0].is_in_place):
            return bool(schemas) and not any(schema.is_view for schema in schemas)
        tensor = call.operands[0]
    return False


def _other_call(call: Call, unit: Unit) -> _Effects:
    """The project's own functions may do anything, and a library's what its signature allows."""
    callee, effects = call.callee, _Effects()
    is_callable = call.operator == "()"
    if callee.in_project or is_callable:
        types = [call.type, *(operand.type for operand in call.operands)]
        has_tensor = any("at::Tensor" in kind.name for kind in types)
        # A lambda may change whatever it has captured.
        captured = call.receiver.bare.declaration if is_callable and call.receiver else None
        effects = _STATE | _Effects(reads_data=has_tensor, writes_data=has_tensor)
        if captured and (body := captured.initializer):
            effects |= _Effects(changed=frozenset(node.name for node in body.walk()))
    elif call.name in _STATEFUL:
        effects = _STATE
    if call.name in _ACCESSORS or call.name in ("move", "forward"):
        return effects
    if call.receiver and not callee.cursor.is_const_method():
        effects |= _changes(call.receiver, unit)
    for parameter, argument in zip(callee.params, call.args, strict=False):
        target = parameter.type.pointee or (parameter.type if parameter.type.is_reference else None)
        if target and not target.is_const and (callee.in_project or is_callable):
            effects |= _changes(argument, unit)
    return effects
