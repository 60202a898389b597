"""Which values may be written through, given where each one goes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

WRITTEN, RETURNED = "written", "returned"


class Edge(NamedTuple):
    """What happens to `target` happens to `source`; with a `gate`, only if the gate is returned."""

    source: str
    target: str
    gate: str = ""


class DataFlow(NamedTuple):
    """A fact: the data flow of one translation unit."""

    edges: tuple[Edge, ...]
    defined: tuple[str, ...]  # the parameters of the functions whose bodies it saw
    assumed: tuple[Edge, ...]  # these hold for a parameter whose function no unit defines


def parameter(function: str, index: int) -> str:
    return f"{function}#{index}"


def written_values(flows: Iterable[DataFlow]) -> tuple[set[str], set[str]]:
    """The values that may be written through, and the parameters that were followed at all."""
    flows = list(flows)
    defined = {key for flow in flows for key in flow.defined}
    edges = {edge for flow in flows for edge in flow.edges}
    edges |= {edge for flow in flows for edge in flow.assumed if edge.source not in defined}
    fates: dict[str, set[str]] = defaultdict(set, {WRITTEN: {WRITTEN}, RETURNED: {RETURNED}})
    growing = True
    while growing:
        growing = False
        for source, target, gate in edges:
            # A callee's `return` is no return of its caller's; the gated edge follows it.
            passed = fates[target] - {RETURNED} if _is_parameter(target) else fates[target]
            if (not gate or RETURNED in fates[gate]) and not passed <= fates[source]:
                fates[source] |= passed
                growing = True
    return {value for value, fate in fates.items() if WRITTEN in fate}, defined


def _is_parameter(value: str) -> bool:
    return "#" in value and value.rpartition("#")[2].isdigit()
