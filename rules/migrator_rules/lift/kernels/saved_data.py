"""Prints the uses of `ctx->saved_data`, whose entries are attributes of Python's context."""

from __future__ import annotations

import ast
import keyword
import re

from migrator.api import CannotPort
from migrator.api.python import Printer, ValueType, code, effects, syntax

# What Python's context has already, so that saved data cannot take the name.
_CONTEXT_ATTRIBUTES = re.compile(
    r"_.*|apply.*|name|metadata|(maybe_clear_)?saved_(tensors|variables|for_forward)|save_for_\w+"
    r"|to_save|needs_input_grad|next_functions|requires_grad|(mark_)?non_differentiable|mark_\w+"
    r"|dirty_tensors|(set_)?materialize_grads|register_(pre)?hook"
)
# A is the context, and B the name. C++ takes an entry that was never saved for None.
_TESTS = {
    "isNone": "getattr(A, B, None) is None",
    "isTensor": "isinstance(getattr(A, B, None), torch.Tensor)",
    "toOptional": "getattr(A, B, None)",
}


def saved_data_use(
    printer: Printer, value: code.Expression, forward: code.Routine | None = None
) -> ast.expr | None:
    match value:
        case code.Invoke(name="toInt" | "toScalarType", receiver=code.Invoke() as entry) if forward:
            # C++ saves a dtype as its number, so either may be read as the other.
            stored = _stored_type(forward, entry)
            if stored and {stored.kind, value.type.kind} == {"int", "dtype"}:
                saved = code.Verbatim(stored, syntax.text(printer.value(entry)))
                return printer.value(code.Convert(value.type, saved))
        case code.Invoke(receiver=code.Invoke() as entry) if value.name in _TESTS:
            if _is_call(entry, "operator[]"):
                return syntax.filled(_TESTS[value.name], *_entry(printer, entry))
        case code.Invoke() if _is_call(value, "operator[]", "at"):
            context, name = _entry(printer, value)
            return ast.Attribute(context, str(name.value))
        case code.Convert(operand=code.Invoke() as call) if _is_call(call, "count"):
            return saved_data_use(printer, call) if value.type.kind == "bool" else None
        case code.Invoke() if _is_call(value, "count", "contains"):
            return syntax.filled("hasattr(A, B)", *_entry(printer, value))
        case code.Invoke(arguments=(_, item)) if _is_call(value, "emplace", "insert_or_assign"):
            template = "vars(A).setdefault(B, C)" if value.name == "emplace" else "setattr(A, B, C)"
            return syntax.filled(template, *_entry(printer, value), printer.value(item))
        case code.Invoke(arguments=(pair,)) if _is_call(value, "insert"):
            if len(parts := getattr(effects.without_conversions(pair), "arguments", ())) == 2:
                emplace = code.Invoke(value.type, "emplace", value.receiver, parts)
                return saved_data_use(printer, emplace)
        case code.Operate(operator="==" | "!=" as sign, operands=operands):
            found, end = map(_call_in, operands)
            if found and end and _is_call(found, "find") and _is_call(end, "end"):
                template = "hasattr(A, B)" if sign == "!=" else "not hasattr(A, B)"
                return syntax.filled(template, *_entry(printer, found))
    return None


def _stored_type(forward: code.Routine, entry: code.Invoke) -> ValueType | None:
    for part in forward.body.walk():
        match part:
            case code.Assign(target=code.Invoke() as target, value=value):
                if _is_call(target, "operator[]") and target.arguments == entry.arguments:
                    while isinstance(value, code.Convert) and value.type.kind == "any":
                        value = value.operand
                    return value.type
    return None


def _call_in(value: code.Expression) -> code.Invoke | None:
    inner = effects.without_copies(value)
    return inner if isinstance(inner, code.Invoke) else None


def _is_call(call: code.Invoke, *names: str) -> bool:
    match call.receiver:
        case code.Member(owner=context, name="saved_data") if context.type.kind == "context":
            return call.name in names
    return False


def _entry(printer: Printer, call: code.Invoke) -> tuple[ast.expr, ast.Constant]:
    """The context, and the name of the attribute."""
    assert isinstance(call.receiver, code.Member)
    name = getattr(effects.without_conversions(call.arguments[0]), "value", None)
    if not isinstance(name, str) or not re.fullmatch(r"[\w .-]+", name, re.ASCII):
        raise CannotPort("saved data whose name is no plain string")
    if not name.isidentifier() or keyword.iskeyword(name) or _CONTEXT_ATTRIBUTES.fullmatch(name):
        name = "data_" + re.sub(r"\W", lambda mark: f"_{ord(mark[0])}_", name)
    return printer.value(call.receiver.owner), ast.Constant(name)
