"""Takes `size()`, `stride()`, `numel()` and `dim()` out of inner loops, where that is safe.

ATen inlined them; in stable code each is a call into libtorch. One is moved only if the loop does
nothing else with any tensor, and if it cannot throw where the loop would not have: the loop's
condition must ask for that dimension or a later one.

Before:

    for (int64_t j = 0; j < x.size(1); ++j) sum += p[j * x.stride(1)];

After:

    const int64_t x_size_1 = x.size(1);
    const int64_t x_stride_1 = x.stride(1);
    for (int64_t j = 0; j < x_size_1; ++j) sum += p[j * x_stride_1];
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import Call, Finding, Node, Span, Unit, fix, on_node, replace

_ASKS = re.compile(r"\.(size|stride|numel|dim)\(")
_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")


class _Query(NamedTuple):
    tensor: str
    method: str
    dim: int  # -1 for numel() and dim()

    def __str__(self) -> str:
        return f"{self.tensor}.{self.method}({self.dim if self.dim >= 0 else ''})"


@on_node("FOR_STMT")
def loop_query(loop: Node, unit: Unit) -> Iterator[Finding]:
    span = loop.span if _asks_sizes(loop, unit) else None
    if not span or not _ASKS.search(unit.text(span)):
        return
    found = _queries(loop, span)
    if not found or not _can_precede(loop, span, unit):
        return
    condition = _condition(span, unit)
    asked = [query for query, place in found if condition and condition.covers(place)]
    safe = [
        (query, place)
        for query, place in found
        if query.dim < 0 or any(a.tensor == query.tensor and a.dim >= query.dim for a in asked)
    ]
    names = {query: _free_name(query, loop, span, unit) for query, _ in safe}
    if names:
        lines = "".join(f"const int64_t {name} = {query};\n" for query, name in names.items())
        yield fix(replace(span.before, lines), *(replace(at, names[query]) for query, at in safe))


def _asks_sizes(loop: Node, unit: Unit) -> bool:
    """A quick test that spares the loops of kernels, which are seen once per instantiation."""
    body = loop.function.children[-1].span if loop.function else None
    return body is not None and bool(_ASKS.search(unit.text(body)))


def _queries(loop: Node, span: Span) -> list[tuple[_Query, Span]]:
    """Empty unless this is an inner loop whose only use of tensors is such queries."""
    found, pending = [], list(loop.children)
    while pending:
        node = pending.pop(0)
        call = node.call
        if call and call.span and span.covers(call.span) and (query := _query(call, span)):
            found.append((query, call.span))
        elif node.kind in _LOOPS or (node.is_expression and _may_touch_a_tensor(node)):
            return []
        else:
            pending += node.children
    return found


def _may_touch_a_tensor(node: Node) -> bool:
    is_opaque = node.kind == "CALL_EXPR" and (node.call is None or node.call.operator == "()")
    return is_opaque or "at::Tensor" in node.type.name.replace("TensorAccessor", "")


def _query(call: Call, loop: Span) -> _Query | None:
    if not re.fullmatch(r"at::Tensor(Base)?::(size|stride|numel|dim)", call.qualified):
        return None
    tensor = call.receiver.written if call.receiver else None
    variable = tensor.declaration if tensor and tensor.kind == "DECL_REF_EXPR" else None
    if not tensor or tensor.dereferenced or not variable or not variable.anchor:
        return None
    dims = [each.text for each in call.args]
    if (
        loop.covers(variable.anchor)
        or tensor.text != variable.name
        or not all(map(str.isdigit, dims))
    ):
        return None
    return _Query(variable.name, call.name, int(dims[0]) if dims else -1)


def _can_precede(loop: Node, span: Span, unit: Unit) -> bool:
    """A declaration must fit before the loop: not after a pragma, in a macro or among cases."""
    source, block = unit.source(span.path), loop.parent
    if not block or block.kind != "COMPOUND_STMT" or source.directive_at(span.start):
        return False
    start = loop.function.span.start if loop.function and loop.function.span else 0
    before = source.text[start : span.start]
    in_switch = block.parent is not None and block.parent.kind == "SWITCH_STMT"
    return not in_switch and not re.search(r"collapse|[Pp]ragma.*\s*\Z|\bgoto\b", before)


def _condition(loop: Span, unit: Unit) -> Span | None:
    """The part between the semicolons, if all of it is evaluated every time."""
    run, first = unit.source(loop.path).locate(loop.start)
    head = run.tokens[first + 1 : run.skip(first + 1)]
    marks = [token for token in head if token.text == ";"]
    if len(marks) != 2 or any(token.text in ("&&", "||", "?", "and", "or") for token in head):
        return None
    return Span(loop.path, marks[0].end, marks[1].start)


def _free_name(query: _Query, loop: Node, span: Span, unit: Unit) -> str:
    name = f"{query.tensor.rstrip('_')}_{query.method}" + (
        f"_{query.dim}" if query.dim >= 0 else ""
    )
    siblings = (each.span for each in loop.parent.children) if loop.parent else ()
    earlier = [s for s in siblings if s and s.start < span.start and unit.text(s).startswith("for")]
    if count := sum(str(query) in unit.text(each) for each in earlier):
        name += f"_loop{count + 1}"
    while any(name in unit.source(path).names for path in unit.files):
        name += "_hoisted"
    return name
