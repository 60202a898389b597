"""Takes `size()`, `stride()`, `numel()` and `dim()` out of inner loops, where that is proven safe.

ATen inlined them; in stable code each is a call into libtorch. One is moved only if nothing that
the loop runs can reach a tensor, if it cannot throw where the loop would not have, and if no
pragma or label binds the loop to its place.

Before:

    for (int64_t j = 0; j < x.size(1); ++j) sum += p[j * x.size(0)];

After:

    const int64_t x_size_1 = x.size(1);
    const int64_t x_size_0 = x.size(0);
    for (int64_t j = 0; j < x_size_1; ++j) sum += p[j * x_size_0];
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import FUNCTIONS, Call, Finding, Node, Span, Unit, fix, on_node, replace
from migrator_rules.tensor.syntax import LOOPS, earlier_statements

_ASKS = re.compile(r"\.(size|stride|numel|dim)\(")
_QUERY = re.compile(r"at::Tensor(Base)?::(size|stride|numel|dim)")
_NO_DIM = -1
# Library classes whose methods and destructors run none of the project's code.
_PLAIN_CLASS = re.compile(
    r"c10::(Half|BFloat16|complex<\w+>)|[\w:]*TensorAccessor\w*<.*>"
    r"|std::(vector|array|complex|atomic)<(unsigned |signed )?\w+(, \d+)?>"
)
_RUNS_UNSEEN_CODE = (
    "LAMBDA_EXPR",
    "CXX_DELETE_EXPR",
    "CXX_NEW_EXPR",
    "ASM_STMT",
    "OBJC_MESSAGE_EXPR",
)


class _Query(NamedTuple):
    tensor: str
    method: str
    dim: int

    def __str__(self) -> str:
        return f"{self.tensor}.{self.method}({'' if self.dim == _NO_DIM else self.dim})"


_Uses = list[tuple[_Query, Span]]


@on_node("FOR_STMT")
def loop_query(loop: Node, unit: Unit) -> Iterator[Finding]:
    span = loop.span if _function_asks_sizes(loop, unit) else None
    if not span or not _ASKS.search(unit.text(span)) or not _can_precede(loop, span, unit):
        return
    uses = _movable(loop, span, unit)
    if uses and all(_movable(copy, span, unit) == uses for copy in _other_copies(loop, unit)):
        names = {query: _free_name(query, loop, unit) for query, _ in uses}
        lines = "".join(f"const int64_t {name} = {query};\n" for query, name in names.items())
        yield fix(replace(span.before, lines), *(replace(at, names[query]) for query, at in uses))


def _function_asks_sizes(loop: Node, unit: Unit) -> bool:
    """A quick test that spares the loops of kernels, which are seen once per instantiation."""
    body = loop.function.children[-1].span if loop.function else None
    return body is not None and bool(_ASKS.search(unit.text(body)))


def _other_copies(loop: Node, unit: Unit) -> Iterator[Node]:
    """The same text with other types, in a dispatch macro or a template's instantiations."""
    function = loop.function
    if function is None:
        return
    is_instance = function.cursor.specialized_template is not None
    for instance in _instances(function, unit) if is_instance else [function]:
        loops = (node for node in instance.walk() if node.kind == "FOR_STMT")
        yield from (other for other in loops if other != loop and other.anchor == loop.anchor)


def _instances(function: Node, unit: Unit) -> Iterator[Node]:
    """Every instantiation of the template that the function comes from."""
    pending = list(unit.functions)
    while pending:
        node = pending.pop()
        if node.kind not in FUNCTIONS:
            pending += node.children
        elif node.anchor == function.anchor and node.cursor.specialized_template is not None:
            yield node


def _movable(loop: Node, span: Span, unit: Unit) -> _Uses:
    """The queries that give the same answer before the loop, and cannot newly throw there."""
    uses, condition = _queries(loop, span), _condition(span, unit)
    asked = [query for query, place in uses if condition and condition.covers(place)]

    def cannot_newly_throw(query: _Query) -> bool:
        has_dim = any(first.tensor == query.tensor and first.dim >= query.dim for first in asked)
        if query.method == "stride":
            return has_dim and (query in asked or _has_strides(query.tensor, loop))
        return has_dim or query.dim == _NO_DIM

    return [(query, place) for query, place in uses if cannot_newly_throw(query)]


def _has_strides(tensor: str, loop: Node) -> bool:
    """Some sparse tensors have sizes and no strides, but they have no data pointer either."""
    declarations = (node for node in earlier_statements(loop) if node.kind == "DECL_STMT")
    values = (variable.initializer for node in declarations for variable in node.children)
    calls = (value.bare.call for value in values if value)
    return any(
        call.name.endswith(("data_ptr", "accessor")) and call.receiver.bare.name == tensor
        for call in calls
        if call and call.receiver
    )


def _queries(loop: Node, span: Span) -> _Uses:
    """Empty unless this is an inner loop whose only use of tensors is such queries."""
    found, pending = [], list(loop.children)
    while pending:
        node = pending.pop(0)
        call = node.call
        if call and call.span and span.covers(call.span) and (query := _query(call, span)):
            found.append((query, call.span))
        elif node.kind in LOOPS or _may_reach_a_tensor(node, set()):
            return []
        else:
            pending += node.children
    return found


