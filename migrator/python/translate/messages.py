"""Prints the message of a failed check."""

from __future__ import annotations

import ast
import json
from collections.abc import Sequence

from migrator.core.errors import CannotPort
from migrator.python.translate import code
from migrator.python.translate.expressions import Printer
from migrator.python.translate.syntax import called, filled, text

_CHAR_BITS = 8


def message_of(printer: Printer, parts: Sequence[code.Expression]) -> ast.expr:
    """An f-string that prints each value as a C++ stream does."""
    plain, template, values = "", "", []
    for part in parts:
        if isinstance(part, code.Constant) and isinstance(part.value, str):
            plain += part.value
            template += part.value.replace("{", "{{").replace("}", "}}")
        else:
            template += "{:g}" if part.type.kind == "float" else "{}"
            values.append(_printed(printer, part))
    if not values:
        return ast.Constant(plain)
    if any(mark in text(value) for value in values for mark in '"\\{:!'):
        return called(ast.Attribute(ast.Constant(template), "format"), values)
    pieces = template.replace("{{", "\0").replace("}}", "\1").split("{")
    joined = pieces[0] + "".join(f"{{{text(x)}{y}" for x, y in zip(values, pieces[1:], strict=True))
    restored = joined.replace("\0", "{{").replace("\1", "}}")
    return ast.Name(f"f{json.dumps(restored, ensure_ascii=False)}")


def _printed(printer: Printer, part: code.Expression) -> ast.expr:
    type_, value = part.type, printer.value(part)
    if type_.name == "c10::ScalarType":
        return printer.helper("_dtype_name", value)
    if type_.kind == "list" and type_.items[0].kind == "int" and "Ref" in type_.name:
        return filled("list(A)", value)
    if type_.kind == "bool" or (type_.kind == "int" and type_.bits == _CHAR_BITS):
        return filled("int(A)" if type_.kind == "bool" else "chr(A)", value)
    if type_.is_number or type_.kind in ("string", "device", "device_type"):
        return value
    raise CannotPort(f"a message that prints a `{type_.name}`")
