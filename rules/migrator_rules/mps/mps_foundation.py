"""Ports the Foundation that goes with Metal code: strings, errors, logging and reference counts.

An `NSString` becomes a `std::string`, and an `NSError` its message. The shim owns libraries and
kernels, so `retain` and `release` go.

Before:

    NSString* name = [NSString stringWithFormat:@"scale_%s", type];
    NSLog(@"Failed: %@", error);

After:

    std::string name = stable_compat::mps_text("scale_", type);
    std::cerr << stable_compat::mps_text("Failed: ", stable_compat::mps_error(error)) << '\\n';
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
    manual,
    on_call,
    on_node,
    on_unit,
    quote,
    remove,
    replace,
    span_of,
)
from migrator_rules.mps.reading.flow import flow_of, user_of
from migrator_rules.mps.reading.objc import Message, is_nil, on_message, type_name
from migrator_rules.mps.reading.statements import drop, whole
from migrator_rules.mps.reading.texts import FROM_C_STRING, is_exact, texts

_STRING, _ERROR = "NSString *", "NSError *"
_DESCRIPTIONS = ("description", "localizedDescription")
_FIELD = re.compile(r"%(?:@|s|(?:l{0,2}|z)[diu])")


@on_node("OBJC_STRING_LITERAL")
def literal(node: Node, unit: Unit) -> Iterator[Finding]:
    path = span_of(node).path
    marked = (token for token in unit.piece(span_of(node)).tokens if token.text.startswith("@"))
    yield from (fix(remove(Span(path, token.start, token.start + 1))) for token in marked)


@on_node("UNEXPOSED_EXPR")
def boxed_c_string(node: Node, unit: Unit) -> Iterator[Finding]:
    """`@(text)`."""
    if unit.language == "objective-c++" and node.anchor and unit.text(node.anchor) == "@":
        yield from [fix(remove(node.anchor))] if type_name(node) == _STRING else []


@on_message("isEqualToString:")
def compared(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, f"std::string({message.receiver}) == {message.args[0]}"))


@on_message(*FROM_C_STRING)
def from_c_string(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, str(message.args[0])))


@on_message("stringByAppendingString:")
def appended(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, f"std::string({message.receiver}) + {message.args[0]}"))


@on_message("UTF8String")
def to_c_string(message: Message, unit: Unit) -> Iterator[Finding]:
    string = message.receiver.bare
    inner = Message.of(string)
    if string.kind == "OBJC_STRING_LITERAL" or (inner and inner.selector in _DESCRIPTIONS):
        yield fix(replace(message.node, str(string)))
    elif flow_of(unit).variable(string):  # the characters of a temporary would not last
        yield fix(replace(message.node, f"{string}.c_str()"))


@on_message(*_DESCRIPTIONS)
def description(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to == _ERROR:
        yield fix(replace(message.node, f"stable_compat::mps_error({message.receiver})"))


@on_message("stringWithFormat:")
def formatted(message: Message, unit: Unit) -> Iterator[Finding]:
    if text := _format(message.args, unit):
        yield fix(replace(message.node, text))


@on_call("NSLog")
def log(call: Call, unit: Unit) -> Iterator[Finding]:
    if text := _format(call.args, unit):
        yield fix(replace(call, f"std::cerr << {text} << '\\n'"))


def _format(args: Sequence[Node], unit: Unit) -> str:
    """Only strings and whole numbers, which a stream prints as the format does."""
    (template, *others) = texts(flow_of(unit), args[0], {}) or ["%"]
    pieces = _FIELD.split(template)
    if others or not is_exact(template) or len(pieces) != len(args) or "%" in "".join(pieces):
        return ""
    parts = [quote(pieces[0])]
    for value, piece in zip(args[1:], pieces[1:], strict=True):
        if type_name(value) == _ERROR:
            parts.append(f"stable_compat::mps_error({value})")
        else:
            parts.append(f"+{value}" if value.written.type.size == 1 else str(value))
        parts.append(quote(piece))
    parts = [part for part in parts if part != '""']
    return f"stable_compat::mps_text({', '.join(parts)})"


@on_message("retain", "release", "autorelease")
def reference_count(message: Message, unit: Unit) -> Iterator[Finding]:
    if whole(message.node, unit):
        yield fix(drop(message.node, unit, message.receiver))
    else:
        yield fix(replace(message.node, str(message.receiver)))


@on_unit()
def null_strings(unit: Unit) -> Iterator[Finding]:
    """A `std::string` made from null compiles, and then crashes."""
    for node in flow_of(unit).nodes if unit.language == "objective-c++" else ():
        if node.is_expression and type_name(node) == _STRING and is_nil(node):
            user = user_of(node)[1]
            if user and user.kind == "VAR_DECL":
                yield fix(replace(node, '""'))
            else:
                yield manual(node, "a nil string has no C++ form", "Use an empty string.")
