"""Finds the tokens that spell a node, in plain code, in macro arguments and in `#define` bodies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from migrator.core.span import Span
from migrator.cpp.lex.run import PRECEDENCE, UNARY, Run
from migrator.cpp.parse.tree import Tree

if TYPE_CHECKING:
    from migrator.cpp.typed.node import Node

_OPERATORS = ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR", "CONDITIONAL_OPERATOR")


class Site(NamedTuple):
    """One token, in its run."""

    path: str
    run: Run
    at: int

    def span(self, first: int, last: int) -> Span | None:
        if not 0 <= first <= last < len(self.run):
            return None
        return Span(self.path, self.run.tokens[first].start, self.run.tokens[last].end)

    def holds(self, other: Site | None) -> bool:
        return other is not None and other.run is self.run and other.path == self.path


def _site(tree: Tree, path: str, offset: int) -> Site | None:
    if path not in tree.texts:
        return None
    run, index = tree.source(path).locate(offset)
    return Site(path, run, index) if index >= 0 else None


def site_of(tree: Tree, span: Span | None) -> Site | None:
    return _site(tree, span.path, span.start) if span else None


def token_at(tree: Tree, location: Any) -> Span | None:
    site = _site(tree, *tree.spelled(location))
    return site.span(site.at, site.at) if site else None


def start_before(node: Node, site: Site, last: int) -> int | None:
    """The token where the node starts, if it is spelled in one piece from there up to `last`."""
    first = _site(node.tree, *node.tree.spelled(node.cursor.extent.start))
    if first is None or not site.holds(first) or first.at > last:
        return None
    tokens = Run(site.run.tokens[first.at : last + 1])
    return first.at if site.run.balanced(first.at, last) and tokens.loosest() >= 0 else None


def extent(node: Node) -> Span | None:
    """The range of any node but a call."""
    site = site_of(node.tree, node.anchor)
    if site:
        run, at = site.run, site.at
        if node.kind in ("DECL_REF_EXPR", "TYPE_REF", "TEMPLATE_REF"):
            close = run.closing_angle(at + 1) if _takes_template_arguments(node) else None
            return site.span(run.name_start(at), close or at)
        if node.kind == "MEMBER_REF_EXPR":
            return site.span(run.postfix_start(at), at)
        if node.kind in ("INIT_LIST_EXPR", "PAREN_EXPR", "COMPOUND_STMT"):
            return site.span(at, run.partner.get(at, -1))
        if node.kind in ("INTEGER_LITERAL", "FLOATING_LITERAL", "CXX_BOOL_LITERAL_EXPR"):
            return site.span(at, at)
    return _reported_extent(node)


def _takes_template_arguments(node: Node) -> bool:
    function = node.declaration and node.declaration.kind in ("FUNCTION_DECL", "CXX_METHOD")
    return node.kind == "TEMPLATE_REF" or bool(function)


def _reported_extent(node: Node) -> Span | None:
    tree, reported = node.tree, node.cursor.extent
    path, end = tree.expanded(reported.end)
    last = _site(tree, path, end - 1)
    for place in (tree.spelled, tree.expanded):
        first = _site(tree, *place(reported.start))
        if first is None:
            continue
        run = first.run
        if last and first.holds(last):
            stop = last.at
            if run.text(stop + 1) == "(" and run.is_name(stop) and node.is_expression:
                stop = run.skip(stop + 1)  # the range ends in a macro
            if run.balanced(first.at, stop):
                return first.span(first.at, stop)
        if run is not tree.source(first.path).code and (stop := _lexical_end(node, first)) >= 0:
            return first.span(first.at, stop)
    return None


def _lexical_end(node: Node, first: Site) -> int:
    """Where a node that starts in a `#define` ends, for the kinds whose end the tokens tell."""
    run, at = first.run, first.at
    if node.kind in ("DECL_STMT", "VAR_DECL", "RETURN_STMT"):
        while run.text(at) not in (";", ""):
            at = run.skip(at) + 1
        return at - 1
    if node.kind in _OPERATORS or not node.is_expression:
        return -1
    return run.operand_end(at, UNARY)


def with_semicolon(tree: Tree, span: Span) -> Span:
    run, last = tree.source(span.path).locate(span.end - 1)
    if run.text(last) != ";" and run.text(last + 1) == ";":
        return span._replace(end=run.tokens[last + 1].end)
    return span


def operand(node: Node, site: Site, first: int, last: int, level: int) -> Span | None:
    """The tokens as an operand's range, unless an unparenthesised macro regroups the operators."""
    span = site.span(first, last)
    call = node.written.call
    if span is None or call is None or call.anchor is None or span.covers(call.anchor):
        return span
    if call.operator == "->":  # a smart pointer's arrow is the one that follows the operand
        return span
    binds = PRECEDENCE.get(call.operator, UNARY + 1) if len(call.operands) == 2 else UNARY + 1
    names = {token.text for token in site.run.tokens[first : last + 1]}
    define = node.tree.source(site.path).directive_at(span.start)
    macros = {line.macro for path in node.tree.texts for line in node.tree.source(path).macros}
    from_macro = names & (macros | set(define.params if define else ()))
    return span if from_macro and binds > level else None
