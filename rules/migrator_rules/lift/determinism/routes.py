"""The ways from an op's kernel down to a place in the C++, and what must hold along them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from migrator.api import CannotPort, Port, Registration, Source, Span, lex
from migrator_rules.lift.determinism.conditions import Frame, Lazy, spelled
from migrator_rules.lift.determinism.guards import guards
from migrator_rules.lift.determinism.outline import (
    Body,
    bodies_round,
    call_opener,
    parameters,
    words,
)

_DEVICE_OF = {"cu": "cuda", "cuh": "cuda", "mm": "mps"}
_ON_BACKEND = re.compile(r"#\s*if(def)?\s+(defined\W+)?\w*(CUDA|MPS|GPU)")
_TESTS_FOR_EMPTY = re.compile(r"(==|<=) ?0\b|\b0 ?==|< ?1\b|empty|^!.*numel")


class Hop(NamedTuple):
    path: str
    source: Source
    at: int  # the token that is reached: the next function's name, or the goal
    body: Body


class Needs(NamedTuple):
    """What must hold for a route to be taken, in terms of the arguments of one Python call."""

    tensors: list[Lazy]
    conditions: list[str]
    dropped: list[str]  # early returns for empty input, which Python cannot restate


class Route(NamedTuple):
    kernel: Registration
    hops: tuple[Hop, ...]  # outermost first

    @property
    def device(self) -> str:
        """The one device that can take the route, or "" if any can."""
        if self.kernel.backend != "any":
            return self.kernel.backend
        kinds = (_DEVICE_OF.get(hop.path.rpartition(".")[2]) for hop in self.hops)
        return next(filter(None, kinds), "")

    def needs(self, arguments: Sequence[Lazy]) -> Needs:
        found = Needs([], [], [])
        for hop in self.hops:
            run = hop.source.code
            frame = Frame(run, hop.body, arguments)
            if hop is self.hops[0]:
                found.tensors.extend(frame.tensors())
            for guard in guards(run, hop.body.brace, hop.at):
                try:
                    found.conditions.append(frame.condition(guard))
                except CannotPort:
                    text = " && ".join(spelled(run, tokens) for tokens, _ in guard.tests)
                    if not (guard.is_exit and _TESTS_FOR_EMPTY.search(text)):
                        raise
                    found.dropped.append(text)
            opener = call_opener(run, hop.at)
            arguments = frame.passed_at(opener) if opener else []
        return found


def routes_to(
    port: Port, function: str, place: Span, below: tuple[Hop, ...] = ()
) -> Iterator[Route]:
    """`function` is the `function_key` of the function that holds `place`."""
    source = lex(port.project.text(place.path))
    if source.directive_at(place.start):
        raise CannotPort("a call in a macro")
    index = source.code.index_at(place.start)
    kernels = (x for x in port.project.registrations if Span(x.path, x.start, x.end).covers(place))
    kernel = next(kernels, None)
    bodies = bodies_round(source.code, index)
    if kernel:
        bodies = [x for x in bodies if source.code.tokens[x.brace].start > kernel.start]
    if kernel and not bodies:
        yield Route(kernel, below)
        return
    if not bodies or not _is_call_of(source, index, below):
        raise CannotPort("a function pointer, or a function with overloads")
    hops = (Hop(place.path, source, index, bodies[0]), *below)
    _refuse_build_switches(hops[0])
    _refuse_hidden_returns(port, hops[0])
    if kernel:
        yield Route(kernel, hops)
        return
    references = {each for x in port.analyses.values() for each in x.links.references}
    for caller, where, callee in sorted(references):
        again = any(hop.source.code.tokens[hop.at].start == where.start for hop in hops)
        if callee == function and not again:
            yield from routes_to(port, caller, where, hops)


def _is_call_of(source: Source, index: int, below: tuple[Hop, ...]) -> bool:
    opener = call_opener(source.code, index)
    if not below or opener is None:
        return opener is not None
    run, callee = below[0].source.code, below[0].body
    named = (at for at, token in enumerate(run.tokens) if token.text == callee.name)
    openers = filter(None, (call_opener(run, at) for at in named))
    definitions = sum(run.text(run.partner[each] + 1) == "{" for each in openers)
    fits = len(source.code.split(opener)) <= len(parameters(run, callee.parameters))
    return fits and definitions <= 1


def _refuse_build_switches(hop: Hop) -> None:
    """An `#if` that asks for the backend itself is as good as the test of the device."""
    tokens = hop.source.code.tokens
    for branch in hop.source.branches:
        if tokens[hop.body.brace].start < branch.start < tokens[hop.at].start < branch.end:
            line = hop.source.text[branch.chain[-1].start : branch.chain[-1].end]
            if not _ON_BACKEND.match(line):
                raise CannotPort(f"`{line}`")


def _refuse_hidden_returns(port: Port, hop: Hop) -> None:
    """A macro that holds a lambda, as a dispatch macro does, returns only from that."""
    earlier = set(words(hop.source.code, (hop.body.brace, hop.at)))
    for text in map(port.project.text, port.project.closure(hop.path)):
        for macro in lex(text).macros if "define" in text else ():
            body = {token.text for token in macro.run.tokens}
            if macro.macro in earlier and "return" in body and "[" not in body:
                raise CannotPort(f"the `return` in the macro {macro.macro}")
