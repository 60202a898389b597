"""Ports the Foundation that goes with Metal code: strings, errors, logging and reference counts.

An `NSString` becomes a `std::string`, and an `NSError` its message. The shim owns libraries and
kernels, so `retain` and `release` go.

Before:

    NSString* name = [NSString stringWithFormat:@"%s_%lld", "kernel", (long long)x.dim()];
    NSLog(@"%@ failed: %@", name, error);

After:

    std::string name = stable_compat::mps_format("%s_%lld", "kernel", (long long)x.dim());
    std::fprintf(stderr, "%s failed: %s\\n", ..., stable_compat::mps_error(error));
"""

import re
from collections.abc import Iterator, Sequence

from migrator.api import (
    Call,
    Finding,
    Node,
    Span,
    Unit,
    fix,
    on_call,
    on_node,
    on_unit,
    quote,
    remove,
    replace,
    span_of,
)
from migrator_rules.mps.reading.flow import flow_of, user_of
from migrator_rules.mps.reading.objc import STRINGS, Message, is_cast, type_name
from migrator_rules.mps.reading.statements import drop, whole
from migrator_rules.mps.reading.texts import ANYTHING, CONVERSIONS, FORMATS, is_exact, texts
from migrator_rules.mps.reading.triggers import on_message

_STRING, _ERROR = "NSString *", "NSError *"
_DESCRIPTIONS = (
    "description",
    "localizedDescription",
    "debugDescription",
    "localizedFailureReason",
)
_AS_C_STRING = {
    **dict.fromkeys(STRINGS, "std::string({}).c_str()"),
    _ERROR: "stable_compat::mps_error({})",
}


@on_node("OBJC_STRING_LITERAL")
def literal(node: Node, unit: Unit) -> Iterator[Finding]:
    path = span_of(node).path
    tokens = unit.piece(span_of(node)).tokens
    marked = (token for token in tokens if token.text.startswith("@"))
    yield from (fix(remove(Span(path, token.start, token.start + 1))) for token in marked)


@on_unit()
def boxed_c_strings(unit: Unit) -> Iterator[Finding]:
    """`@(text)`."""
    for node in _strings(unit):
        if node.kind == "UNEXPOSED_EXPR" and node.anchor and unit.text(node.anchor) == "@":
            yield fix(remove(node.anchor))


def _strings(unit: Unit) -> list[Node]:
    nodes = flow_of(unit).nodes if unit.language == "objective-c++" else []
    return [node for node in nodes if node.is_expression and type_name(node) == _STRING]


@on_message(*CONVERSIONS)
def converted(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, str(message.args[0])))


@on_message("UTF8String", "cStringUsingEncoding:")
def to_c_string(message: Message, unit: Unit) -> Iterator[Finding]:
    string = message.receiver.bare
    inner = Message.of(string)
    if string.kind == "OBJC_STRING_LITERAL" or (inner and inner.selector in _DESCRIPTIONS):
        yield fix(replace(message.node, str(string)))
    elif flow_of(unit).variable(string):
        yield fix(replace(message.node, f"{string}.c_str()"))
    elif _is_used_at_once(message.node):
        yield fix(replace(message.node, f"std::string({string}).c_str()"))


def _is_used_at_once(characters: Node) -> bool:
    """Whether they go straight to a call, as the characters of a temporary string do not last."""
    user = user_of(characters)[1]
    if user and user.kind == "CONDITIONAL_OPERATOR":
        return _is_used_at_once(user)
    is_copied = user is not None and user.kind == "VAR_DECL" and not user.type.is_pointer
    return is_copied or (
        user is not None
        and (user.kind == "CALL_EXPR" or is_cast(user))
        and not user.type.is_pointer
    )


@on_message(*_DESCRIPTIONS)
def description(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to == _ERROR:
        yield fix(replace(message.node, f"stable_compat::mps_error({message.receiver})"))


@on_message(*FORMATS)
def formatted(message: Message, unit: Unit) -> Iterator[Finding]:
    if operands := _for_printf(message.args, "", unit):
        yield fix(replace(message.node, f"stable_compat::mps_format({operands})"))


@on_call("NSLog")
def log(call: Call, unit: Unit) -> Iterator[Finding]:
    if operands := _for_printf(call.args, "\n", unit):
        yield fix(replace(call, f"std::fprintf(stderr, {operands})"))


def _for_printf(args: Sequence[Node], ending: str, unit: Unit) -> str:
    """The format and its values, or "" if one of them is an object that is not text."""
    template, *others = texts(flow_of(unit), args[0], {}) or [ANYTHING]
    if others or not is_exact(template):
        return ""
    template = re.sub("%[%@]", lambda found: found[0].replace("@", "s"), template)
    parts = [quote(template + ending)]
    for value in args[1:]:
        kind = type_name(value)
        if kind in _AS_C_STRING:
            parts.append(_AS_C_STRING[kind].format(value))
        elif re.match(r"id\b|NS|MTL|MPS", kind):
            return ""
        else:
            parts.append(str(value))
    return ", ".join(parts)


@on_message("retain", "release", "autorelease")
def reference_count(message: Message, unit: Unit) -> Iterator[Finding]:
    if whole(message.node, unit):
        yield fix(drop(message.node, unit, message.receiver))
    else:
        yield fix(replace(message.node, str(message.receiver)))
