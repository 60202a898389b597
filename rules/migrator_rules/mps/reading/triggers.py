"""Triggers for Objective-C messages, and for calls whose data flow is known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import wraps

from migrator.api import Call, Finding, Unit, Unplaced, manual, on_call, on_unit
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import Message, in_pattern

MessageHandler = Callable[[Message, Unit], Iterable[Finding]]
CallHandler = Callable[[Call, Unit], Iterable[Finding]]

_HANDLERS: list[tuple[tuple[str, ...], MessageHandler]] = []


def _run(handler: MessageHandler, message: Message, unit: Unit) -> list[Finding]:
    try:
        return list(handler(message, unit))
    except Unplaced:
        why = "a macro puts this message together, so it cannot be rewritten in one piece"
        return [manual(message.node, why, "Expand the macro here.")]


def messages_of(unit: Unit) -> list[Message]:
    return flow_of(unit).messages if unit.language == "objective-c++" else []


def on_message(*selectors: str) -> Callable[[MessageHandler], object]:
    """`(message, unit)` for each message with one of the selectors."""

    def register(handler: MessageHandler) -> object:
        @wraps(handler)
        def each_message(unit: Unit) -> Iterator[Finding]:
            for message in messages_of(unit):
                if message.selector in selectors:
                    yield from _run(handler, message, unit)

        _HANDLERS.append((selectors, handler))
        return on_unit()(each_message)

    return register


def is_answered(message: Message, unit: Unit) -> bool:
    """Whether some rule has a finding for the message."""
    handlers = (handler for selectors, handler in _HANDLERS if message.selector in selectors)
    return any(_run(handler, message, unit) for handler in handlers)


def on_typed_call(*names: str) -> Callable[[CallHandler], object]:
    """`on_call`, but not in a template as written: its instantiations have the types."""

    def register(handler: CallHandler) -> object:
        @wraps(handler)
        def filtered(call: Call, unit: Unit) -> Iterator[Finding]:
            yield from () if in_pattern(call.node) else handler(call, unit)

        return on_call(*names)(filtered)

    return register
