"""The order of the helpers in a support header.

A helper's place follows from its own code alone. So a header comes out the same in whichever order
ops are ported, and a new helper moves none of the others.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set


def family(name: str) -> str:
    """Overloads are told apart by a suffix: "sum.dims" is of the family "sum"."""
    return name.partition(".")[0]


def merged_order(old: Sequence[str], new: Set[str], uses: Mapping[str, Set[str]]) -> list[str]:
    """`old` as it is, with each new helper after those that it uses. `uses` names families."""
    needs = {name: _needed(name, uses) for name in uses}
    depths: dict[str, int] = {}

    def depth(name: str) -> int:
        if name not in depths:
            depths[name] = 0  # It ends a cycle, which a forward declaration allows.
            depths[name] = max((depth(other) + 1 for other in needs[name]), default=0)
        return depths[name]

    keys = {name: (depth(name), name) for name in sorted(uses)}
    order = list(old)
    for name in sorted(new, key=keys.__getitem__):
        earlier = (
            i for i, other in enumerate(order) if other in needs[name] or keys[other] < keys[name]
        )
        order.insert(max(earlier, default=-1) + 1, name)
    return order


def _needed(name: str, uses: Mapping[str, Set[str]]) -> list[str]:
    """An overload that calls its own family needs the overloads that do not."""
    used = sorted(other for other in uses if family(other) in uses[name])
    return [x for x in used if family(x) != family(name) or family(x) not in uses[x]]
