"""Removing statements, and the variables and checks that have nothing left to serve."""

from __future__ import annotations

import re
from collections.abc import Iterable

from migrator.api import Edit, Node, Span, Unit, Unplaced, remove, replace, span_of
from migrator.api.metal import comment_start
from migrator_rules.mps.reading.flow import ValueFlow, user_of
from migrator_rules.mps.reading.objc import is_nil

_CONTROL = ("IF_STMT", "FOR_STMT", "WHILE_STMT", "CXX_FOR_RANGE_STMT", "CASE_STMT", "DEFAULT_STMT")
_CHECK = re.compile(r"TORCH_CHECK\w*|TORCH_INTERNAL_ASSERT\w*|AT_ASSERTM?|assert")
_NULLS = ("nil", "nullptr", "NULL")


def whole(node: Node, unit: Unit) -> Span | None:
    """The range with its `;`, if the node is a statement, be it the body of an `if` or a loop."""
    outer, parent = user_of(node)
    if node.statement or not parent or parent.kind not in _CONTROL or outer == parent.children[0]:
        return node.statement
    span = span_of(node)
    run, last = unit.source(span.path).locate(span.end - 1)
    return span._replace(end=run.tokens[last + 1].end) if run.text(last + 1) == ";" else None


def drop(node: Node, unit: Unit, *dropped: Node) -> Edit:
    """Removes a call that has no result. Calls of the project's in `dropped` still run."""
    statement, kept = whole(node, unit), [call for operand in dropped for call in effects(operand)]
    if kept or statement is None:
        return replace(node, ", ".join(f"(void){effect}" for effect in kept) or "(void)0")
    return remove(statement) if node.statement else replace(statement, "{}")


def with_comment(declaration: Node, unit: Unit) -> Span:
    """A declaration's range, from the comment lines directly above it."""
    span = declaration.statement or span_of(declaration)
    return span._replace(start=comment_start(unit.source(span.path), span.start))


def checked(node: Node, call: str, unit: Unit) -> Edit:
    """A shim call in the statement's place. The macro is a bare `if`, so it may need braces."""
    statement, text = whole(node, unit), f"STABLE_TORCH_ERROR_CODE_CHECK({call});"
    if statement is None:
        raise Unplaced
    return replace(statement, text if node.statement else f"{{ {text} }}")


def effects(node: Node) -> list[Node]:
    """The outermost parts of an expression that may do more than give a value."""
    assigns = node.kind == "COMPOUND_ASSIGNMENT_OPERATOR" or node.name == "="
    steps = node.kind == "UNARY_OPERATOR" and node.span and re.search(r"\+\+|--", node.text)
    if assigns or steps or (node.call and node.call.callee.in_project and not node.call.converted):
        return [node]
    return [found for child in node.children for found in effects(child)]


def after_effects(dropped: Node, text: str) -> str:
    """`text`, after whatever the dropped operand did besides giving its value."""
    return following(effects(dropped), text)


def following(kept: Iterable[Node], text: str) -> str:
    """An expression that runs the kept ones, and then gives `text`."""
    parts = [*(f"(void){effect}" for effect in kept), text]
    return f"({', '.join(parts)})" if len(parts) > 1 else text


def inside(node: Node, spans: Iterable[Span]) -> bool:
    return node.anchor is not None and any(span.covers(node.anchor) for span in spans)


def unneeded(flow: ValueFlow, dropped: Iterable[Node]) -> list[Span]:
    """The declarations and updates of local variables that only the dropped operands read."""
    pending = list(dropped)
    gone = [span for node in pending if (span := node.span)]
    removed: list[Span] = []
    while pending:
        for variable in filter(None, map(flow.variable, pending.pop().walk())):
            own = _own_statements(flow, variable)
            spans = [span for statement in own if (span := statement.statement)]
            if not own or len(spans) < len(own) or spans[0] in removed:
                continue
            if all(inside(use, gone + spans) for use in flow.uses(variable)):
                removed += spans
                gone += spans
                pending += own
    return removed


def _own_statements(flow: ValueFlow, variable: Node) -> list[Node]:
    """A plain local's declaration and the statements that do nothing but update it."""
    is_plain = variable.type.is_integer or variable.type.name == "MTLSize"
    if variable.kind != "VAR_DECL" or not variable.function or not is_plain:
        return []
    own = [variable]
    for write in flow.writes(variable):
        guard = sole_guard(write.node)
        if not write.value or effects(write.value) or (guard and effects(guard.children[0])):
            return []
        own.append(guard or write.node)
    return [] if variable.initializer and effects(variable.initializer) else own


def sole_guard(statement: Node) -> Node | None:
    """The `if` without an `else` whose whole body is this statement."""
    body, parent = user_of(statement)
    if parent and parent.kind == "COMPOUND_STMT" and len(parent.children) == 1:
        body, parent = parent, parent.parent
    is_guard = parent and parent.kind == "IF_STMT" and parent.children[1:] == [body]
    return parent if is_guard else None


def failure_check(use: Node, unit: Unit) -> Span | None:
    """The statement around `use`, if it acts only where that pointer is null."""
    outer, test = user_of(use)
    if test and test.kind == "UNARY_OPERATOR" and test.type.is_bool:
        found = _guarded_by(test)
    elif test and test.kind == "BINARY_OPERATOR" and test.name == "==":
        found = _guarded_by(test) if any(map(is_nil, test.children)) else None
    else:
        found = None
    return found or (_check_macro(outer.bare.anchor, unit) if outer.bare.anchor else None)


def _guarded_by(test: Node) -> Span | None:
    outer, statement = user_of(test)
    if statement and statement.kind == "IF_STMT" and statement.children[:-1] == [outer]:
        return statement.statement
    return None


def _check_macro(anchor: Span, unit: Unit) -> Span | None:
    run, at = unit.source(anchor.path).locate(anchor.start)
    end = at + 3 if run.text(at + 1) == "!=" and run.text(at + 2) in _NULLS else at + 1
    opens = run.text(at - 1) == "(" and run.text(at - 3) in (";", "{", "}")
    if not (opens and _CHECK.fullmatch(run.text(at - 2)) and run.text(end) in (",", ")")):
        return None
    name = run.tokens[at - 2]
    return unit.macros_in(Span(anchor.path, name.start, name.end), name.text)[0].statement


def needless_checks(flow: ValueFlow, variable: Node, unit: Unit) -> list[Span]:
    """The checks that the variable is not null, where it has just been given a new object."""
    given = [(write.node, write.value) for write in flow.writes(variable)]
    if variable.kind == "VAR_DECL" and variable.parent and variable.function:
        given.append((variable.parent, variable.initializer))
    fresh = [
        node.outermost
        for node, value in given
        if value and not is_nil(value) and not effects(value) and not flow.variable(value)
        if value.bare.kind != "CONDITIONAL_OPERATOR"
    ]
    return [
        check
        for use in flow.uses(variable)
        if any(_always_precedes(node, use) for node in fresh)
        if (check := failure_check(use, unit))
    ]


def _always_precedes(statement: Node, use: Node) -> bool:
    block = statement.parent
    if block is None or block.kind != "COMPOUND_STMT":
        return False
    later = block.children[block.children.index(statement) + 1 :]
    return any(ancestor in later for ancestor in use.ancestors())
