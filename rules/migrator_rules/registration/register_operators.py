"""Turns a `RegisterOperators` object into a stable library block.

Each op stays a catch-all, and a schema that torch inferred is written out.

Before:

    static torch::RegisterOperators direct("fixture::named(Tensor x) -> Tensor", &same);

After:

    STABLE_TORCH_LIBRARY_FRAGMENT(fixture, m) {
      m.def("fixture::named(Tensor x) -> Tensor");
      m.impl("fixture::named", TORCH_BOX(&same));
    }
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from migrator.api import Call, CannotPort, Finding, Node, Unit, on_node, span_of
from migrator_rules.registration.boundary import refusing
from migrator_rules.registration.definitions import Definition, Part, register
from migrator_rules.registration.kernels import kernel_of

_AS_LIBRARY = "Register the ops in TORCH_LIBRARY and TORCH_LIBRARY_IMPL blocks, and run again."


@on_node("VAR_DECL")
@refusing
def register_operators(variable: Node, unit: Unit) -> Iterator[Finding]:
    if variable.type.name != "c10::RegisterOperators":
        return
    source = unit.source(span_of(variable).path)
    place = variable.statement
    if variable.function or place is None:
        raise CannotPort("RegisterOperators is used inside a function or a macro", _AS_LIBRARY)
    if any(place.start < directive.start < place.end for directive in source.directives):
        raise CannotPort("an #if splits the chain of RegisterOperators", _AS_LIBRARY)
    blocks: dict[str, list[Part]] = defaultdict(list)
    for call in reversed(_registrations(variable)):
        if len(call.args) != 2 or "::Options" in call.args[1].type.name:
            raise CannotPort("RegisterOperators is given options", _AS_LIBRARY)
        definition = Definition.of(call.args[0], kernel_of(call.args[1], unit))
        blocks[definition.name.partition("::")[0]] += ["  m.", *definition.calls(";\n  m."), ";\n"]
        yield from definition.differences(place, unit)
    parts: list[Part] = []
    for namespace, body in blocks.items():
        gap = "\n\n" if parts else ""
        parts += [f"{gap}STABLE_TORCH_LIBRARY_FRAGMENT({namespace}, m) {{\n", *body, "}"]
    yield register(place, parts)


def _registrations(variable: Node) -> list[Call]:
    """The last one first."""
    found = []
    node = variable.initializer
    while node and (call := node.bare.call):
        if call.name == "op" or len(call.args) > 1:
            found.append(call)
        node = call.receiver or next(iter(call.args), None)
    if not found:
        raise CannotPort("the ops of this RegisterOperators are added elsewhere", _AS_LIBRARY)
    return found
