"""The functions of torch's C++ frontend that Python has under the same name."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from migrator.python.translate import code
from migrator.python.translate.effects import without_conversions
from migrator.python.translate.syntax import called, filled
from migrator.python.translate.tensors import keywords_of

if TYPE_CHECKING:
    from migrator.python.translate.expressions import Printer

# Those that take Python's arguments in Python's order.
_POSITIONAL = re.compile(
    r"torch::(fft::(i?[rh]?fft[2n]?|i?fftshift)|special::[a-z0-9_]+(?<!_out)"
    r"|nn::functional::(relu|relu6|gelu|silu|mish|linear|one_hot|softplus|logsigmoid))"
)
# Those whose options, made of one value, are Python's second argument.
_ONE_OPTION = re.compile(r"torch::nn::functional::(softmax|softmin|log_softmax|pad)")


def call(printer: Printer, call: code.Invoke) -> ast.expr | None:
    function, arguments = call.qualified.replace("::", "."), call.arguments
    if call.qualified == "torch::tensor" and (data := _data(printer, arguments[0])):
        options = [keywords_of(printer.value(x)) for x in arguments[1:]]
        return called(filled(function), [data], *options)
    if _POSITIONAL.fullmatch(call.qualified) and call.name not in ("softmax", "log_softmax"):
        return called(filled(function), printer.values(arguments))
    if _ONE_OPTION.fullmatch(call.qualified) and len(arguments) == 2:
        match without_conversions(arguments[1]):
            case code.Construct(arguments=(only,)) if only.type.kind in ("int", "list"):
                return called(filled(function), printer.values([arguments[0], only]))
    return None


def _data(printer: Printer, value: code.Expression) -> ast.expr | None:
    """A number or a list, from the container that `torch::tensor` takes."""
    if isinstance(value, code.Construct) and "TensorDataContainer" in value.type.name:
        items = [_data(printer, item) for item in value.arguments]
        found = [item for item in items if item]
        if not items or len(found) < len(items):
            return None
        return ast.List(found) if value.is_literal or len(found) > 1 else found[0]
    if isinstance(value, code.Convert) and "TensorDataContainer" in value.type.name:
        return _data(printer, value.operand)
    numbers = (value.type, *value.type.items)[-1]
    # A narrower integer keeps its own dtype in C++.
    is_usual = numbers.kind in ("float", "bool") or numbers.name in ("int", "long")
    return printer.value(value) if is_usual else None
