"""Takes a block's statements out of the construct that wraps them."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Edit, Node, Span, Unit, remove, replace, span_of
from migrator_rules.mps.reading.objc import CONTEXTS, type_name

# Types whose destructors may as well run later.
_INERT = ("MTLSize", "std::basic_string", "std::array", "std::vector", "at::Tensor")


def body_of(block: Node) -> Node:
    return next(node for node in block.walk() if node.kind == "COMPOUND_STMT")


def unwrapped(wrapper: Node, statement: Span, body: Node, unit: Unit) -> Edit:
    """The body in the statement's place, in braces only if its variables need a scope."""
    if not wrapper.statement or _needs_scope(wrapper, statement, body, unit):
        return replace(statement, str(body))
    braces = span_of(body)
    text = unit.text(braces)[1:-1]
    if not text.strip():
        return remove(statement)
    inner = Span(
        braces.path, braces.end - 1 - len(text.lstrip()), braces.start + 1 + len(text.rstrip())
    )
    source = unit.source(braces.path)
    if not _ends_its_line(statement, unit) or source.directive_at(inner.start):
        return replace(statement, str(body))
    shift = len(source.indent(statement.start)) - len(source.indent(inner.start))
    return replace(statement, inner.shifted(shift))


def _ends_its_line(statement: Span, unit: Unit) -> bool:
    """Code after the statement could land in a comment that ends the body."""
    source = unit.source(statement.path)
    rest = source.text[statement.end : source.line_end(statement.end)].strip()
    return not rest or rest.startswith("//")


def _needs_scope(wrapper: Node, statement: Span, body: Node, unit: Unit) -> bool:
    variables = [declared for declared in _declared(body) if type_name(declared) not in CONTEXTS]
    if any(
        variable.type.kind == "RECORD" and variable.type.template not in _INERT
        for variable in variables
    ):
        return True  # its destructor may matter, as a lock's does
    function = wrapper.function.span if wrapper.function else None
    tokens = unit.piece(function).tokens if function else ()
    outside = {token.text for token in tokens if not statement.start <= token.start < statement.end}
    return not function or any(declared.name in outside for declared in _declared(body))


def _declared(body: Node) -> Iterator[Node]:
    """What the body declares, and what the wrappers directly in it may come to."""
    for statement in body.children:
        if statement.kind == "DECL_STMT":
            yield from statement.children
        elif statement.kind in ("OBJC_AUTORELEASE_POOL_STMT", "OBJC_AT_TRY_STMT"):
            yield from _declared(statement.children[0])
        elif statement.bare.name.startswith("dispatch_sync"):
            blocks = (part for part in statement.walk() if part.kind == "BLOCK_EXPR")
            yield from (found for block in blocks for found in _declared(body_of(block)))
