"""Removes `using namespace` and namespace aliases for torch's namespaces.

The names that they brought in are spelled in full by the other rules. One for a namespace that the
project has put code of its own in stays. A using-declaration of a name that has no stable form goes
too, if nothing uses that name.

Before:

    using namespace at;
    Tensor f(const Tensor& x) {

After:

    torch::stable::Tensor f(const torch::stable::Tensor& x) {
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from migrator.api import Finding, Name, Node, Unit, fix, keep, on_name, remove

_IMPORTS = ("USING_DECLARATION", "USING_DIRECTIVE", "TYPE_ALIAS_DECL")


@on_name()
def using_namespace(name: Name, unit: Unit) -> Iterator[Finding]:
    if name.before in ("using namespace", "namespace alias") and not name.is_pybind:
        is_needed = any(_brings_in(name, node, unit) for node in _definitions(unit.roots))
        yield keep(name) if is_needed else fix(remove(name.statement), preference=-1)


@on_name(fallback=True)
def unused_using(name: Name, unit: Unit) -> Iterator[Finding]:
    if is_unused_using(name, unit) and not unit.surface.has("::".join(name.parts)):
        yield fix(remove(name.statement))


def is_unused_using(name: Name, unit: Unit) -> bool:
    """Whether it is a using-declaration whose name the source's files never write unqualified."""
    word = name.parts[-1]
    sources = (source for source in map(unit.source, unit.files) if word in source.names)
    return name.before == "using" and not any(
        token.text == word and run.text(index - 1) not in ("::", ".", "->")
        for source in sources
        for run in source.runs
        for index, token in enumerate(run.tokens)
    )


def _definitions(nodes: Iterable[Node]) -> Iterator[Node]:
    """What the project declares in namespaces, less forward declarations of torch's classes."""
    for node in nodes:
        if node.kind == "NAMESPACE":
            yield from _definitions(node.children)
        elif node.parent and node.in_project and node.kind not in _IMPORTS:
            yield node


def _brings_in(name: Name, declaration: Node, unit: Unit) -> bool:
    """Whether the declaration is in that namespace, and is read before the name."""
    place = declaration.anchor
    if not place or not declaration.qualified.startswith("::".join([*name.parts, ""])):
        return False
    return place < name.span if place.path == name.span.path else place.path != unit.path
