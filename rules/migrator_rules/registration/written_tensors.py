"""Marks, in an inferred schema, the tensors that the kernel may write.

It follows each tensor through views, accessors, data pointers and calls, across files. A tensor
that it loses sight of, as in a struct of pointers, counts as written.

Before:

    static void clear(at::Tensor x) {
      x.zero_();
    }
    ...
    m.def("clear", &clear);

After:

    m.def("clear(Tensor(a!) _0) -> ()");
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Fact,
    Finding,
    Node,
    Phase,
    Port,
    Rewrite,
    Span,
    Unit,
    change,
    fix,
    on_project,
    on_text,
    on_unit,
)
from migrator.api.python import Aliases, op_uses
from migrator_rules.registration.data_flow import Tracer, is_handle, unseen_uses
from migrator_rules.registration.definitions import Inferred, Registering
from migrator_rules.registration.flow_graph import DataFlow, parameter, written_values
from migrator_rules.registration.schema_text import Settled, write_registrations

_INFERS = re.compile(r"\.\s*(def|impl|op)\s*\([^;()]*(\([^;()]*\)\s*)?,|RegisterOperators")


@on_unit()
def trace(unit: Unit) -> Iterator[Fact]:
    """Starts from what another file can call, and from what this one registers."""
    registers = any(_INFERS.search(unit.source(path).text) for path in unit.files)
    starts = [f for root in unit.roots for f in _functions(root, unit, everything=registers)]
    if starts:
        yield Fact(Tracer(unit).trace(starts), Span(unit.path, 0, 0))


@on_text()
def trace_unseen(unit: Unit) -> Iterator[Fact]:
    if (flow := unseen_uses(unit)).edges:
        yield Fact(flow, Span(unit.path, 0, 0))


def _functions(node: Node, unit: Unit, *, everything: bool) -> Iterator[Node]:
    if everything:
        for inner in node.walk():
            if inner.kind == "LAMBDA_EXPR":
                closure = unit.tree.children(inner.cursor.type.get_declaration())
                yield from (Node(unit.tree, c) for c in closure if c.spelling == "operator()")
            elif inner.kind == "DECL_REF_EXPR" and (target := inner.declaration):
                if target.in_project and target.kind in ("FUNCTION_DECL", "CXX_METHOD"):
                    yield target
    if node.kind in ("NAMESPACE", "LINKAGE_SPEC"):
        for child in node.children:
            yield from _functions(child, unit, everything=False)
    elif node.kind == "FUNCTION_DECL" and node.cursor.linkage.name == "EXTERNAL":
        if any(is_handle(param.type) for param in node.params):
            yield node


@on_project(Phase.SCHEMAS)
def mark_written(port: Port) -> Iterator[Finding | Rewrite]:
    schemas = marked_schemas(port)
    for code in port.facts(Registering):
        for op in (op for op in code.schemas if "!" in schemas[op]):
            yield fix(at=code.span)
            if op.is_documented:
                text = f"the inferred schema now marks what may be written: {schemas[op]}"
                yield change(code.span, text)
    yield from write_registrations(port, None, Settled(schemas, {}))


def marked_schemas(port: Port) -> dict[Inferred, str]:
    ops = port.facts(Inferred)
    written, followed = written_values(port.facts(DataFlow) if ops else [])
    marks: dict[tuple[str, str], set[int]] = {}
    for op in ops:
        # The branches of an #if may give one schema different kernels.
        keys = {at: parameter(op.function, at) for at in range(len(op.parameters))}
        found = {at for at, key in keys.items() if key in written or key not in followed}
        marks.setdefault((op.path, op.schema()), set()).update(found)
    schemas = {op: op.schema(marks[op.path, op.schema()]) for op in ops}
    for op in ops:
        if op.was_public and "!" in schemas[op] and _has_python_autograd(op, port):
            schemas[op] = op.schema(())
    return schemas


def _has_python_autograd(op: Inferred, port: Port) -> bool:
    """torch takes a Python backward only for an op that writes nothing."""
    name = op.name.rpartition("::")[2].partition(".")[0]
    own = (found for found in port.project.registrations if found.path == op.path)
    full_names = {found.op for found in own if found.name == name}
    workspace, aliases = port.workspace, Aliases(port.workspace)
    python = (path for path in port.project.files if path.endswith(".py"))
    scripts = (path for path in python if "autograd" in port.project.text(path).lower())
    uses = (use for path in scripts for use in op_uses(workspace, path, aliases))
    return any(use.role == "autograd" and any(map(use.is_of, full_names)) for use in uses)