def _may_reach_a_tensor(node: Node, entered: set[Node]) -> bool:
    """Whether the node, apart from its children, is a tensor or can run code that has one."""
    if node.kind in _RUNS_UNSEEN_CODE:
        return True
    if not node.is_expression and node.kind != "VAR_DECL":
        return False
    if node.type.kind == "RECORD" and not _PLAIN_CLASS.fullmatch(node.type.name):
        if not node.type.raw.get_canonical().is_pod():
            return True
    if node.kind != "CALL_EXPR":
        return False
    call = node.call
    if call is None or call.callee.cursor.is_virtual_method():
        return True
    if not call.callee.in_project:
        return not _is_plain_library_call(call)
    body = call.callee.definition
    if body is None or body in entered:
        return body is None
    entered.add(body)
    return any(_may_reach_a_tensor(inner, entered) for inner in body.walk())


def _is_plain_library_call(call: Call) -> bool:
    """A function of numbers or of a plain class, which has no way back into the project."""
    types = [operand.type for operand in call.operands]
    return all(
        kind.is_integer or kind.is_floating or kind.is_bool or _PLAIN_CLASS.fullmatch(kind.name)
        for kind in types
    )


def _query(call: Call, loop: Span) -> _Query | None:
    tensor = call.receiver.written if call.receiver and _QUERY.fullmatch(call.qualified) else None
    variable = tensor.declaration if tensor and tensor.kind == "DECL_REF_EXPR" else None
    if not tensor or tensor.dereferenced or not variable or not variable.anchor:
        return None
    dims = [dim.text for dim in call.args]
    if loop.covers(variable.anchor) or tensor.text != variable.name:
        return None
    if not all(re.fullmatch(r"\d", dim) for dim in dims):
        return None
    return _Query(variable.name, call.name, int(dims[0]) if dims else _NO_DIM)


def _can_precede(loop: Node, span: Span, unit: Unit) -> bool:
    """Whether a declaration fits before the loop in every build of the file."""
    source, block, function = unit.source(span.path), loop.parent, loop.function
    if not block or block.kind != "COMPOUND_STMT" or not block.span or not function:
        return False
    is_template = function.cursor.specialized_template is not None
    if source.directive_at(span.start) or (is_template and span.path != unit.path):
        return False
    if any(block.span.start < test.start < block.span.end for test in source.conditions):
        return False
    if any(node.kind == "LABEL_STMT" for node in function.walk()) or _has_case_label(block):
        return False
    outer = (node for node in (block, *loop.ancestors()) if node.kind in LOOPS or node is block)
    return not _prefix(loop, unit) and not any(
        re.search(r"collapse|ordered|tile|sections|^\w", _prefix(node, unit))
        for node in outer
        if node.parent and node.parent.kind == "COMPOUND_STMT"
    )


def _has_case_label(node: Node) -> bool:
    """Whether a `switch` around the node can jump into it, past a declaration."""
    inner = (child for child in node.children if child.kind != "SWITCH_STMT")
    return any(
        child.kind in ("CASE_STMT", "DEFAULT_STMT") or _has_case_label(child) for child in inner
    )


def _prefix(statement: Node, unit: Unit) -> str:
    """The directives before a statement, or "macro" if one stands there that may be a pragma."""
    place = statement.span
    if place is None:
        return "macro"
    source = unit.source(place.path)
    run, index = source.locate(place.start)
    if run.text(index - 1) not in ("{", "}", ";"):
        return "macro"
    gap = run.tokens[index - 1].end
    lines = (line for line in source.directives if gap <= line.start < place.start)
    return "".join(source.text[line.start : line.end] for line in lines)


def _condition(loop: Span, unit: Unit) -> Span | None:
    """The part between the semicolons, if all of it is evaluated before anything has an effect."""
    run, first = unit.source(loop.path).locate(loop.start)
    head = run.tokens[first + 1 : run.skip(first + 1)]
    marks = [token for token in head if token.text == ";"]
    if len(marks) != 2 or any(token.text in ("&&", "||", "?", "and", "or") for token in head):
        return None
    start = unit.text(Span(loop.path, head[0].end, marks[0].start))
    if not re.fullmatch(r"[\w\s:]*(=\s*\w+\s*)?", start):
        return None
    return Span(loop.path, marks[0].end, marks[1].start)


def _free_name(query: _Query, loop: Node, unit: Unit) -> str:
    name = f"{query.tensor.rstrip('_')}_{query.method}"
    name += "" if query.dim == _NO_DIM else f"_{query.dim}"
    siblings = loop.parent.children if loop.parent else [loop]
    earlier = (node for node in siblings[: siblings.index(loop)] if node.kind == "FOR_STMT")
    texts = (re.sub(r"\s", "", node.text) for node in earlier if node.span)
    if count := sum(str(query) in text for text in texts):
        name += f"_loop{count + 1}"
    while any(name in unit.source(path).names for path in unit.files):
        name += "_hoisted"
    return name
