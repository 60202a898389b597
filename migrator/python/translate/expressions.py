"""Prints typed C++ expressions as Python."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from migrator.core.errors import CannotPort
from migrator.python.translate import code, containers, frontend, iterators, numbers, tensors
from migrator.python.translate.effects import is_in_place, root_of
from migrator.python.translate.helpers import HELPERS
from migrator.python.translate.syntax import constant, filled, negated, parsed, python_name, text
from migrator.python.translate.value_types import ValueType, converts_exactly

_COMPARISONS = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}  # to opposites
_COMPARABLE = ("string", "dtype", "device", "device_type", "enum", "optional", "none")
_CALLS = (numbers.math_call, containers.call, iterators.call, frontend.call, tensors.call)
_EMPTY = {"tensor": "None", "optional": "None", "any": "None", "list": "[]", "string": '""'}
_EMPTY |= {"options": "{}", "int": "0", "float": "0.0", "bool": "False"}


def to_python(value: code.Expression) -> str:
    """One self-contained expression, which may name the modules torch, math and ctypes."""
    return text(Printer().value(value))


class Printer:
    """Raises `CannotPort` with a phrase that names what has no Python form.

    A subclass gives meaning to calls of the project's functions, and may define helpers once.
    """

    def __init__(self) -> None:
        self.counts: set[str] = set()  # the variables that hold sizes

    def helper(self, name: str, *arguments: ast.expr) -> ast.expr:
        helper = HELPERS[name]
        if helper.setup:
            raise CannotPort(f"a call that needs the helper {name}")
        holes = dict(zip(helper.parameters, "ABC", strict=False))
        return filled(
            re.sub(r"(?<![.\w])\w+", lambda x: holes.get(x[0], x[0]), helper.body), *arguments
        )

    def special(self, value: code.Expression) -> ast.expr | None:
        """The Python for an expression that only the subclass understands."""
        return None

    def values(self, values: Sequence[code.Expression]) -> list[ast.expr]:
        return [self.value(value) for value in values]

    def value(self, value: code.Expression) -> ast.expr:
        if found := self.special(value):
            return found
        match value:
            case code.Constant():
                return constant(value.value)
            case code.Variable(name=name):
                return ast.Name(python_name(name))
            case code.Verbatim(python=python):
                return parsed(python)
            case code.Enumerator():
                return tensors.enumerator(value)
            case code.Convert(type_, operand):
                return self._converted(operand, type_)
            case code.Operate():
                return self._operated(value)
            case code.Construct():
                return self._constructed(value)
            case code.Member(owner=owner, name="first" | "second") if owner.type.kind == "tuple":
                return filled(f"A[{int(value.name == 'second')}]", self.value(owner))
            case code.Invoke():
                _refuse_open_order(value)
                for translate in _CALLS:
                    if not value.target and (found := translate(self, value)):
                        return found
                raise CannotPort(f"the call of `{value.qualified}`")
            case code.Unknown(why=why):
                raise CannotPort(why)
            case code.Outer(name=name):
                raise CannotPort(f"`{name}`, which is declared outside the function")
            case code.Member(name=name):
                raise CannotPort(f"the member `{name}`")
            case code.Assign():
                raise CannotPort("an assignment inside an expression")
        raise CannotPort("a dispatch macro" if isinstance(value, code.Dispatch) else "a lambda")

    def _converted(self, value: code.Expression, target: ValueType) -> ast.expr:
        source = value.type
        if source.is_number and target.is_number:
            return numbers.convert(self, value, target)
        if (source.kind, target.kind) == ("dtype", "int"):
            return self.helper("_dtype_number", self.value(value))
        if (source.kind, target.kind) == ("int", "dtype"):
            return self.helper("_numbered_dtype", self.value(value))
        if source.kind == "optional" and target.kind == "bool":
            return filled("A is not None", self.value(value))
        if target.kind == "optional" and source.kind not in ("optional", "none", "any"):
            return self._converted(value, target.items[0])
        if target.kind == "options" and source.kind != "options":
            return tensors.options_from(self, value)
        if target.kind == "list" and source.kind not in ("list", "any"):
            return ast.List([self._converted(value, target.items[0])])
        if target.kind == "device" and source.kind in ("device_type", "string"):
            return filled("torch.device(A)", self.value(value))
        if target.kind == source.kind and _keeps_items(source, target):
            return self.value(value)
        is_boxed = target.kind == "scalar" and source.is_number
        if is_boxed or "any" in (source.kind, target.kind) or source.kind == "none":
            return self.value(value)
        if target.kind == "void":
            return self.value(value)
        raise CannotPort(f"the conversion of `{source.name}` to `{target.name}`")

    def _operated(self, value: code.Operate) -> ast.expr:
        operator, operands = value.operator, value.operands
        if operator == "!":
            return self.opposite(operands[0])
        if operator == "?":
            match values := self.values(operands):
                case [ast.Compare(optional, [ast.IsNot()]), given, ast.Constant(None)]:
                    if text(optional) == text(given):
                        return given
            return filled("B if A else C", *values)
        if operator in ("&&", "||"):
            kind = ast.And if operator == "&&" else ast.Or
            parts = self.values(operands)
            same = [
                x.values if isinstance(x, ast.BoolOp) and isinstance(x.op, kind) else [x]
                for x in parts
            ]
            return ast.BoolOp(kind(), [part for group in same for part in group])
        if operator == "[]" and operands[0].type.kind in ("list", "tuple"):
            return containers.item(self, *operands)
        if operator in _COMPARISONS:
            return self._compared(operator, *operands)
        is_pointer = len(operands) == 1 and operator in ("*", "&")
        if not is_pointer and operator != "," and all(x.type.is_number for x in operands):
            return numbers.arithmetic(self, value)
        raise CannotPort(f"the operator `{operator}` on `{operands[0].type.name}`")

    def opposite(self, condition: code.Expression) -> ast.expr:
        match condition:
            case code.Operate(operator=sign, operands=(left, right)) if sign in _COMPARISONS:
                if left.type.kind == "int" == right.type.kind:
                    return self._compared(_COMPARISONS[sign], left, right)
        return negated(self.value(condition))

    def _compared(self, sign: str, left: code.Expression, right: code.Expression) -> ast.expr:
        sides = self.values([left, right])
        kinds = {left.type.kind, right.type.kind}
        if kinds == {"list"} and sign in ("==", "!=") and not left.type.holds("tensor"):
            sides = [containers.as_tuple(side) for side in sides]
        elif "none" in kinds:
            present = sides[left.type.kind == "none"]
            return filled("A is None" if sign == "==" else "A is not None", present)
        elif not all(x.type.is_number or x.type.kind in _COMPARABLE for x in (left, right)):
            raise CannotPort(f"a comparison of `{left.type.name}`")
        return filled(f"A {sign} B", *sides)

    def _constructed(self, value: code.Construct) -> ast.expr:
        kind, arguments = value.type.kind, value.arguments
        if value.is_literal:
            if value.type.name.startswith("std::array") or value.type.name.endswith("]"):
                if not re.search(rf"\b{len(arguments)}[\]>]$", value.type.name):
                    raise CannotPort("an array with fewer values than items")
            return (ast.List if kind == "list" else ast.Tuple)(self.values(arguments))
        if not arguments and kind in _EMPTY and not value.type.name.startswith("std::array"):
            return filled(_EMPTY[kind])
        if value.type.name == "c10::ivalue::TupleElements" and len(arguments) == 1:
            return self.value(arguments[0])
        if kind == "device":
            return ast.Call(filled("torch.device"), self.values(arguments), [])
        if kind == "list" and arguments and (found := containers.constructed(self, value)):
            return found
        raise CannotPort(f"the construction of `{value.type.name}`")


def _keeps_items(source: ValueType, target: ValueType) -> bool:
    """Whether one container converts to the other with no change to a number in it."""
    if source.is_number and target.is_number:
        return converts_exactly(source, target)
    if source.kind in ("other", "pointer", "enum"):
        return source.name == target.name
    return all(map(_keeps_items, source.items, target.items))


def _refuse_open_order(call: code.Invoke) -> None:
    """C++ evaluates arguments in any order, which matters if one writes what another reads."""
    operands = call.operands if call.name.startswith("operator") else call.arguments
    for index, operand in enumerate(operands if len(operands) > 1 else ()):
        writes = (x for x in operand.walk() if isinstance(x, code.Invoke) and is_in_place(x))
        written = {root_of(write.operands[0]) for write in writes}
        others = (x for at, x in enumerate(operands) if at != index and not root_of(x))
        if shared := sorted(written & {name for other in others for name in other.variables}):
            raise CannotPort(f"arguments that write and read `{shared[0]}` in no fixed order")
