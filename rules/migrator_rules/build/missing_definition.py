"""Refuses to change the signature of a function that is defined out of the port's reach.

Its definition may be generated, excluded or in another library. It would keep ATen's types, and the
library would build and then fail to load. If you port the definition yourself, suppress this
finding at the declaration. It is only a note if every use is under an `#if`.

Before:

    at::Tensor generated(at::Tensor x);

After, by hand:

    // migrate: ignore[missing-definition] the generator writes stable code
    torch::stable::Tensor generated(torch::stable::Tensor x);
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import (
    Fact,
    Finding,
    Node,
    Phase,
    Port,
    Span,
    Unit,
    lex,
    manual,
    note,
    on_node,
    on_project,
)

_RETYPED = re.compile(r"\b(at::Tensor|c10::(ArrayRef|Scalar|Device|TensorOptions|cuda))\b")


class Declared(NamedTuple):
    name: str
    place: Span


@on_node("FUNCTION_DECL")
def mark_declaration(function: Node, unit: Unit) -> Iterator[Fact]:
    if function.anchor and function.definition is None:
        if _RETYPED.search(function.cursor.type.get_canonical().spelling):
            yield Fact(Declared(function.qualified, function.anchor), function.anchor)


@on_project(Phase.CHECK)
def missing_definition(port: Port) -> Iterator[Finding]:
    links, project = [analysis.links for analysis in port.analyses.values()], port.project
    missing = {name for link in links for name in link.needed}
    missing.difference_update(*(link.defined for link in links))
    for name, place in port.facts(Declared):
        if name not in missing:
            continue
        spelled = re.compile(rf"\b{re.escape(name.rpartition('::')[2])}\s*\(")
        naming = (path for path in project.sources if spelled.search(project.text(path)))
        if all(map(project.is_legacy, naming)):  # else a person has ported it
            why = f"`{name}` takes or returns ATen's types, and no source of the project defines it"
            advice = "Generate its source first, or list that under `include` in [tool.migrate]."
            uses = (use for link in links for _, use, callee in link.references if callee == name)
            is_optional = all(_is_conditional(use, port) for use in uses)
            yield (note if is_optional else manual)(place, why, advice)


def _is_conditional(use: Span, port: Port) -> bool:
    source = lex(port.project.text(use.path))
    return not all(map(source.is_guard, source.branches_at(use.start)))
