"""Questions about where a node stands, which several tensor rules ask."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Node, Span, Unit

LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")
_LABELS = ("CASE_STMT", "DEFAULT_STMT", "LABEL_STMT")
# What the check macros call when their condition is false.
FAILED_CHECKS = ("torchCheckFail", "torchInternalAssertFail")


def enclosing_statement(node: Node) -> Node:
    """The statement of a block that holds the node, or its top-level declaration."""
    while node.parent and node.parent.kind not in ("COMPOUND_STMT", "NAMESPACE"):
        node = node.parent
    return node


def method_called_on(use: Node) -> Call | None:
    member = use.outermost.parent
    is_member = member and member.kind == "MEMBER_REF_EXPR"
    return member.parent.call if member and is_member and member.parent else None


def earlier_statements(node: Node) -> Iterator[Node]:
    """The statements before the node in each block around it that no jump can enter."""
    for inner in (node, *node.ancestors()):
        block = inner.parent
        if block and block.kind == "COMPOUND_STMT":
            if not any(child.kind in _LABELS for child in block.children):
                yield from block.children[: block.children.index(inner)]


def known_truths(use: Node) -> Iterator[Node]:
    """The conditions that were true on the way to a node, split at each `&&`.

    They come from the branches around it, and from earlier checks and early returns.
    """
    for inner in (use, *use.ancestors()):
        outer = inner.parent
        if outer and outer.children[1:2] == [inner]:
            if outer.kind in ("IF_STMT", "CONDITIONAL_OPERATOR") or outer.name == "&&":
                yield from _implied_by(outer.children[0], holds=True)
            elif outer.name == "||":
                yield from _implied_by(outer.children[0], holds=False)
    pending = list(earlier_statements(use))
    while pending:
        statement = pending.pop()
        if statement.kind == "IF_STMT" and _leaves(statement.children[1]):
            yield from _implied_by(statement.children[0], holds=False)
        elif statement.kind == "COMPOUND_STMT" or (
            statement.kind == "DO_STMT" and all(n.kind != "BREAK_STMT" for n in statement.walk())
        ):
            pending += statement.children


def _implied_by(condition: Node, *, holds: bool) -> Iterator[Node]:
    node = condition.bare
    if node.kind == "CXX_STATIC_CAST_EXPR":
        yield from _implied_by(node.children[-1], holds=holds)
    elif node.call and node.call.name == "__builtin_expect":
        yield from _implied_by(node.children[1], holds=holds)
    elif node.kind == "UNARY_OPERATOR" and node.type.is_bool and node.children[0].type.is_bool:
        yield from _implied_by(node.children[0], holds=not holds)
    elif node.kind == "BINARY_OPERATOR" and node.name == ("&&" if holds else "||"):
        for side in node.children:
            yield from _implied_by(side, holds=holds)
    elif holds:
        yield node


def _leaves(branch: Node) -> bool:
    """Whether the branch ends by returning or throwing."""
    while branch.kind == "COMPOUND_STMT" and branch.children:
        branch = branch.children[-1]
    last = branch.bare
    return last.kind in ("RETURN_STMT", "CXX_THROW_EXPR") or last.name in FAILED_CHECKS


def is_generic(node: Node) -> bool:
    """Whether the same text may have other types elsewhere, as in a template or a macro."""
    anchor, function = node.anchor, node.function
    if anchor is None or node.tree.source(anchor.path).directive_at(anchor.start):
        return True
    if function is None or any(outer.kind == "LAMBDA_EXPR" for outer in node.ancestors()):
        return True
    return function.kind == "FUNCTION_TEMPLATE" or function.cursor.specialized_template is not None


def varies_in_type(value: Node, span: Span, unit: Unit) -> bool:
    """Whether it is a parameter of a macro or a template, which other uses give other types."""
    define = unit.source(span.path).directive_at(span.start)
    if define and unit.text(span).strip("() ") in define.params:
        return True
    variable = value.bare.declaration if value.bare.kind == "DECL_REF_EXPR" else None
    function = variable.owner if variable and variable.kind == "PARM_DECL" else None
    return function is not None and function.cursor.specialized_template is not None


def calls_of(unit: Unit) -> Iterator[Call]:
    """Every call that the source and its project headers spell."""
    for path in unit.files:
        yield from unit.calls_in(Span(path, 0, len(unit.source(path).text)))
