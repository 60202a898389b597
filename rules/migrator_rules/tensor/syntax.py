"""Questions about where a node stands, which several tensor rules ask."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Node, Span, Unit

LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")


def enclosing_statement(node: Node) -> Node:
    """The statement of a block that holds the node, or its top-level declaration."""
    while node.parent and node.parent.kind not in ("COMPOUND_STMT", "NAMESPACE"):
        node = node.parent
    return node


def earlier_statements(node: Node) -> Iterator[Node]:
    """The statements that stand before the node in each block around it."""
    for inner in (node, *node.ancestors()):
        if inner.parent and inner.parent.kind == "COMPOUND_STMT":
            yield from inner.parent.children[: inner.parent.children.index(inner)]


def is_generic(node: Node) -> bool:
    """Whether the same text may have other types elsewhere, as in a template or a macro."""
    anchor, function = node.anchor, node.function
    if anchor is None or node.tree.source(anchor.path).directive_at(anchor.start):
        return True
    if function is None or any(outer.kind == "LAMBDA_EXPR" for outer in node.ancestors()):
        return True
    return function.kind == "FUNCTION_TEMPLATE" or function.cursor.specialized_template is not None


def calls_of(unit: Unit) -> Iterator[Call]:
    """Every call that the source and its project headers spell."""
    for path in unit.files:
        yield from unit.calls_in(Span(path, 0, len(unit.source(path).text)))
