"""Which values may be written through, given where each one goes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

# The ends that a value can come to. LOST is code that is not followed, and so may write it.
WRITTEN, LOST = "written", "lost"
RESULT, THIS = "result", "this"  # in place of a parameter's index
_EXIT = "exit "


class Edge(NamedTuple):
    """What happens to `target` happens to `source`."""

    source: str
    target: str
    loads: str = ""  # only this field of the source goes there
    stores: str = ""  # it goes into this field of the target
    callee: str = ""  # the target is a parameter of this function, whose exits are not the caller's
    # The source goes there only as far as this parameter reaches this exit of its function.
    gate: tuple[str, ...] = ()


class DataFlow(NamedTuple):
    """A fact: the data flow of one translation unit."""

    edges: tuple[Edge, ...]
    defined: tuple[str, ...]  # the parameters of the functions whose bodies it saw
    assumed: tuple[Edge, ...]  # these hold for a parameter whose function no unit defines


class _Fate(NamedTuple):
    """The value, or its field `loads`, comes to `end`; at an exit, in the field `stores`."""

    end: str
    loads: str = ""
    stores: str = ""


def parameter(function: str, index: int | str) -> str:
    return f"{function}#{index}"


def exit_of(function: str, index: int | str) -> str:
    """Where a value leaves for the caller: in the result, or in a struct passed by reference."""
    return _EXIT + parameter(function, index)


class Writes:
    """What the program does with the memory that each parameter reaches."""

    def __init__(self, flows: tuple[DataFlow, ...]) -> None:
        self._defined = {key for flow in flows for key in flow.defined}
        edges = {edge for flow in flows for edge in flow.edges}
        edges |= {x for flow in flows for x in flow.assumed if x.source not in self._defined}
        self._fates = _solved(edges)

    def is_possible(self, key: str) -> bool:
        return key not in self._defined or bool({WRITTEN, LOST} & self._ends(key))

    def is_guessed(self, key: str) -> bool:
        """Whether it counts as written only because it goes where it cannot be followed."""
        return self.is_possible(key) and WRITTEN not in self._ends(key)

    def _ends(self, key: str) -> set[str]:
        return {fate.end for fate in self._fates.get(key, ())}


@lru_cache(maxsize=1)
def writes_in(*flows: DataFlow) -> Writes:
    """Several rules ask about the same program, which is solved once."""
    return Writes(flows)


def _solved(edges: set[Edge]) -> dict[str, set[_Fate]]:
    fates: dict[str, set[_Fate]] = defaultdict(set)
    waiting: dict[str, list[Edge]] = defaultdict(list)
    for edge in edges:
        for value in (edge.target, *edge.gate[:1]):
            waiting[value].append(edge)
    changed = {x for x in waiting if x in (WRITTEN, LOST) or x.startswith(_EXIT)}
    for end in changed:
        fates[end].add(_Fate(end))
    while changed:
        for edge in waiting.get(changed.pop(), ()):
            if new := set(_passed_on(edge, fates)) - fates[edge.source]:
                fates[edge.source] |= new
                changed.add(edge.source)
    return fates


def _passed_on(edge: Edge, fates: dict[str, set[_Fate]]) -> Iterator[_Fate]:
    ways = [(edge.loads, edge.stores)]
    if edge.gate:
        passed, exit_ = edge.gate
        ways = [(x.loads, x.stores) for x in fates[passed] if x.end == exit_]
        if exit_ == _EXIT + passed:  # Within one struct, only a move to another field is news.
            ways = [(loads, stores) for loads, stores in ways if loads != stores]
    own_exits = exit_of(edge.callee, "")
    for fate in (x for x in fates[edge.target] if not x.end.startswith(own_exits)):
        for loads, stores in ways:
            if not stores:
                yield fate._replace(loads=loads or fate.loads)
            elif fate.loads == stores:
                yield fate._replace(loads=loads)
            elif not fate.loads:  # The whole struct comes to that end, with the value in it.
                yield _Fate(fate.end, loads, stores if fate.end.startswith(_EXIT) else "")
