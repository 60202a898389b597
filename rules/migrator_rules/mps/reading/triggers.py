"""Triggers for Objective-C messages, and for calls whose data flow is known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import TypeVar

from migrator.api import (
    Call,
    CannotPort,
    Fact,
    Finding,
    Node,
    Span,
    Unit,
    Unplaced,
    manual,
    on_call,
    on_unit,
    refusal,
)
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import Message, in_pattern

MessageHandler = Callable[[Message, Unit], Iterable[Finding | Fact]]
_R = TypeVar("_R")
CallHandler = Callable[[Call, Unit], Iterable[Finding]]

_HANDLERS: list[tuple[tuple[str, ...], MessageHandler]] = []


def _guarded(results: Iterable[_R], node: Node) -> list[_R | Finding]:
    """The results of a handler, or else the reason why it gave up, placed at the node."""
    try:
        return list(results)
    except CannotPort as error:
        return [refusal(error, _place(node))]
    except Unplaced:
        why = "a macro puts this code together, so it cannot be rewritten in one piece"
        return [manual(_place(node), why, "Expand the macro here.")]


def _place(node: Node) -> Span:
    """The node's own place, or the nearest one that the project spells."""
    return next(filter(None, (part.span or part.anchor for part in (node, *node.ancestors()))))


def at_each(
    nodes: Iterable[Node], handler: Callable[[Node, Unit], Iterable[Finding]], unit: Unit
) -> Iterator[Finding]:
    """Runs the handler on each node, so that a failure blocks at that node and hides no other."""
    for node in nodes:
        yield from _guarded(handler(node, unit), node)


def messages_of(unit: Unit) -> list[Message]:
    return flow_of(unit).messages if unit.language == "objective-c++" else []


def on_message(*selectors: str) -> Callable[[MessageHandler], object]:
    """`(message, unit)` for each message with one of the selectors."""

    def register(handler: MessageHandler) -> object:
        @wraps(handler)
        def each_message(unit: Unit) -> Iterator[Finding | Fact]:
            for message in messages_of(unit):
                if message.selector in selectors:
                    yield from _guarded(handler(message, unit), message.node)

        _HANDLERS.append((selectors, handler))
        return on_unit()(each_message)

    return register


def is_answered(message: Message, unit: Unit) -> bool:
    """Whether some rule has a finding for the message."""
    handlers = (handler for selectors, handler in _HANDLERS if message.selector in selectors)
    return any(_guarded(handler(message, unit), message.node) for handler in handlers)


def on_typed_call(*names: str) -> Callable[[CallHandler], object]:
    """`on_call`, but not in a template as written: its instantiations have the types."""

    def register(handler: CallHandler) -> object:
        @wraps(handler)
        def filtered(call: Call, unit: Unit) -> Iterator[Finding]:
            yield from () if in_pattern(call.node) else handler(call, unit)

        return on_call(*names)(filtered)

    return register
