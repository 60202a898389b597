"""Decides which symbols of a library the blocked ops need, and which the others do."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from migrator.core.errors import CannotPort
from migrator.core.span import Span
from migrator.engine.holders import Holders
from migrator.engine.split.blocks import blocks_in
from migrator.engine.survey import Survey
from migrator.model.ops import QUANTIZED, Op, backend_of
from migrator.model.registrations import Registration
from migrator.model.symbols import Symbol


@dataclass(frozen=True)
class Sides:
    """A symbol that both sides need is in both sets, and each library gets a copy of it."""

    registrations: tuple[Registration, ...]  # those that move to the legacy library
    legacy: frozenset[Symbol]
    stable: frozenset[Symbol]
    blockers: tuple[Span, ...]


def choose_sides(survey: Survey, sources: Collection[str], blocked: Collection[str]) -> Sides:
    """`sources` are all of one library, and the blockers of those in `blocked` must leave it."""
    project, graph, holders = survey.project, survey.graph.symbols, Holders(survey)
    places = tuple({finding.span for path in blocked for finding in survey.blockers(path)})
    ops = {op.name: op for path in sources for op in survey.graph.kernels_in[path]}.values()
    parts = (part for op in ops for part in _parts_of(op))
    leaving = [part for part in parts if any(holders.is_own(part, place) for place in places)]
    files = {file for path in sources for file in graph.sources[path].files}
    moved = tuple(
        registration
        for op in leaving
        for registration in op.registrations
        if registration.has_kernel and registration.path in files
    )
    blocks = [block for path in files for block in blocks_in(project, path)]
    legacy = graph.reached_from([registration.span for registration in moved])
    stable = graph.reached_from([span for block in blocks for span in block.code_without(moved)])
    binders = [block.span for block in blocks]
    loose = _outside(binders, (x for path in sources for x in graph.sources[path].links.symbols))
    # Code that no op uses may still run when the library loads, or be called from outside it.
    for symbol in loose - legacy - stable:
        reached = {symbol} | graph.reached_from([symbol.span])
        if any(x.span.covers(place.before) for x in reached for place in places):
            legacy |= reached
        elif symbol.is_live:
            stable |= reached
    sides = Sides(moved, _outside(binders, legacy), _outside(binders, stable), places)
    _refuse_shared_state(sides)
    return sides


def _parts_of(op: Op) -> list[Op]:
    """The kernels for quantized tensors leave without the op's others."""
    quantized = tuple(x for x in op.registrations if backend_of(x) == QUANTIZED)
    others = tuple(x for x in op.registrations if x not in quantized)
    return [Op(op.name, others), Op(f"{op.name} ({QUANTIZED})", quantized)] if quantized else [op]


def _outside(binders: Sequence[Span], symbols: Iterable[Symbol]) -> frozenset[Symbol]:
    """Less the functions that register ops. Those are divided statement by statement."""
    return frozenset(x for x in symbols if not any(span.overlaps(x.span) for span in binders))


def _refuse_shared_state(sides: Sides) -> None:
    for symbol in sorted(sides.legacy & sides.stable):
        if symbol.has_state:
            raise CannotPort(
                f"both the blocked ops and the others use `{symbol.name}`, which holds mutable "
                "state, and each library would get a copy of its own",
                "Keep that state in Python, or pass it as an argument.",
                symbol.span.before,
            )
