"""The strings that an expression can give: kernel names, and shader source."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import product

from migrator.api import Call, Node, string_value
from migrator_rules.mps.reading.flow import Flow, returned
from migrator_rules.mps.reading.objc import TORCH, Message, is_nil, uncast

# Source text is Latin-1, so these marks cannot occur in it.
ANYTHING, A_DTYPE = "\ue100", "\ue101"
METAL_TYPES = "float|half|bfloat|bool|u?(?:char|short|int|long)|half2|float2|void"
MAX_DEPTH, MAX_CHOICES = 24, 256
FROM_C_STRING = ("stringWithUTF8String:", "stringWithCString:encoding:", "initWithUTF8String:")
Arguments = Mapping[Node, tuple[Node, "Arguments"]]  # a parameter's value in the call in hand


def as_pattern(text: str) -> str:
    """A regular expression for all that a result of `texts` stands for."""
    return re.escape(text).replace(ANYTHING, ".*").replace(A_DTYPE, f"(?:{METAL_TYPES})")


def is_exact(text: str) -> bool:
    return ANYTHING not in text and A_DTYPE not in text


def entering(function: Node, call: Call, given: Arguments) -> Arguments:
    return {param: (arg, given) for param, arg in zip(function.params, call.args, strict=False)}


def texts(flow: Flow, node: Node | None, given: Arguments, depth: int = 0) -> set[str]:
    """Never too few: what cannot be followed is `ANYTHING`."""
    if node is None or depth > MAX_DEPTH:
        return {ANYTHING}
    node, depth = uncast(node), depth + 1
    if node.kind in ("STRING_LITERAL", "OBJC_STRING_LITERAL"):
        return {_literal(node)}
    if is_nil(node):
        return set()
    if node.kind == "CONDITIONAL_OPERATOR":
        return {text for arm in node.children[1:] for text in texts(flow, arm, given, depth)}
    if variable := flow.variable(node):
        return _held_by(flow, variable, given, depth)
    if node.call and (function := flow.body(node.call)):
        inner = entering(function, node.call, given)
        return {text for each in returned(function) for text in texts(flow, each, inner, depth)}
    if node.call and node.call.qualified == f"{TORCH}scalarToMetalTypeString":
        return {A_DTYPE}
    parts = _joined(node)
    if parts is None:
        return {ANYTHING}
    choices = [texts(flow, part, given, depth) for part in parts]
    found = {"".join(each) for each in product(*choices)}
    return found if len(found) <= MAX_CHOICES else {ANYTHING}


def _literal(node: Node) -> str:
    if node.span:
        run, first = node.tree.source(node.span.path).locate(node.span.start)
        tokens = run.tokens[first : run.index_at(node.span.end - 1) + 1]
        if all(token.kind == "string" for token in tokens):
            return "".join(string_value(token.text) for token in tokens)
    return string_value(node.name)


def _joined(node: Node) -> list[Node] | None:
    """The operands, if the expression is just their concatenation."""
    if message := Message.of(node):
        if message.selector in FROM_C_STRING:
            return [message.args[0]]
        joins = message.selector in ("UTF8String", "stringByAppendingString:")
        return [message.receiver, *message.args] if joins else None
    call = node.call
    if call is None or not call.qualified.startswith("std::"):
        return None
    copies = call.form == "constructor" and len(call.args) < 2
    return call.operands if copies or call.name in ("operator+", "c_str", "data") else None


def _held_by(flow: Flow, variable: Node, given: Arguments, depth: int) -> set[str]:
    writes = flow.writes(variable)
    if variable in given and not writes:
        return texts(flow, *given[variable], depth)
    is_buffer = variable.type.kind == "CONSTANTARRAY" and "const" not in variable.type.spelling
    if is_buffer or any(write.value and variable in _read(flow, write.value) for write in writes):
        return {ANYTHING}
    appended = [write.value for write in writes if write.operator == "+="]
    starts = (value for value in flow.values(variable) if value not in appended)
    found = {text for value in starts for text in texts(flow, value, given, depth)}
    return {text + ANYTHING for text in found} if appended else found


def _read(flow: Flow, node: Node) -> list[Node | None]:
    return [flow.variable(each) for each in node.walk() if each.kind == "DECL_REF_EXPR"]
