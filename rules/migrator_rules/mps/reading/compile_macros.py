"""The macros that compile options give to a library."""

from __future__ import annotations

from migrator.api import CannotPort, Node, Unit, quote
from migrator_rules.mps.reading.flow import flow_of, is_local, user_of
from migrator_rules.mps.reading.lookups import COMPILE
from migrator_rules.mps.reading.objc import Message, type_name, uncast
from migrator_rules.mps.reading.statements import effects
from migrator_rules.mps.reading.texts import is_exact, texts

SET_MACROS = "setPreprocessorMacros:"
_ADVICE = "Put #define lines before the source text."


def defines_for(options: Node, unit: Unit) -> str:
    """Code for a `std::string` of the options' `#define` lines; "" if they have none."""
    flow = flow_of(unit)
    variable = flow.variable(options)
    setters = (message for message in flow.messages if message.selector == SET_MACROS)
    own = (setter for setter in setters if variable and flow.variable(setter.receiver) == variable)
    macros = [macro for setter in own for macro in macros_of(setter, unit)]
    parts = [
        part
        for number, (name, value) in enumerate(macros)
        for part in (quote("\n" * bool(number) + f"#define {name} "), value)
    ]
    return " + ".join([*parts, quote("\n")]) if parts else ""


def macros_of(setter: Message, unit: Unit) -> list[tuple[str, str]]:
    """Each macro's name, and code for its value. That code moves to where the library is made."""
    flow = flow_of(unit)
    holder, dictionary = flow.variable(setter.args[0]), flow.resolve(setter.args[0])
    if holder and (len(flow.uses(holder)) > 1 or not is_local(holder) or not holder.statement):
        raise CannotPort("these macros are not given in one dictionary literal", _ADVICE)
    if (made := Message.of(dictionary)) and made.selector in ("dictionary", "new", "init"):
        return []
    if not dictionary.span or not dictionary.text.startswith("@{") or effects(dictionary):
        raise CannotPort("these macros are not given in one dictionary literal", _ADVICE)
    named = filter(None, map(flow.variable, dictionary.walk()))
    if any(map(flow.writes, named)) or not _applies_to_each_compile(setter, unit):
        raise CannotPort("these macros may differ by the time that a library is made", _ADVICE)
    names, values = dictionary.children[::2], dictionary.children[1::2]
    return [(_name(key, unit), _value(value)) for key, value in zip(names, values, strict=True)]


def _applies_to_each_compile(setter: Message, unit: Unit) -> bool:
    """Whether its options are local, get no other macros, and are used only below it."""
    flow = flow_of(unit)
    options, block = flow.variable(setter.receiver), setter.node.outermost.parent
    if options is None or not is_local(options) or options.kind != "VAR_DECL":
        return False
    for use in flow.uses(options):
        user = user_of(use)[1]
        message = Message.of(user) if user else None
        if message is None or (message.selector == SET_MACROS and message.node != setter.node):
            return False
        is_below = use.anchor and setter.node.anchor and use.anchor > setter.node.anchor
        if message.selector == COMPILE and not (is_below and block in list(use.ancestors())):
            return False
    return True


def _name(key: Node, unit: Unit) -> str:
    name, *others = texts(flow_of(unit), key, {}) or [""]
    if others or not name or not is_exact(name):
        raise CannotPort("a macro's name is not a literal", _ADVICE)
    return name


def _value(value: Node) -> str:
    inner = value
    while type_name(inner) == "id" and inner.children:
        inner = inner.children[0]
    if type_name(inner) == "NSString *":
        return f"std::string({inner})"
    number = uncast(inner.children[0]) if inner.children else inner
    if not (number.type.is_integer or number.type.is_bool):
        raise CannotPort("a macro's value is neither a string nor an integer", _ADVICE)
    return f"std::to_string({inner.children[0].bare})"
