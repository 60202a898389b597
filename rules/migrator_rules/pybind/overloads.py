"""Tells whether trying two overloads in order picks the one that pybind11 would have picked.

pybind11 first looks for an overload that needs no conversion. An op always converts, so the first
overload must reject whatever suits the second exactly.
"""

from __future__ import annotations

from migrator_rules.pybind.crossing import Crossing
from migrator_rules.pybind.members import Function

_FAMILIES = {
    "uint64": "int",
    "string view": "string",
    **dict.fromkeys(("array", "sizes", "tuple"), "list"),
}
# For each kind of parameter, the kinds of argument that its op is sure to reject.
_REJECTS = {
    "tensor": {"bool", "int", "float", "string", "list", "enum", "dtype", "device"},
    "string": {"bool", "int", "float", "tensor", "list", "enum", "dtype", "device"},
    "enum": {"bool", "int", "float", "string", "tensor", "list", "dtype", "device"},
    "int": {"float", "string", "list", "dtype", "device"},
    "float": {"string", "list", "dtype", "device"},
    "list": {"bool", "int", "float", "enum", "dtype", "device"},
}


def are_distinguishable(first: Function, second: Function) -> bool:
    if [p.crossing for p in first.parameters] == [p.crossing for p in second.parameters]:
        return True  # the names and defaults decide, as they did
    required = [sum(not p.default for p in function.parameters) for function in (first, second)]
    if required[0] > len(second.parameters) or required[1] > len(first.parameters):
        return True
    pairs = list(zip(first.parameters, second.parameters, strict=False))[: required[1]]
    names = {parameter.name for parameter in first.parameters}
    return any(
        _rejects(one.crossing, other.crossing)
        and (one.name == other.name or other.name not in names or not second.has_keywords)
        for one, other in pairs
    )


def _rejects(parameter: Crossing, argument: Crossing) -> bool:
    if parameter.enum and argument.enum:
        return parameter.enum != argument.enum
    kinds = [_FAMILIES.get(crossing.kind, crossing.kind) for crossing in (parameter, argument)]
    return kinds[1] in _REJECTS.get(kinds[0], ())
