"""Marks, in an inferred schema, the tensors that the kernel may write.

It follows each tensor through views, accessors, data pointers and calls, across files. A tensor
that it loses sight of, as in a struct of pointers, counts as written.

Before:

    void accumulate(at::Tensor total, at::Tensor x) { total.add_(x); }

After:

    m.def("accumulate(Tensor(a!) total, Tensor x) -> ()");
"""

from __future__ import annotations

import dataclasses
import re
import textwrap
from collections.abc import Iterator

from migrator.api import (
    Finding,
    Node,
    Port,
    Span,
    Unit,
    change,
    fix,
    keep,
    lex,
    on_project,
    on_text,
    on_unit,
    quote,
)
from migrator_rules.registration.data_flow import Tracer, is_handle, unseen_uses
from migrator_rules.registration.definitions import Inferred
from migrator_rules.registration.flow_graph import Flow, parameter, written_values

_INFERS = re.compile(r"\.\s*(def|op)\s*\([^;()]*(\([^;()]*\)\s*)?,|RegisterOperators")
_WIDTH = 80


@on_unit()
def trace(unit: Unit) -> Iterator[Finding]:
    """Starts from what another file can call, and from what this one registers."""
    registers = any(_INFERS.search(unit.source(path).text) for path in unit.files)
    starts = [each for root in unit.roots for each in _functions(root, unit, everything=registers)]
    if starts:
        yield _carrying(Tracer(unit).trace(starts), unit)


@on_text()
def trace_unseen(unit: Unit) -> Iterator[Finding]:
    if (flow := unseen_uses(unit)).edges:
        yield _carrying(flow, unit)


def _carrying(flow: Flow, unit: Unit) -> Finding:
    """The report leaves it out."""
    return dataclasses.replace(keep(Span(unit.path, 0, 0)), facts=(flow,))


def _functions(node: Node, unit: Unit, *, everything: bool) -> Iterator[Node]:
    if everything:
        for each in node.walk():
            if each.kind == "LAMBDA_EXPR":
                closure = unit.tree.children(each.cursor.type.get_declaration())
                yield from (Node(unit.tree, c) for c in closure if c.spelling == "operator()")
            elif each.kind == "DECL_REF_EXPR" and (target := each.declaration):
                if target.in_project and target.kind in ("FUNCTION_DECL", "CXX_METHOD"):
                    yield target
    if node.kind in ("NAMESPACE", "LINKAGE_SPEC"):
        for child in node.children:
            yield from _functions(child, unit, everything=False)
    elif node.kind == "FUNCTION_DECL" and node.cursor.linkage.name == "EXTERNAL":
        if any(is_handle(param.type) for param in node.params):
            yield node


@on_project(order=45)
def mark_written(port: Port) -> Iterator[Finding]:
    inferred = port.facts(Inferred)
    written, followed = written_values(port.facts(Flow) if inferred else [])
    marks: dict[tuple[str, str], set[int]] = {}
    for op in inferred:
        # The arms of an #if may give one schema different kernels.
        keys = {at: parameter(op.function, at) for at in range(len(op.parameters))}
        found = {at for at, key in keys.items() if key in written or key not in followed}
        marks.setdefault((op.path, op.schema()), set()).update(found)
    for op in inferred:
        schema = op.schema(marks[op.path, op.schema()])
        place = _place_of(op, port)
        if op.was_public and "!" in schema:
            if _has_python_autograd(op, port):
                schema = op.schema(())
            else:
                yield change(place, f"the inferred schema now marks what may be written: {schema}")
        text = port.workspace.read(op.path)
        port.workspace.write(op.path, _with_schema(text, op.schema(), schema))
        if "!" in schema:
            yield fix(at=place)


def _place_of(op: Inferred, port: Port) -> Span:
    return next(each.span for each in port.findings if op in each.facts)


def _has_python_autograd(op: Inferred, port: Port) -> bool:
    """torch takes a Python backward only for an op that writes nothing."""
    name = op.name.rpartition("::")[2]
    call = re.compile(rf"register_autograd\(\s*[\w.\"':]*(::|\.){name}\b")
    return any(call.search(port.project.text(p)) for p in port.project.files if p.endswith(".py"))


def _with_schema(text: str, old: str, new: str) -> str:
    """A long schema becomes a literal for each line."""
    source = lex(text)

    def spelled(found: re.Match[str]) -> str:
        column = found.start() - source.line_start(found.start())
        if column + len(new) + 4 <= _WIDTH or source.directive_at(found.start()):
            return quote(new)
        indent = source.indent(found.start()) + "    "
        unbroken = re.sub(r"(?<!,) ", "\0", new)
        lines = textwrap.wrap(
            unbroken,
            _WIDTH - len(indent) - 4,
            drop_whitespace=True,
            break_long_words=False,
            break_on_hyphens=False,
        )
        lines = [f"{line} " for line in lines[:-1]] + lines[-1:]
        return "".join(f"\n{indent}{quote(line.replace(chr(0), ' '))}" for line in lines)

    return re.sub(re.escape(quote(old)), spelled, text)
