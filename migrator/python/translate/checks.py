"""Reads what torch's check macros expand to as `Raise` statements."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.core.span import Span
from migrator.cpp.typed.node import Node
from migrator.python.translate import code
from migrator.python.translate.expression_reader import ExpressionReader

_EXCEPTIONS = {
    "c10::Error": "RuntimeError",
    "c10::ValueError": "ValueError",
    "c10::TypeError": "TypeError",
    "c10::IndexError": "IndexError",
    "c10::NotImplementedError": "NotImplementedError",
    "std::runtime_error": "RuntimeError",
    "std::logic_error": "RuntimeError",
}
PYTHON_CLASSES = frozenset(_EXCEPTIONS.values())
_FAILURES = ("c10::detail::torchCheckFail", "c10::detail::torchInternalAssertFail")
_MESSAGE_AFTER = 3  # the failure functions take the function, the file and the line first
_WITHOUT_EFFECT = re.compile(r"c10::detail::(deprecated_\w+|LogAPIUsageFakeReturn)")


def thrown(reader: ExpressionReader, node: Node, span: Span) -> code.Statement:
    calls = (inner.call for inner in node.walk() if inner.call)
    made = next((call for call in calls if call.args and call.form == "constructor"), None)
    while made and made.args[-1].type.name == made.type.name:  # a copy
        made = next((call for call in calls if call.args and call.form == "constructor"), None)
    if made is None:
        return code.Raise(span, "", ())
    message = _message(reader.expression(made.args[-1]))
    return code.Raise(span, _EXCEPTIONS.get(made.type.name, made.type.name), message)


def has_no_effect(value: code.Expression) -> bool:
    while isinstance(value, code.Convert):
        if value.type.kind == "void" and isinstance(value.operand, code.Variable | code.Constant):
            return True
        value = value.operand
    return isinstance(value, code.Invoke) and bool(_WITHOUT_EFFECT.fullmatch(value.qualified))


def evaluated(span: Span, value: code.Expression) -> Iterator[code.Statement]:
    if isinstance(value, code.Invoke) and value.qualified in _FAILURES:
        parts = value.arguments[_MESSAGE_AFTER:]
        if value.qualified.endswith("AssertFail") and isinstance(first := parts[0], code.Constant):
            without_path = re.sub(r" at .*", ". ", str(first.value))
            parts = (code.Constant(first.type, without_path), *parts[1:])
        yield code.Raise(span, "RuntimeError", tuple(x for part in parts for x in _message(part)))
    elif isinstance(value, code.Operate) and value.operator == ",":
        for operand in value.operands:
            yield from evaluated(span, operand)
    elif not has_no_effect(value):
        yield code.Evaluate(span, value)


def warning_message(warn: code.Invoke) -> tuple[code.Expression, ...]:
    """What a `TORCH_WARN` prints; nothing for another kind of warning."""
    parts = list(warn.walk())
    is_plain = any(isinstance(x, code.Expression) and "UserWarning" in x.type.name for x in parts)
    texts = (x for x in parts if isinstance(x, code.Invoke) and x.qualified == "c10::str")
    return next(map(_message, texts), ()) if is_plain else ()


def _message(value: code.Expression) -> tuple[code.Expression, ...]:
    """The values that a message prints, one after another."""
    match value:
        case code.Convert(type_, operand) if type_.kind in ("string", "other"):
            return _message(operand)
        case code.Invoke(qualified="c10::detail::torchCheckMsgImpl", arguments=arguments):
            return tuple(x for part in arguments[1:] or arguments for x in _message(part))
        case code.Invoke(qualified="c10::str" | "std::operator+", arguments=arguments):
            return tuple(x for part in arguments for x in _message(part))
    return (value,)
