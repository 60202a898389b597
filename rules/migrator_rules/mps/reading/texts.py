"""The strings that an expression can give: kernel names, paths and shader source."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import product

from migrator.api import Call, Node
from migrator_rules.mps.reading.flow import ValueFlow, returned, user_of
from migrator_rules.mps.reading.objc import TORCH, Message, is_nil, uncast

# Source text is Latin-1, so these marks cannot occur in it.
ANYTHING, A_DTYPE, _FILE, _END = "\ue100", "\ue101", "\ue102", "\ue103"
FILE_CONTENTS = re.compile(f"{_FILE}([^{_END}]*){_END}")  # the group is the file's path
METAL_TYPES = "float|half|bfloat|bool|u?(?:char|short|int|long)|half2|float2|void"
MAX_DEPTH, MAX_CHOICES = 24, 256
# Messages that give their first argument as another type.
CONVERSIONS = (
    "stringWithUTF8String:",
    "stringWithCString:encoding:",
    "stringWithCString:",
    "stringWithString:",
    "initWithUTF8String:",
    "fileURLWithPath:",
    "URLWithString:",
)
FORMATS = ("stringWithFormat:", "initWithFormat:")
READS = tuple(
    f"{start}:encoding:error:"
    for start in ("stringWithContentsOfFile", "initWithContentsOfFile", "stringWithContentsOfURL")
)
APPENDS_COMPONENT = ("stringByAppendingPathComponent:", "URLByAppendingPathComponent:")
Arguments = Mapping[Node, tuple[Node, "Arguments"]]  # each parameter's value in the current call
_Part = Node | str


def as_pattern(text: str) -> str:
    """A regular expression for all that a result of `texts` stands for."""
    text = FILE_CONTENTS.sub(ANYTHING, text)
    return re.escape(text).replace(ANYTHING, ".*").replace(A_DTYPE, f"(?:{METAL_TYPES})")


def is_exact(text: str) -> bool:
    return not any(mark in text for mark in (ANYTHING, A_DTYPE, _FILE))


def entering(function: Node, call: Call, given: Arguments) -> Arguments:
    return {param: (arg, given) for param, arg in zip(function.params, call.args, strict=False)}


def texts(flow: ValueFlow, node: Node | None, given: Arguments, depth: int = 0) -> set[str]:
    """Every string that the expression can give. What cannot be followed is `ANYTHING`."""
    if node is None or depth > MAX_DEPTH:
        return {ANYTHING}
    node, depth = uncast(node), depth + 1
    if node.kind in ("STRING_LITERAL", "OBJC_STRING_LITERAL"):
        return {_literal(node)}
    if is_nil(node):
        return set()
    if node.kind == "CONDITIONAL_OPERATOR":
        return {text for branch in node.children[1:] for text in texts(flow, branch, given, depth)}
    if variable := flow.variable(node):
        return _held_by(flow, variable, node, given, depth)
    if node.call and (function := flow.body(node.call)):
        inner = entering(function, node.call, given)
        return {text for value in returned(function) for text in texts(flow, value, inner, depth)}
    if node.call and node.call.qualified == f"{TORCH}scalarToMetalTypeString":
        return {A_DTYPE}
    message = Message.of(node)
    parts = _message_parts(message) if message else _call_parts(node.call, flow)
    return _joined(flow, parts or [ANYTHING], given, depth)


def _joined(flow: ValueFlow, parts: list[_Part], given: Arguments, depth: int) -> set[str]:
    found = {""}
    for part in parts:
        choices = {part} if isinstance(part, str) else texts(flow, part, given, depth)
        found = {start + end for start, end in product(found, choices)}
        if len(found) > MAX_CHOICES:
            return {ANYTHING}
    return found


def _literal(node: Node) -> str:
    """libclang spells a literal after macros and concatenation, with every special byte escaped."""
    return node.name.partition('"')[2][:-1].encode().decode("unicode_escape")


def _message_parts(message: Message) -> list[_Part] | None:
    """What the message's result is a concatenation of, if it is one."""
    selector, args = message.selector, message.args
    if selector in CONVERSIONS:
        return [args[0]]
    if selector in READS:
        return [_FILE, args[0], _END]
    if selector in ("UTF8String", "path", "copy", "retain", "autorelease"):
        return [message.receiver]
    if selector == "stringByAppendingString:":
        return [message.receiver, args[0]]
    if selector in APPENDS_COMPONENT:
        return [message.receiver, "/", args[0]]
    if selector in ("pathForResource:ofType:", "URLForResource:withExtension:"):
        return [ANYTHING, "/", args[0], ".", args[1]]
    if selector in FORMATS and uncast(args[0]).kind == "OBJC_STRING_LITERAL":
        return _format_parts(_literal(uncast(args[0])), list(args[1:]))
    return None


