"""Moves `alertNotDeterministic` from a kernel to the Python that calls its op.

The stable ABI has no `globalContext()`. The alert goes before each call of the op in the package,
which for a backward op is its Python backward. It is gated on the ported backends that alerted, and
on the conditions under which the C++ reached it. An alert that has nowhere to go blocks the op.
An extension that keeps pybind11 raises the alert through Python where it stood.

Before:

    if (x.numel() == 0) {
      return 0;
    }
    at::globalContext().alertNotDeterministic("count");

After:

    if torch.are_deterministic_algorithms_enabled() and x.numel() > 0:
        torch._prims_common.alert_not_deterministic("count")
    return torch.ops.alerts.count(x)
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import (
    Call,
    CannotPort,
    Edit,
    Fact,
    Finding,
    MigrateError,
    Phase,
    Port,
    Rewrite,
    Source,
    Span,
    Token,
    Unit,
    change,
    fix,
    manual,
    on_call,
    on_project,
    on_unit,
    readable,
    remove,
    replace,
    rewrites_between,
    span_of,
    string_value,
)
from migrator_rules.lift.determinism.call_sites import CallSite, sites_of
from migrator_rules.lift.determinism.gates import ALERT, Gate, place_gates
from migrator_rules.lift.determinism.in_place import call_python, can_call_python
from migrator_rules.lift.determinism.routes import Route, routes_to
from migrator_rules.lift.determinism.schemas import cpp_callers, name_now
from migrator_rules.lift.host_code import host_code
from migrator_rules.lift.program import Program
from migrator_rules.lift.python_uses import Scripts


class Alert(NamedTuple):
    name: str
    place: Span
    comment: tuple[str, ...]


def _advice(name: str) -> str:
    return f"Call {ALERT}({name}) in Python wherever this code would run, and delete the C++ alert."


@on_unit()
def read_host_code(unit: Unit) -> Iterator[Fact]:
    yield from host_code(unit)


@on_call("at::Context::alertNotDeterministic")
def remove_alert(call: Call, unit: Unit) -> Iterator[Finding]:
    if can_call_python(call, unit):
        yield call_python(call, ALERT, f"{call.args[0]}")
        return
    source = unit.source(span_of(call).path)
    run, name = source.locate(span_of(call.name_span or call).end - 1)
    given = run.tokens[name + 2 : run.skip(name + 1)]
    if not given or any(token.kind != "string" for token in given):
        yield manual(call, "the name in this alert is not a string literal", _advice("name"))
        return
    text = readable("".join(string_value(token.text) for token in given))
    place = Span(span_of(call).path, run.tokens[name].start, run.tokens[name].end)
    edit = _removal(call, unit)
    above = [] if edit.text else _comment_above(source, edit.span.start)
    comment = tuple(readable(line.text.lstrip("/")).rstrip() for line in above)
    edit = edit._replace(span=edit.span._replace(start=above[0].start)) if above else edit
    yield fix(edit, at=call, facts=[Alert(text, place, comment)])


def _comment_above(source: Source, start: int) -> list[Token]:
    """The `//` lines right above the alert. One that is not UTF-8 would not survive the move."""
    lines: list[Token] = []
    for comment in reversed([x for x in source.comments if x.end < start]):
        gap = source.text[comment.end : lines[0].start if lines else start]
        alone = not source.text[source.line_start(comment.start) : comment.start].strip()
        fits = comment.text.isascii() or readable(comment.text) != comment.text
        is_plain = comment.text.startswith("//") and not re.search(
            r"\n|migrate\b|clang-", comment.text
        )
        if not (alone and fits and is_plain and re.fullmatch(r"\n[ \t]*", gap)):
            break
        lines.insert(0, comment)
    return lines


def _removal(call: Call, unit: Unit) -> Edit:
    """An `if` that holds nothing else goes too, since its condition moves with the alert."""
    node = call.node.outermost
    if node.parent and node.parent.kind == "COMPOUND_STMT" and len(node.parent.children) == 1:
        node = node.parent
    branch = node.parent
    if branch and branch.kind == "IF_STMT" and branch.children[1:] == [node]:
        whole = branch.statement or branch.span
        outer = branch.parent is not None and branch.parent.kind == "COMPOUND_STMT"
        if whole and outer and not re.search(r"//|/\*|#", unit.text(whole)):
            return remove(whole)
    statement = call.node.statement
    return remove(statement) if statement else replace(span_of(call), "(void)0")


@on_project(Phase.PYTHON)
def alert_in_python(port: Port) -> Iterator[Finding | Rewrite]:
    if not port.facts(Alert):
        return
    draft = port.workspace.fork()
    scripts, program = Scripts(port, draft), Program(port)
    gates: dict[CallSite, list[Gate]] = defaultdict(list)
    for alert in port.facts(Alert):
        try:
            placed = list(_gates_for(alert, program, scripts))
        except (CannotPort, MigrateError) as cause:
            yield manual(
                alert.place,
                f"this alert cannot move to Python: {_why(cause)}",
                _advice(repr(alert.name)),
            )
            continue
        for route, site, gate, differences in placed:
            gates[site].append(gate)
            yield from (change(alert.place, text) for text in (*_forced(route, site), *differences))
    for site, own in gates.items():
        place_gates(site.file, site.statement, own, site.may_be_scripted)
        yield fix(at=site.file.span(site.statement))
    scripts.save()
    yield from rewrites_between(port.workspace, draft)


def _why(cause: Exception) -> str:
    return f"whether it runs depends on {cause}" if isinstance(cause, CannotPort) else str(cause)


def _gates_for(
    alert: Alert, program: Program, scripts: Scripts
) -> Iterator[tuple[Route, CallSite, Gate, list[str]]]:
    port, routes = program.port, list(routes_to(program, alert.place))
    if not routes:
        raise MigrateError("no registered op reaches it")
    for route in routes:
        kernel = route.kernel
        siblings = {x for x in port.project.registrations if x[:2] == kernel[:2] and x.has_kernel}
        if not siblings <= {other.kernel for other in routes}:
            raise CannotPort(f"which of the kernels of {kernel.op} is called")
        _refuse_inner_calls(port, kernel.op)
        for site in sites_of(port, scripts, name_now(port, kernel)):
            gate, dropped = site.gate(alert.name, route)
            if "False" not in gate.conditions:
                yield (
                    route,
                    site,
                    gate._replace(comment=alert.comment),
                    [f"{alert.name} now alerts even if `{x}`" for x in dropped],
                )


def _refuse_inner_calls(port: Port, op: str) -> None:
    """Another op that calls this one from C++ would lose the alert with no Python to notice."""
    entries = {name for _, name in cpp_callers(port, op)}
    keys = {callee for x in port.analyses.values() for _, _, callee in x.links.references}
    for key in sorted(x for x in keys if x.partition("@")[0].rpartition("::")[2] in entries):
        for outer in port.ops_reaching(key):
            raise MigrateError(f"{outer.op} also reaches it, by calling {op} from C++")


def _forced(route: Route, site: CallSite) -> Iterator[str]:
    if route.kernel.kind != "pybind":
        yield (
            f"the determinism alert of {route.kernel.op} now stands in {site.file.path}, so a "
            "direct call of that op no longer alerts"
        )
        yield "a compiled model raises a determinism alert while it compiles, not when it runs"
    if site.may_be_scripted:
        yield f"under TorchScript, {route.kernel.op} raises no determinism alert"
