"""Tells which tensor expressions of a source may be undefined.

The analysis ignores the order of statements. A variable may be undefined if any value that it is
given may be, if it is moved from or reset, or if the code asks whether it is defined. What it
cannot follow, such as an element of a container, may be undefined if anything in the source is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from weakref import WeakKeyDictionary

from migrator.api import FUNCTIONS, Call, Node, Unit
from migrator_rules.tensor.syntax import calls_of, known_truths

_VARIABLES = ("VAR_DECL", "PARM_DECL")
_SHOWS_UNDEFINED = (
    *("at::TensorBase::defined", "at::TensorBase::reset"),
    *("std::move", "std::swap", "std::exchange"),
)
_IMPLY_DEFINED = ("defined", "is_cpu", "is_cuda")
_CHANGES_OPERANDS = ("operator=", "reset", "move", "swap", "exchange", "tie")
_FILLS_WITH_UNDEFINED = (
    "std::vector::resize",
    "std::map::operator[]",
    "std::unordered_map::operator[]",
)


class Definedness:
    def __init__(self, unit: Unit) -> None:
        self._suspects: set[Hashable] = set()
        self._values: dict[Hashable, list[Node]] = defaultdict(list)
        self._tied: set[Hashable] = set()
        self._changed: set[Hashable] = set()
        self._has_undefined = False
        for call in calls_of(unit):
            self._note(call)

    def may_be_undefined(self, tensor: Node) -> bool:
        variable = tensor.bare.declaration if tensor.bare.kind == "DECL_REF_EXPR" else None
        if not self._follow(tensor, set()):
            return False
        return not (variable and self.keeps_its_value(variable) and _is_guarded(tensor, variable))

    def keeps_its_value(self, variable: Node) -> bool:
        """Whether the tensor variable is constant, or local and never changed."""
        if variable.type.is_const:
            return True
        is_local = variable.owner is not None and variable.owner.kind in FUNCTIONS
        return is_local and _declaration_key(variable) not in self._changed

    def _note(self, call: Call) -> None:
        if call.name in _CHANGES_OPERANDS:
            self._changed.update(
                _variable_key(operand) for operand in call.operands if _holds_tensors(operand)
            )
        if call.qualified in _SHOWS_UNDEFINED:
            for operand in call.operands:
                if _holds_tensors(operand):
                    self._suspects.add(_variable_key(operand))
                    self._has_undefined = True
        elif call.qualified == "std::tie":
            self._tied.update(map(_variable_key, call.args))
        elif call.operator == "=" and call.receiver and call.receiver.type.is_tensor:
            self._values[_variable_key(call.receiver)] += call.args
        elif _makes_undefined(call):
            self._has_undefined = True
        if call.callee.in_project:
            for position, parameter in enumerate(call.callee.params):
                if parameter.type.is_tensor:
                    self._note_argument(call, position, parameter)

    def _note_argument(self, call: Call, position: int, parameter: Node) -> None:
        value = call.args[position] if position < len(call.args) else parameter.initializer
        if value is None:
            return
        self._values[call.qualified, position].append(value)
        if parameter.type.is_reference and not parameter.type.is_const:
            self._values[_variable_key(value)].append(parameter)
            self._changed.add(_variable_key(value))

    def _follow(self, node: Node, seen: set[Hashable]) -> bool:
        node = node.bare
        variable = node.declaration if node.kind == "DECL_REF_EXPR" else node
        if variable and variable.kind in _VARIABLES:
            return self._follow_variable(variable, seen)
        if node.call:
            return self._follow_call(node.call, seen)
        if node.kind == "CONDITIONAL_OPERATOR":
            return any(self._follow(branch, seen) for branch in node.children[1:])
        if node.kind == "MEMBER_REF_EXPR" and not node.qualified.startswith("std::"):
            field = node.declaration
            return self._has_undefined or bool(field and field.in_project)
        return self._has_undefined or node.kind == "INIT_LIST_EXPR"

    def _follow_variable(self, variable: Node, seen: set[Hashable]) -> bool:
        key = _declaration_key(variable)
        if key in seen:
            return False
        seen.add(key)
        if key in self._suspects or (key in self._tied and self._has_undefined):
            return True
        first = variable.initializer
        if variable.kind == "VAR_DECL" and first is None:
            return True  # defined in another source
        is_lambda = variable.owner is not None and variable.owner.name == "operator()"
        if variable.kind == "PARM_DECL" and is_lambda and key not in self._values:
            return self._has_undefined
        values = [*self._values.get(key, ()), *([first] if first else [])]
        return any(self._follow(value, seen) for value in values)

    def _follow_call(self, call: Call, seen: set[Hashable]) -> bool:
        if call.form == "constructor" and call.type.is_tensor:
            return not call.args or self._follow(call.args[0], seen)
        if call.callee.is_legacy and call.type.is_tensor and call.operator not in ("*", "[]"):
            is_element = call.qualified.startswith("c10::")
            return self._has_undefined if is_element else call.name.endswith("grad")
        if call.callee.is_legacy and call.operands and call.operands[0].type.is_tensor:
            return False
        if not call.callee.in_project:
            return self._has_undefined or call.name == "value_or"
        body = call.callee.definition
        if body is None or body in seen:
            return body is None
        seen.add(body)
        results = (node.children for node in body.walk() if node.kind == "RETURN_STMT")
        return any(self._follow(result[0], seen) for result in results if result)


_BY_UNIT: WeakKeyDictionary[Unit, Definedness] = WeakKeyDictionary()


def definedness(unit: Unit) -> Definedness:
    if unit not in _BY_UNIT:
        _BY_UNIT[unit] = Definedness(unit)
    return _BY_UNIT[unit]


def may_be_undefined(tensor: Node, unit: Unit) -> bool:
    return definedness(unit).may_be_undefined(tensor)


def _holds_tensors(node: Node) -> bool:
    return "at::Tensor" in node.type.name


def _makes_undefined(call: Call) -> bool:
    if call.form == "constructor":
        if "at::Tensor" not in call.type.name:
            return False
        if call.type.template == "std::vector":
            return len(call.args) == 1 and call.args[0].type.is_integer
        defaults_its_tensors = ("at::Tensor", "std::array", "std::tuple", "std::pair")
        return not call.args and call.type.template.partition("[")[0] in defaults_its_tensors
    if call.qualified in _FILLS_WITH_UNDEFINED:
        return call.receiver is not None and _holds_tensors(call.receiver)
    # A backward op leaves undefined the gradients that it is not asked for.
    return call.callee.is_legacy and "backward" in call.name and call.type.template == "std::tuple"


def _variable_key(expression: Node) -> Hashable:
    """Names the variable, or the one that a local reference stands for."""
    node = expression.bare
    variable = node.declaration if node.kind == "DECL_REF_EXPR" else None
    return _declaration_key(variable) if variable else None


def _declaration_key(variable: Node) -> Hashable:
    """A parameter has one key in its function's declaration and in its definition."""
    if variable.kind == "VAR_DECL" and variable.type.is_reference and variable.initializer:
        referred = variable.initializer.bare
        if referred.kind == "DECL_REF_EXPR" and referred.declaration != variable:
            return _variable_key(referred)
    function = variable.owner if variable.kind == "PARM_DECL" else None
    if function and variable in function.params:
        return function.qualified, function.params.index(variable)
    return variable


def _is_guarded(use: Node, variable: Node) -> bool:
    tests = (truth.call for truth in known_truths(use))
    asked = (test.receiver for test in tests if test and test.name in _IMPLY_DEFINED)
    return any(tensor and tensor.bare.declaration == variable for tensor in asked)
