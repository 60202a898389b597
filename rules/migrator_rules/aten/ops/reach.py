"""Counts the ATen ops that a port can call: `python -m migrator_rules.aten.ops.reach`."""

from __future__ import annotations

from collections import Counter

from migrator.api import DEFAULT_FLOOR, CannotPort, Surface, find_toolchain, offered
from migrator_rules.aten.ops.form import forms
from migrator_rules.aten.ops.schema import Catalog, Schema, catalog
from migrator_rules.aten.ops.wrapper import wrap

DIRECT = "Called as it is"
LOWERED = "Scalar lowered, same result"
REPORTED = "Scalar lowered, with a reported difference for some arguments"
MANUAL = "Left to a person"


def route(schema: Schema, ops: Catalog, surface: Surface) -> str:
    try:
        lowering = wrap(next(forms(schema, ops)), ops).lowering
    except CannotPort:
        return MANUAL
    if surface.lacks_op(schema.key):
        return MANUAL
    if lowering.differs:
        return REPORTED
    return LOWERED if schema.scalars else DIRECT


def table(ops: Catalog, surface: Surface) -> str:
    """In Markdown. An op is public unless it is a backward or its name starts with one `_`."""
    every: Counter[str] = Counter()
    public: Counter[str] = Counter()
    for name in ops.names():
        is_public = "backward" not in name and (name[0] != "_" or name[:2] == name[-2:])
        routes = [route(schema, ops, surface) for schema in ops.overloads(name)]
        every.update(routes)
        public.update(routes if is_public else ())
    rows = ["| Overloads | All | Public |", "|---|---|---|"]
    rows += [f"| {r} | {every[r]} | {public[r]} |" for r in (DIRECT, LOWERED, REPORTED, MANUAL)]
    shares = (f"{1 - c[MANUAL] / c.total():.1%} of {c.total()}" for c in (every, public))
    return "\n".join([*rows, f"| **Reached** | {' | '.join(shares)} |"])


if __name__ == "__main__":
    print(table(catalog(find_toolchain().include), offered(DEFAULT_FLOOR)))
