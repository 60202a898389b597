"""Turns each `AT_DISPATCH_*` form into `THO_DISPATCH_V2`, with exactly its set of dtypes.

The body goes in parentheses, so that the commas of a kernel launch do not split it.

Before:

    AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "scale", [&] { ... });

After:

    THO_DISPATCH_V2(x.scalar_type(), "scale", ([&] { ... }),
                    AT_EXPAND(AT_FLOATING_TYPES), torch::headeronly::ScalarType::Half);
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from migrator.api import Finding, Macro, Piece, Run, Unit, change, fix, manual, on_macro, replace

_HALF, _BFLOAT16 = (f"torch::headeronly::ScalarType::{name}" for name in ("Half", "BFloat16"))
_SETS = {
    "FLOATING_TYPES": ["AT_EXPAND(AT_FLOATING_TYPES)"],
    "FLOATING_TYPES_AND_HALF": ["AT_EXPAND(AT_FLOATING_TYPES)", _HALF],
    "REDUCED_FLOATING_TYPES": [_HALF, _BFLOAT16],
    "COMPLEX_TYPES": ["AT_EXPAND(AT_COMPLEX_TYPES)"],
    "FLOATING_AND_COMPLEX_TYPES": ["AT_EXPAND(AT_FLOATING_TYPES)", "AT_EXPAND(AT_COMPLEX_TYPES)"],
    "INTEGRAL_TYPES": ["AT_EXPAND(AT_INTEGRAL_TYPES)"],
    "ALL_TYPES": ["AT_EXPAND(AT_ALL_TYPES)"],
    "ALL_TYPES_AND_HALF": ["AT_EXPAND(AT_ALL_TYPES)", _HALF],
    "ALL_TYPES_AND_COMPLEX": ["AT_EXPAND(AT_ALL_TYPES_AND_COMPLEX)"],
}
_RENAMED = {
    "AT_DISPATCH_V2": "THO_DISPATCH_V2",
    "AT_DISPATCH_SWITCH": "THO_DISPATCH_SWITCH",
    "AT_DISPATCH_CASE": "THO_DISPATCH_CASE",
    "AT_PRIVATE_CASE_TYPE_USING_HINT": "THO_PRIVATE_CASE_TYPE_USING_HINT",
    "AT_DISPATCH_INDEX_TYPES": "STABLE_COMPAT_DISPATCH_INDEX_TYPES",
}
_FORM = re.compile(r"AT_DISPATCH_(?P<case>CASE_)?(?P<set>\w+?)(?P<and>_AND(?P<count>\d?))?")
_CHANGE = "an unsupported dtype raises RuntimeError where it raised NotImplementedError"


@on_macro("AT_DISPATCH_*", "AT_PRIVATE_CASE_TYPE_USING_HINT")
def dtype_dispatch(macro: Macro, unit: Unit) -> Iterator[Finding]:
    form = _FORM.fullmatch(macro.name)
    if macro.name in unit.defines or not macro.args:
        return
    if macro.name in _RENAMED:
        helpers = ["dispatch_index_types"] if macro.name.endswith("INDEX_TYPES") else []
        yield fix(replace(macro.anchor, _RENAMED[macro.name]), helpers=helpers)
    elif form and form["set"] in _SETS:
        count = int(form["count"] or 1) if form["and"] else 0
        head = [] if form["case"] else macro.args[count : count + 2]
        if not (body := macro.args[count + len(head) :]):
            yield manual(macro, "a macro hides this dispatch's arguments", "Spell them out.")
            return
        dtypes = [*_SETS[form["set"]], *map(str, macro.args[:count])]
        arguments = ", ".join([*map(str, head), _parenthesised(body), *dtypes])
        name = "STABLE_COMPAT_DISPATCH_CASES" if form["case"] else "THO_DISPATCH_V2"
        helpers = ["dispatch_cases"] if form["case"] else []
        yield fix(replace(macro.span, f"{name}({arguments})"), helpers=helpers)
    else:
        why = f"{macro.name} covers dtypes that stable code cannot read from a tensor"
        yield manual(macro, why, "Pass the underlying integers, and dispatch on those.")
        return
    yield change(macro, _CHANGE)


def _parenthesised(body: Sequence[Piece]) -> str:
    span = body[0].span.through(body[-1].span)
    run = Run(list(body[0].tokens))
    enclosed = len(body) == 1 and run.text(0) == "(" and run.partner.get(0) == len(run) - 1
    return str(span) if enclosed else f"({span})"
