"""Marks, in an inferred schema, the tensors that the kernel may write.

It follows each tensor through views, accessors, data pointers, structs and calls, across files. A
tensor that it loses sight of, as in a call of another library, counts as written.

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
    note,
    on_project,
    on_text,
    on_unit,
)
from migrator.api.python import Aliases, op_uses
from migrator_rules.registration import data_flow, syntax
from migrator_rules.registration.definitions import Inferred, Registering
from migrator_rules.registration.flow_builder import free_functions
from migrator_rules.registration.flow_graph import DataFlow, Writes, parameter, writes_in
from migrator_rules.registration.handles import Handles
from migrator_rules.registration.schema_text import Settled, write_registrations

_INFERS = re.compile(r"\.\s*(def|impl|op)\s*\([^;()]*(\([^;()]*\)\s*)?,|RegisterOperators")
_INSTANTIATES = re.compile(r"(?<![.:>\w])template\s+\w[^;(){}]*?\b(\w+)\s*(?:<[^;(){}]*>\s*)?\(")


@on_unit()
def trace(unit: Unit) -> Iterator[Fact]:
    """Starts from what another file can call, and from what this one registers."""
    registers = any(_INFERS.search(unit.source(path).text) for path in unit.files)
    handles = Handles(unit)
    starts = [*_exported_functions(unit, handles), *(_named_functions(unit) if registers else ())]
    if starts:
        yield Fact(data_flow.trace(starts, unit, handles), Span(unit.path, 0, 0))


@on_text()
def trace_unseen(unit: Unit) -> Iterator[Fact]:
    if (flow := data_flow.unseen_uses(unit)).edges:
        yield Fact(flow, Span(unit.path, 0, 0))


def _named_functions(unit: Unit) -> Iterator[Node]:
    for node in (inner for root in unit.roots for inner in root.walk()):
        if node.kind == "LAMBDA_EXPR":
            yield from syntax.call_operators(node)
        elif node.kind == "DECL_REF_EXPR" and (target := node.declaration):
            if target.in_project and target.kind in ("FUNCTION_DECL", "CXX_METHOD"):
                yield target


def _exported_functions(unit: Unit, handles: Handles) -> Iterator[Node]:
    """The unit lists only some explicit instantiations of a template, so that is read as well."""
    texts = (unit.source(path).text for path in unit.files)
    instantiated = {name for text in texts for name in _INSTANTIATES.findall(text)}
    for function in free_functions(unit.roots):
        is_exported = function.cursor.linkage.name == "EXTERNAL"
        if is_exported and (function.kind == "FUNCTION_DECL" or function.name in instantiated):
            if any(handles.is_handle(param.type) for param in function.params):
                yield function


@on_project(Phase.SCHEMAS)
def mark_written(port: Port) -> Iterator[Finding | Rewrite]:
    schemas, writes = marked_schemas(port), _writes(port)
    for code in port.facts(Registering):
        for op in (op for op in code.schemas if "!" in schemas[op]):
            yield fix(at=code.span)
            if op.is_documented:
                text = f"the inferred schema now marks what may be written: {schemas[op]}"
                yield change(code.span, text)
            if guessed := _guessed(op, writes):
                text = f"{op.name} may write {guessed} only in code that could not be followed"
                yield note(code.span, text, "Remove the mark of a tensor that is only read there.")
    yield from write_registrations(port, None, Settled(schemas, {}))


def marked_schemas(port: Port) -> dict[Inferred, str]:
    ops = port.facts(Inferred)
    writes = _writes(port)
    marks: dict[tuple[str, str], set[int]] = {}
    for op in ops:
        # The branches of an #if may give one schema different kernels.
        keys = {at: parameter(op.function, at) for at in range(len(op.parameters))}
        found = {at for at, key in keys.items() if writes.is_possible(key)}
        marks.setdefault((op.path, op.schema()), set()).update(found)
    schemas = {op: op.schema(marks[op.path, op.schema()]) for op in ops}
    for op in ops:
        if op.was_public and "!" in schemas[op] and _has_python_autograd(op, port):
            schemas[op] = op.schema(())
    return schemas


def _writes(port: Port) -> Writes:
    return writes_in(*port.facts(DataFlow) if port.facts(Inferred) else ())


def _guessed(op: Inferred, writes: Writes) -> str:
    tensors = ((at, x) for at, (type_, x) in enumerate(op.parameters) if type_.startswith("Tensor"))
    return ", ".join(f"`{x}`" for at, x in tensors if writes.is_guessed(parameter(op.function, at)))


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
