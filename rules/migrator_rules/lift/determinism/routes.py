"""The ways from an op's kernel down to an alert, and what must hold along them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from migrator.api import CannotPort, Registration, Span, lex
from migrator.api.python import BOOL, code, converted
from migrator_rules.lift.determinism.conditions import ConditionPrinter
from migrator_rules.lift.determinism.guards import Approach, Arrival, Guard
from migrator_rules.lift.program import Program, calls_in

_DEVICE_OF = {"cu": "cuda", "cuh": "cuda", "mm": "mps"}
_ON_BACKEND = re.compile(r"#\s*if(def)?\s+(defined\W+)?\w*(CUDA|MPS|GPU)")
_TESTS_FOR_EMPTY = re.compile(r"(==|<=) ?0\b|\b0 ?==|< ?1\b|empty|^!.*numel")


class Hop(NamedTuple):
    """One function on a route, and how it reaches the next one, or the alert."""

    routine: code.Routine
    arrival: Arrival


class Needs(NamedTuple):
    """What must hold for a route to be taken, in terms of the arguments of one Python call."""

    conditions: list[ast.expr]
    dropped: list[str]  # early returns for empty input, which Python cannot restate


class Route(NamedTuple):
    kernel: Registration
    hops: tuple[Hop, ...]  # outermost first

    @property
    def parameters(self) -> tuple[code.Variable, ...]:
        return self.hops[0].routine.parameters

    @property
    def device(self) -> str:
        """The one device that can take the route, or "" if any can."""
        if self.kernel.backend != "any":
            return self.kernel.backend
        kinds = (_DEVICE_OF.get(hop.routine.span.path.rpartition(".")[2]) for hop in self.hops)
        return next(filter(None, kinds), "")

    def needs(self, arguments: Sequence[code.Expression]) -> Needs:
        found = Needs([], [])
        for routine, arrival in self.hops:
            values = {
                parameter.name: converted(argument, parameter.type)
                for parameter, argument in zip(routine.parameters, arguments, strict=False)
            }
            for guard in arrival.guards:
                try:
                    found.conditions.append(_condition(guard, values))
                except CannotPort:
                    if not (guard.is_exit and _TESTS_FOR_EMPTY.search(guard.spelled)):
                        raise
                    found.dropped.append(" ".join(guard.spelled.split()))
            arguments = [argument.substitute(values) for argument in arrival.arguments]
        return found


def _condition(guard: Guard, values: dict[str, code.Expression]) -> ast.expr:
    tests = [test.substitute(values) for test in guard.tests] or [code.Constant(BOOL, True)]
    if unbound := sorted(name for test in tests for name in test.variables):
        raise CannotPort(f"`{unbound[0]}`")
    printed = ConditionPrinter().values(tests)
    whole = printed[0] if len(printed) == 1 else ast.BoolOp(ast.And(), printed)
    return ast.UnaryOp(ast.Not(), whole) if guard.is_exit else whole


def routes_to(program: Program, alert: Span) -> Iterator[Route]:
    """`alert` is the name in the call."""
    calls = [(x, call) for x in program.routines for call in calls_in(x.body) if call.at == alert]
    if not calls:
        raise CannotPort("a function that cannot be followed")
    return _routes_through(program, calls, ())


def _routes_through(
    program: Program, calls: list[tuple[code.Routine, code.Invoke]], below: tuple[Hop, ...]
) -> Iterator[Route]:
    for identity in dict.fromkeys(routine.id for routine, _ in calls):
        if any(hop.routine.id == identity for hop in below):
            continue
        versions = {id(routine): routine for routine, _ in calls if routine.id == identity}
        arrivals = [
            [Approach(version, call).arrival() for routine, call in calls if routine is version]
            for version in versions.values()
        ]
        routine = next(iter(versions.values()))
        if any(other != arrivals[0] for other in arrivals):
            raise CannotPort(f"an #if in {routine.name}")
        for version, call in calls:
            if version.id == identity:
                _refuse_build_switches(program, version, call)
        _refuse_unseen_callers(program, routine)
        for arrival in arrivals[0]:
            hops = (Hop(routine, arrival), *below)
            yield from (Route(kernel, hops) for kernel in program.registrations.get(identity, ()))
            yield from _routes_through(program, program.callers.get(identity, []), hops)


def _refuse_unseen_callers(program: Program, routine: code.Routine) -> None:
    """Each mention of the function must be a call that was read, or a registration."""
    calls = {call.at for callers in program.callers.values() for _, call in callers}
    kernels = [x.span for xs in program.registrations.values() for x in xs]
    for analysis in program.port.analyses.values():
        for _, where, callee in analysis.links.references:
            is_seen = where in calls or any(kernel.covers(where) for kernel in kernels)
            if callee == routine.key and not is_seen:
                raise CannotPort(f"a use of {routine.name} in {where.path} that is no plain call")


def _refuse_build_switches(program: Program, routine: code.Routine, call: code.Invoke) -> None:
    """An `#if` that asks for the backend itself is as good as the test of the device."""
    source = lex(program.port.project.text(routine.span.path))
    statements = (x for x in routine.body.walk() if isinstance(x, code.Statement))
    *_, innermost = (x for x in statements if any(part is call for part in x.walk()))
    place = call.at if call.at and routine.span.covers(call.at) else innermost.span
    for branch in source.branches:
        if routine.body.span.start < branch.start < place.start < branch.end:
            line = source.text[branch.chain[-1].start : branch.chain[-1].end]
            if not _ON_BACKEND.match(line):
                raise CannotPort(f"`{line}`")
