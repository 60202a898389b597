"""Lists, tuples, optionals, strings and boxed values."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from migrator.python.translate import code
from migrator.python.translate.iterators import part_of_list, whole_list
from migrator.python.translate.numbers import unwrapped
from migrator.python.translate.syntax import filled

if TYPE_CHECKING:
    from migrator.python.translate.expressions import Printer

# By the receiver's kind, the method and the number of its arguments. A is the receiver.
_METHODS = {
    ("list", "size", 0): "len(A)",
    ("list", "empty", 0): "len(A) == 0",
    ("list", "vec", 0): "list(A)",
    ("list", "front", 0): "A[0]",
    ("list", "back", 0): "A[-1]",
    ("list", "slice", 1): "A[B:]",
    ("list", "slice", 2): "A[B : B + C]",
    ("list", "equals", 1): "tuple(A) == tuple(B)",
    ("list", "push_back", 1): "A.append(B)",
    ("list", "pop_back", 0): "A.pop()",
    ("list", "clear", 0): "A.clear()",
    ("optional", "has_value", 0): "A is not None",
    ("optional", "value", 0): "A",
    ("optional", "operator*", 0): "A",
    ("optional", "operator->", 0): "A",
    ("string", "c_str", 0): "A",
    ("string", "empty", 0): 'A == ""',
    ("any", "isNone", 0): "A is None",
    ("any", "get", 0): "A",
    ("scalar", "toDouble", 0): "float(A)",
    ("scalar", "toLong", 0): "int(A)",
    ("scalar", "toBool", 0): "A != 0",
    ("int", "expect_int", 0): "int(A)",
    ("int", "guard_int", 2): "int(A)",
    ("bool", "guard_bool", 2): "A",
    ("bool", "expect_true", 2): "A",
    **{
        ("int", f"sym_{name}", 1): f"A {sign} B"
        for name, sign in {
            "eq": "==",
            "ne": "!=",
            "lt": "<",
            "le": "<=",
            "gt": ">",
            "ge": ">=",
        }.items()
    },
    ("int", "min", 1): "torch.sym_min(A, B)",
    ("int", "max", 1): "torch.sym_max(A, B)",
}
_TUPLE_ITEMS = {"operator->": "A", "elements": "A", "operator[]": "A[B]", "at": "A[B]"}
_UNBOXING = re.compile(r"to([A-Z]\w*)?")
_SAME_VALUE = ("c10::fromIntArrayRefSlow", "c10::asIntArrayRefUnchecked", "c10::asIntArrayRefSlow")


def call(printer: Printer, call: code.Invoke) -> ast.expr | None:
    receiver, arguments = call.receiver, call.arguments
    if receiver is None:
        return _function(printer, call)
    kind = receiver.type.kind
    if kind == "list" and call.name in ("at", "get") and len(arguments) == 1:
        return item(printer, receiver, arguments[0])
    if "ivalue::Tuple" in receiver.type.name and call.name in _TUPLE_ITEMS:
        return filled(_TUPLE_ITEMS[call.name], *printer.values(call.operands))
    if kind == "any" and _UNBOXING.fullmatch(call.name):
        is_narrowed = call.type.is_number and call.type.kind != "bool" and call.type.bits < 64
        boxed = code.Convert(call.type._replace(bits=64, name=""), receiver)
        return printer.value(code.Convert(call.type, boxed) if is_narrowed else receiver)
    if kind == "scalar" and call.name in ("to", "toFloat", "toInt") and call.type.is_number:
        number = filled(f"{call.type.kind}(A)", printer.value(receiver))
        wide = code.Verbatim(call.type._replace(bits=64, name=""), ast.unparse(number))
        return printer.value(code.Convert(call.type, wide))
    if kind == "optional" and call.name == "value_or":
        fallback = printer.value(code.Convert(call.type, arguments[0]))
        is_same = isinstance(fallback, ast.Constant) and fallback.value is None
        return filled(
            "A" if is_same else "B if A is None else A", printer.value(receiver), fallback
        )
    if kind == "list" and call.name == "emplace_back" and len(arguments) < 2:
        element = receiver.type.items[0]
        made = code.Convert(element, arguments[0]) if arguments else code.Construct(element, ())
        return filled("A.append(B)", *printer.values([receiver, made]))
    if template := _METHODS.get((kind, call.name, len(arguments))):
        values = printer.values(call.operands if "B" in template else [receiver])
        return filled(template, *(map(unwrapped, values) if call.name == "slice" else values))
    return None


def _function(printer: Printer, call: code.Invoke) -> ast.expr | None:
    arguments = call.arguments
    if call.qualified in ("std::make_tuple", "std::make_pair"):
        return ast.Tuple(printer.values(arguments))
    if call.qualified in (*_SAME_VALUE, "std::make_optional") and arguments:
        return printer.value(arguments[0])
    if call.qualified == "c10::irange":
        return ast.Call(ast.Name("range"), printer.values(arguments), [])
    if call.qualified == "c10::multiply_integers" and len(arguments) == 1:
        return filled("math.prod(A)", printer.value(arguments[0]))
    if call.qualified == "std::operator+" and all(x.type.kind == "string" for x in arguments):
        return filled("A + B", *printer.values(arguments))
    if call.qualified == "std::to_string" and arguments[0].type.kind == "int":
        return filled("str(A)", printer.value(arguments[0]))
    return None


def item(printer: Printer, items: code.Expression, index: code.Expression) -> ast.expr:
    whole, position = printer.value(items), unwrapped(printer.value(index))
    match whole, position:
        case ast.Tuple([only]), ast.Constant(0):
            return only
    return ast.Subscript(whole, position)


def constructed(printer: Printer, value: code.Construct) -> ast.expr | None:
    """`vector(count)`, `vector(count, item)` and `vector(first, last)`."""
    element = value.type.items[0]
    match value.arguments:
        case [count, *rest] if count.type.kind == "int" and len(rest) < 2:
            first = code.Convert(element, rest[0]) if rest else code.Construct(element, ())
            if element.kind != "list":
                return filled("[A] * B", printer.value(first), unwrapped(printer.value(count)))
        case [begin, end] if source := whole_list(begin, end):
            return filled("list(A)", printer.value(code.Convert(value.type, source)))
        case [begin, end] if part := part_of_list(printer, begin, end, element):
            return filled("list(A)", part)
    return None


def as_tuple(items: ast.expr) -> ast.expr:
    """Python finds a list and a `torch.Size` unequal, so both sides of `==` become tuples."""
    if isinstance(items, ast.List):
        return ast.Tuple(items.elts)
    is_shape = isinstance(items, ast.Attribute) and items.attr == "shape"
    return items if is_shape else filled("tuple(A)", items)
