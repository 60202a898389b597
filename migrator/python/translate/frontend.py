"""The functions of torch's C++ frontend that Python has under the same name."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from migrator.python.translate import code
from migrator.python.translate.effects import without_conversions
from migrator.python.translate.syntax import called, constant
from migrator.python.translate.tensors import keywords_of

if TYPE_CHECKING:
    from migrator.python.translate.expressions import Printer

# Those that take Python's arguments in Python's order, and whose options are Python's keywords.
_SAME = re.compile(
    r"torch::(fft::(i?[rh]?fft[2n]?|i?fftshift)|special::(?!\w*(softmax|_out)$)\w+"
    r"|nn::functional::(relu6?|leaky_relu|elu|gelu|silu|mish|softplus|logsigmoid|linear|one_hot"
    r"|(log_)?softmax|softmin|normalize|cosine_similarity|(layer|group)_norm|pad|(un)?fold"
    r"|(conv|conv_transpose|(adaptive_)?(avg|max)_pool)[123]d|interpolate|grid_sample))"
)
_MODE = "torch::enumtype::k"


def call(printer: Printer, call: code.Invoke) -> ast.expr | None:
    function, arguments = ast.Name(call.qualified.replace("::", ".")), call.arguments
    if call.qualified == "torch::tensor" and (data := _data(printer, arguments[0])):
        return called(function, [data], *(keywords_of(printer.value(x)) for x in arguments[1:]))
    if not _SAME.fullmatch(call.qualified):
        return None
    if arguments[-1].type.kind != "other":
        return called(function, printer.values(arguments))
    *inputs, options = arguments
    keywords: dict[str, ast.expr] = {}
    while isinstance(options := _uncopied(options), code.Invoke):
        if not options.receiver or len(options.arguments) != 1:
            return None
        keywords = {options.name: _option(printer, options.arguments[0])} | keywords
        options = options.receiver
    if not isinstance(options, code.Construct):
        return None
    given = [_option(printer, argument) for argument in options.arguments]
    return called(function, [*printer.values(inputs), *given], keywords)


def _uncopied(value: code.Expression) -> code.Expression:
    match without_conversions(value):
        case code.Construct(type_, (inner,)) if inner.type.name == type_.name:
            return _uncopied(inner)
        case other:
            return other


def _option(printer: Printer, value: code.Expression) -> ast.expr:
    """Without the variant or the fixed-size array that C++ wraps it in."""
    if value.type.name.startswith(_MODE):
        mode = value.type.name.removeprefix(_MODE)
        return constant(re.sub(r"(?<!^)(?=[A-Z])", "-", mode).lower())
    match value:
        case code.Construct(type_, (inner,)) | code.Convert(type_, inner) if type_.kind == "other":
            return _option(printer, inner)
    return printer.value(value)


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
