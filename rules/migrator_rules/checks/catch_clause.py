"""Keeps each `catch` clause catching what it caught.

`c10::Error` was no `std::runtime_error`, but the stable ABI's errors are, so a handler for the
standard library's errors would swallow a failed check. Such a handler now passes torch's errors
on. Where another handler of the same `try` is meant for them, they are first turned into
`stable_compat::Error`, which also stands in for `c10::Error`.

Before:

    try { return parse(name); } catch (const std::runtime_error&) {
      return 0;
    }

After:

    try { return parse(name); } catch (const std::runtime_error&) {
      stable_compat::rethrow_torch_error();
      return 0;
    }
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Edit,
    Finding,
    Node,
    Unit,
    change,
    fix,
    keep,
    on_call,
    on_node,
    replace,
    span_of,
)

_TORCH_ERROR, _ANYTHING = "c10::Error", "..."
_CATCHES_TORCH_ERRORS = (_TORCH_ERROR, "std::exception", _ANYTHING)
_NEWLY_CATCHES = (
    "std::runtime_error",
    "std::logic_error",
    "std::invalid_argument",
    "std::out_of_range",
)
_TORCH_NAMES = frozenset({"at", "c10", "torch", "TORCH_CHECK"})
_TELLS_ERRORS_APART = re.compile(r"catch\s*\([^()]*(runtime_error|c10::Error)\b")
_CONVERT = "stable_compat::rethrow_as_error();"
_CHANGE = (
    "a `catch` clause tells torch's errors by the form of their message, so a std::runtime_error "
    "of the project's that repeats such a message counts as torch's"
)


@on_node("CXX_TRY_STMT")
def catch_clause(statement: Node, unit: Unit) -> Iterator[Finding]:
    body, *handlers = statement.children
    caught = [_caught_type(handler) for handler in handlers]
    meant = next((at for at, name in enumerate(caught) if name in _CATCHES_TORCH_ERRORS), None)
    swallowing = [
        handler
        for handler, name in zip(handlers[:meant], caught, strict=False)
        if name in _NEWLY_CATCHES
    ]
    asks_type = meant is not None and any(map(_casts_to_standard_error, handlers[meant].walk()))
    is_affected = (swallowing or asks_type) and _may_throw_torch_error(body, unit, set())
    if _TORCH_ERROR not in caught and not is_affected:
        return
    if meant is None:
        yield fix(*(_pass_torch_errors_on(handler, unit) for handler in swallowing))
    else:
        inner = f"try {span_of(body).shifted(2)} catch (...) {{\n    {_CONVERT}\n  }}"
        edits = [edit for handler in handlers[meant:] for edit in _take_converted_error(handler)]
        yield fix(replace(span_of(body), f"{{\n  {inner}\n}}"), *edits)
    yield change(statement, _CHANGE)


@on_call("c10::Error::what", "c10::Error::what_without_backtrace", "c10::Error::msg")
def error_message(call: Call, unit: Unit) -> Iterator[Finding]:
    yield keep(call)
    if call.name == "what":
        yield change(call, "the message of a caught c10::Error no longer ends with a backtrace")


@on_node("CXX_CATCH_STMT")
def quoting_error(handler: Node, unit: Unit) -> Iterator[Finding]:
    """An error that a handler throws may repeat torch's message, and must not pass for torch's."""
    thrown = (node.children[0].bare for node in handler.walk() if _is_new_throw(node))
    errors = [error for error in thrown if error.type.name == "std::runtime_error"]
    if errors and any(_TELLS_ERRORS_APART.search(unit.source(x).text) for x in unit.files):
        for error in errors:
            spelled = next((node for node in error.children if node.kind == "TYPE_REF"), None)
            if spelled and spelled.span and any(node.name == "what" for node in error.walk()):
                yield fix(replace(spelled.span, "stable_compat::OwnError"))


def _is_new_throw(node: Node) -> bool:
    return node.kind == "CXX_THROW_EXPR" and bool(node.children)


def _casts_to_standard_error(node: Node) -> bool:
    if node.kind != "CXX_DYNAMIC_CAST_EXPR":
        return False
    return (node.type.pointee or node.type).name in _NEWLY_CATCHES


def _caught_type(handler: Node) -> str:
    variable = handler.children[0]
    return variable.type.name if variable.kind == "VAR_DECL" else _ANYTHING


def _pass_torch_errors_on(handler: Node, unit: Unit) -> Edit:
    block = span_of(handler.children[-1])
    spans_lines = re.match(r"\{[^\n{};]*\n", unit.text(block))
    gap = "\n  " if spans_lines and not unit.source(block.path).directive_at(block.start) else " "
    # After the comment that may follow the brace.
    end = block.start + (spans_lines.end() - 1 if spans_lines and gap != " " else 1)
    if spans_lines and not re.fullmatch(r"\{\s*(//.*)?\n", spans_lines[0]):
        end, gap = block.start + 1, " "
    return replace(
        block._replace(start=end, end=end), f"{gap}stable_compat::rethrow_torch_error();"
    )


def _take_converted_error(handler: Node) -> Iterator[Edit]:
    if _caught_type(handler) == _TORCH_ERROR:
        spelled = next(node for node in handler.children[0].children if node.kind == "TYPE_REF")
        yield replace(span_of(spelled), "stable_compat::Error")
    for node in handler.walk():
        if node.kind == "CXX_THROW_EXPR" and not node.children and node.anchor:
            yield replace(node.anchor, "stable_compat::rethrow_original()")


def _may_throw_torch_error(code: Node, unit: Unit, entered: set[Node]) -> bool:
    """A call that cannot be followed counts only in a file that uses torch."""
    for node in code.walk():
        if node.kind != "CALL_EXPR":
            continue
        callee = node.call.callee if node.call else None
        if callee and callee.is_legacy:
            return True
        body = callee.definition if callee and callee.in_project else None
        if callee and body and not callee.cursor.is_virtual_method():
            if body not in entered:
                entered.add(body)
                if _may_throw_torch_error(body, unit, entered):
                    return True
        elif (
            not callee
            or callee.in_project
            or callee.name in ("operator()", "get", "rethrow_exception")
        ):
            if code.file in unit.files and _TORCH_NAMES & unit.source(code.file).names:
                return True
    return False
