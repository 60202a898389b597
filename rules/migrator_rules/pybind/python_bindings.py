"""Writes the Python functions that a former pybind11 module now takes from a file beside it.

They keep the names, keywords, defaults and docstrings. Where the project's build is not sure to
install that file, as with `torch.utils.cpp_extension.load`, the text goes into the C++ instead.

Before:

    m.def("scale", &scale, py::arg("x"), py::arg("factor") = 2);

After:

    @torch.compiler.disable
    def scale(x, factor=2):
        return _ops.scale(x, factor)
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from migrator.api import Finding, Port, fix, manual, note, on_project
from migrator_rules.pybind.pybind_module import import_line
from migrator_rules.pybind.python_side import Constant, Function, Module, Place
from migrator_rules.pybind.python_text import bindings_text
from migrator_rules.pybind.shipping import bindings_path, ship

Member = Function | Constant


def _modules(port: Port) -> dict[str, list[Module]]:
    """By namespace. A module has several blocks if arms of an #if, or sources, each define it."""
    found: dict[str, list[Module]] = {}
    for module in port.facts(Module):
        found.setdefault(module.namespace, []).append(module)
    return found


@on_project(order=50)
def write_bindings(port: Port) -> Iterator[Finding]:
    modules = _modules(port)
    members: dict[str, list[Member]] = {namespace: [] for namespace in modules}
    every: list[Member] = [*port.facts(Constant), *port.facts(Function)]
    for member in every:
        if owner := _owner(member, [blocks[0] for blocks in modules.values()]):
            members[owner.namespace].append(member)
        else:
            why = f"the module that `{member.name}` belongs to cannot be told"
            yield manual(member.place.span, why, "Bind it in the PYBIND11_MODULE block itself.")
    for namespace, blocks in modules.items():
        own = members[namespace]
        yield from _obstacles(port, blocks, own)
        distinct = list({each.name: each for each in own}.values())
        optional = {each.name for each in distinct if not _is_always_bound(each.name, own, blocks)}
        text = bindings_text(blocks[0], distinct, optional)
        port.workspace.write(bindings_path(port, blocks[0]), text)
        yield fix(at=blocks[0].place.span)


def _owner(member: Member, modules: Sequence[Module]) -> Module | None:
    here = [each for each in modules if each.place.span.path == member.place.span.path]
    found = here or [each for each in modules if each.place.module == member.place.module]
    return found[0] if len(found) == 1 else None


def _is_always_bound(name: str, members: Sequence[Member], blocks: Sequence[Module]) -> bool:
    named = [each for each in members if each.name == name and not getattr(each, "optional", False)]
    return all(
        any(b.place.span.covers(m.place.span) and b.place.arms == m.place.arms for m in named)
        for b in blocks
    )


def _are_alternatives(one: Place, other: Place, blocks: Sequence[Module]) -> bool:
    """Two sources that define the same extension's module cannot be linked together."""
    paths = {one.span.path, other.span.path}
    defining = {each.place.span.path for each in blocks if each.place.module}
    return one.excludes(other) or (len(paths) == 2 and paths <= defining)


def _obstacles(
    port: Port, blocks: Sequence[Module], members: Sequence[Member]
) -> Iterator[Finding]:
    module = blocks[0]
    block, path = module.place.span, bindings_path(port, module)
    for one, other in combinations(members, 2):
        if one.name != other.name:
            continue
        if not _are_alternatives(one.place, other.place, blocks):
            why = f"`{one.name}` is bound twice, and a Python function has no overloads"
            yield manual(other.place.span, why, "Bind each under its own name; choose in Python.")
        elif _interface(one) != _interface(other):
            why = f"`{one.name}` has other parameters in each build that binds it"
            yield manual(other.place.span, why, "Give both the same keywords and defaults.")
    if port.workspace.exists(path):
        why = f"{path} exists, and the module's Python functions would replace it"
        yield manual(block, why, "Rename that file.")
    for span in (each.place.span for each in blocks):
        builders = {each.name for each in port.build.extensions if span.path in each.sources}
        if len(builders) > 1:
            names = " and ".join(sorted(builders))
            why = f"{names} share this module, and would define the same ops"
            yield manual(span, why, "Give each extension a PYBIND11_MODULE in a source of its own.")
    yield from _name_clashes(port, module, members)


def _interface(member: Member) -> object:
    """Without keywords or defaults, only the number of parameters matters."""
    if isinstance(member, Constant):
        return member.value

    return member.parameters if member.has_keywords else len(member.arguments), member.in_tuple


def _name_clashes(port: Port, module: Module, members: Sequence[Member]) -> Iterator[Finding]:
    taken = {each.op for each in port.project.registrations if each.kind != "pybind"}
    for path in port.project.files:
        if path.endswith(".py"):
            taken.update(re.findall(rf"\b{module.namespace}::\w+", port.project.text(path)))
    for member in members:
        if (op := f"{module.namespace}::{member.name}") in taken:
            why = f"this function would become the op {op}, which the project defines already"
            yield manual(member.place.span, why, "Rename one of the two.")


@on_project(order=70)
def ship_bindings(port: Port) -> Iterator[Finding]:
    """Comes after the rules that edit the functions as a file."""
    workspace = port.workspace
    for blocks in _modules(port).values():
        module = blocks[0]
        if ship(port, module):
            continue
        path = bindings_path(port, module)
        code = re.sub(r'(?s)\A""".*?"""\s*', "", workspace.read(path))
        embedded = f'R"python(\n{code})python"'
        for source in sorted({each.place.span.path for each in blocks}):
            imported = workspace.read(source)
            workspace.write(source, imported.replace(import_line(module.bindings), embedded))
        workspace.remove(path)
        text = "the module's Python functions stand in its C++, as no build script installs a file"
        yield note(module.place.span, text)