def _format_parts(template: str, values: list[Node]) -> list[_Part]:
    parts: list[_Part] = []
    for piece in re.split(r"(%%|%[^a-zA-Z@%]*[hlqz]*[a-zA-Z@])", template):
        if piece.startswith("%") and piece != "%%" and values:
            value = values.pop(0)
            parts.append(value if piece in ("%@", "%s") else ANYTHING)
        else:
            parts.append(piece.replace("%%", "%"))
    return parts


def _call_parts(call: Call | None, flow: ValueFlow) -> list[_Part] | None:
    """What the result of a call into the standard library is a concatenation of, if it is one."""
    if call is None or not call.qualified.startswith("std::"):
        return None
    if call.name == "str" and call.receiver and not call.args:
        return _streamed(flow, call.receiver)
    if call.form == "constructor" and call.args and "istreambuf_iterator" in call.args[0].type.name:
        return _file_parts(flow, call.args[0])
    if call.name == "operator/":
        return [call.operands[0], "/", call.operands[1]]
    if call.form == "constructor" and len(call.args) < 2:
        return [*call.args, ""]
    return [*call.operands] if call.name in ("operator+", "c_str", "data", "string") else None


def _file_parts(flow: ValueFlow, reader: Node) -> list[_Part]:
    """The contents of the `ifstream` that the expression reads to its end."""
    streams = (flow.variable(node) for node in reader.walk() if node.kind == "DECL_REF_EXPR")
    stream = next((found for found in streams if found and "ifstream" in found.type.name), None)
    opened = stream.initializer.bare.call if stream and stream.initializer else None
    if stream is None or opened is None or not opened.args:
        return [ANYTHING]
    moves = ("seekg", "read", "getline", "ignore", "get", "operator>>", "open")
    calls = (call for call in flow.calls if call.name in moves and call.operands)
    if any(flow.variable(call.operands[0]) == stream for call in calls):
        return [ANYTHING]
    return [_FILE, opened.args[0], _END]


def _streamed(flow: ValueFlow, stream_use: Node) -> list[_Part] | None:
    """What was written to a string stream, if each write is a plain statement above this use."""
    stream = flow.variable(stream_use)
    made = stream.initializer.bare.call if stream and stream.initializer else None
    if stream is None or made is None or made.args:
        return None
    parts: list[_Part] = []
    for use in (use for use in flow.uses(stream) if use != stream_use.bare):
        outer, user = user_of(use)
        while user and (call := _shift_of(user)):
            value = call.operands[1]
            is_file = (inner := value.bare.call) is not None and inner.name == "rdbuf"
            parts += _file_parts(flow, value) if is_file else [value]
            outer, user = user_of(call.node)
        if outer == use.outermost or not _runs_once_before(outer, stream, stream_use):
            return None
    return parts


def _shift_of(user: Node) -> Call | None:
    return user.call if user.call and user.call.operator == "<<" else None


def _runs_once_before(statement: Node, variable: Node, use: Node) -> bool:
    """Whether the statement is in the block that declares the local variable, above the use."""
    block = statement.outermost.parent
    declared_in = variable.parent.parent if variable.parent and variable.function else None
    is_above = statement.anchor and use.anchor and statement.anchor.start < use.anchor.start
    is_static = variable.cursor.storage_class.name == "STATIC"
    return block is not None and block == declared_in and bool(is_above) and not is_static


def _held_by(flow: ValueFlow, variable: Node, use: Node, given: Arguments, depth: int) -> set[str]:
    writes = flow.writes(variable)
    if variable in given and not writes:
        return texts(flow, *given[variable], depth)
    if variable.type.kind == "CONSTANTARRAY" and "const" not in variable.type.spelling:
        return {ANYTHING}
    if any(write.value and variable in _variables_in(flow, write.value) for write in writes):
        return {ANYTHING}
    start = variable.initializer if variable.kind == "VAR_DECL" else None
    appended = [write.value for write in writes if write.operator == "+=" and write.value]
    is_straight = all(_runs_once_before(write.node, variable, use) for write in writes)
    is_fixed = appended or "char" in variable.type.name.partition("<")[0]  # even if it is exported
    if start and is_fixed and is_straight and len(appended) == len(writes):
        return _joined(flow, [start, *appended], given, depth)
    starts = (value for value in flow.values(variable) if value not in appended)
    found = {text for value in starts for text in texts(flow, value, given, depth)}
    return {text + ANYTHING for text in found} if appended else found


def _variables_in(flow: ValueFlow, node: Node) -> list[Node | None]:
    return [flow.variable(part) for part in node.walk() if part.kind == "DECL_REF_EXPR"]
