"""Arithmetic and conversions of numbers, with the results that C++ gives."""

from __future__ import annotations

import ast
import ctypes
from typing import TYPE_CHECKING

from migrator.core.errors import CannotPort
from migrator.python.translate import code
from migrator.python.translate.syntax import constant, filled
from migrator.python.translate.value_types import ValueType, converts_exactly

if TYPE_CHECKING:
    from migrator.python.translate.expressions import Printer

_SINGLE, _INT, _WORD = 32, 32, 64  # bits
_COUNTS = ("size", "numel", "dim", "ndimension", "stride", "element_size", "itemsize", "length")
_SHAPES = ("sizes", "strides")
_SAME_IN_PYTHON = ("+", "-", "*", "&", "|", "^", "<<", ">>")
_MATH = ["sqrt", "exp", "log", "log2", "log10", "log1p", "expm1", "pow", "fmod", "erf"]
_MATH += ["sin", "cos", "tan", "atan", "atan2", "tanh"]
_FUNCTIONS = {name: f"math.{name}({{}})" for name in (*_MATH, "isnan", "isinf", "isfinite")}
_FUNCTIONS |= {name: f"float(math.{name}({{}}))" for name in ("floor", "ceil", "trunc")}
_FUNCTIONS |= {"min": "min({})", "max": "max({})", "abs": "abs({})", "fabs": "abs({})"}


def is_count(value: code.Expression, known: set[str]) -> bool:
    """Whether it is made of sizes and constants, so that it is not negative and fits an int.

    `known` holds the variables of which that is true.
    """
    match value:
        case code.Constant(value=int(number)):
            return 0 <= number < 1 << (_INT - 1)
        case code.Variable(name=name):
            return name in known
        case code.Convert(type_, operand) if type_.kind == "int" and type_.bits >= _INT:
            return is_count(operand, known)
        case code.Operate(operator="+" | "*" | "/" | "%", operands=operands):
            return all(is_count(operand, known) for operand in operands)
        case code.Operate(operator="[]", operands=(code.Invoke() as shape, _)):
            return not shape.target and shape.name.removeprefix("sym_") in _SHAPES
        case code.Invoke(receiver=code.Expression(), target=""):
            return value.name.removeprefix("sym_") in _COUNTS
    return False


def _is_near_a_count(value: code.Expression, known: set[str]) -> bool:
    match value:
        case code.Operate(operator="+" | "-" | "*" | "/" | "%", operands=operands):
            return all(_is_near_a_count(operand, known) for operand in operands)
        case code.Convert(type_, operand) if type_.kind == "int" == operand.type.kind:
            return _is_near_a_count(operand, known)
    is_narrow = value.type.kind == "int" and value.type.bits <= _INT
    return is_count(value, known) or (is_narrow and not value.type.is_unsigned)


def convert(printer: Printer, value: code.Expression, target: ValueType) -> ast.expr:
    source = value.type
    if source.bits > _WORD or target.bits > _WORD:
        raise CannotPort("a number wider than 64 bits")
    if isinstance(value, code.Convert) and value.operand.type.kind == "bool" == target.kind:
        return printer.value(value.operand)
    result = printer.value(value)
    if (folded := _folded(result, target)) is not None:
        return folded
    if converts_exactly(source, target):
        return result
    if target.kind == "bool":
        return filled("A != 0", result)
    if target.kind == "float":
        is_single = target.bits == _SINGLE
        return rounded(result, target) if is_single else filled("float(A)", result)
    if source.kind != "int":
        match result:
            case ast.Call(ast.Name("float"), [ast.Call(ast.Attribute(ast.Name("math"))) as whole]):
                return whole
        return filled("int(A)", result)
    if target.bits >= _INT and is_count(value, printer.counts):
        return result
    if target.is_unsigned:
        return filled(f"A % 2**{target.bits}", result)
    if target.bits >= _INT and _is_near_a_count(value, printer.counts):
        return unwrapped(result)
    if target.bits == _INT:
        return printer.helper("_int32", unwrapped(result))
    half = f"2**{target.bits - 1}"
    return filled(f"(A + {half}) % 2**{target.bits} - {half}", unwrapped(result))


def unwrapped(value: ast.expr) -> ast.expr:
    """Without the wrapping of a size_t, for a place where it cannot matter, such as an index."""
    match value:
        case ast.BinOp(inner, ast.Mod(), ast.BinOp(ast.Constant(2), ast.Pow(), ast.Constant(64))):
            return inner
    return value


def _folded(value: ast.expr, target: ValueType) -> ast.expr | None:
    try:
        number = ast.literal_eval(value)
    except ValueError:
        return None
    if not isinstance(number, int | float):
        return None
    if target.kind == "bool":
        return constant(bool(number))
    if target.kind == "float":
        return constant(ctypes.c_float(number).value if target.bits == _SINGLE else float(number))
    lowest = 0 if target.is_unsigned else -(1 << (target.bits - 1))
    return constant((int(number) - lowest) % (1 << target.bits) + lowest)


def rounded(value: ast.expr, type_: ValueType) -> ast.expr:
    is_single = type_.kind == "float" and type_.bits == _SINGLE
    return filled("ctypes.c_float(A).value", value) if is_single else value


def arithmetic(printer: Printer, operation: code.Operate) -> ast.expr:
    """Signed overflow is undefined in C++, so only unsigned results wrap."""
    type_, operator = operation.type, operation.operator
    operands = [printer.value(operand) for operand in operation.operands]
    if len(operands) == 1:
        result = operands[0] if operator == "+" else filled(f"{operator}A", *operands)
    elif operator in _SAME_IN_PYTHON:
        result = filled(f"A {operator} B", *operands)
    elif type_.kind == "float":
        is_safe = isinstance(operands[1], ast.Constant) and operands[1].value != 0
        result = filled("A / B", *operands) if is_safe else printer.helper("_divide", *operands)
    elif type_.is_unsigned or all(is_count(x, printer.counts) for x in operation.operands):
        return filled("A // B" if operator == "/" else "A % B", *operands)
    else:
        return printer.helper("_quotient" if operator == "/" else "_remainder", *operands)
    if type_.is_unsigned and not is_count(operation, printer.counts):
        return filled(f"A % 2**{type_.bits}", result)
    return rounded(result, type_) if len(operands) > 1 else result


def math_call(printer: Printer, call: code.Invoke) -> ast.expr | None:
    """A function of <cmath> or <algorithm> on numbers."""
    name = call.qualified.removeprefix("std::")
    name = name if name in _FUNCTIONS or name == "round" else name.removesuffix("f")
    if name not in (*_FUNCTIONS, "round") or not call.type.is_number:
        return None
    arguments = [printer.value(argument) for argument in call.arguments]
    if name == "round":
        return printer.helper("_round", *arguments)
    result = filled(_FUNCTIONS[name].format(", ".join("ABC"[: len(arguments)])), *arguments)
    return rounded(result, call.type) if name in _MATH else result
