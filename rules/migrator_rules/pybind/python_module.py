"""Gathers a project's facts into modules, and refuses what Python cannot stand in for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from migrator.api import CannotPort, Finding, Port, manual
from migrator_rules.pybind.crossing import IN_PYTHON, Crossing
from migrator_rules.pybind.members import (
    RESERVED_NAMES,
    Constant,
    Enum,
    Function,
    Handed,
    Import,
    Member,
    Module,
    Place,
    Scope,
    Submodule,
)
from migrator_rules.pybind.overloads import are_distinguishable


@dataclass
class PythonModule:
    """One extension module. It has several blocks if #if branches, or sources, each define it."""

    blocks: list[Module]
    members: list[Member] = field(default_factory=list)  # each scope starts at the module itself

    @property
    def namespace(self) -> str:
        return self.blocks[0].namespace

    @property
    def name(self) -> str:
        """The name under which Python imports it, or "" if the build does not tell."""
        return self.blocks[0].place.module

    @cached_property
    def by_name(self) -> dict[str, list[Member]]:
        """The members under each dotted name, such as "debug.describe"."""
        found: dict[str, list[Member]] = defaultdict(list)
        for member in self.members:
            if member.name:
                found[".".join((*member.scope.path, member.name))].append(member)
        return found

    @cached_property
    def enums(self) -> dict[str, Enum]:
        return {member.type_name: member for member in self.members if isinstance(member, Enum)}

    def is_in_every_build(self, members: Sequence[Member]) -> bool:
        places = [m.place for m in members if not (isinstance(m, Function) and m.is_conditional)]
        return all(
            any(block.span.covers(p.span) and block.branches == p.branches for p in places)
            for block in (module.place for module in self.blocks)
        )

    def are_alternatives(self, one: Place, other: Place) -> bool:
        """Two sources that define the same extension's module cannot be linked together."""
        paths = {one.span.path, other.span.path}
        defining = {block.place.span.path for block in self.blocks if block.place.module}
        return one.excludes(other) or (len(paths) == 2 and paths <= defining)


def python_modules(port: Port) -> list[PythonModule]:
    modules: dict[str, PythonModule] = {}
    for block in port.facts(Module):
        modules.setdefault(block.namespace, PythonModule([])).blocks.append(block)
    kinds: tuple[type[Member], ...] = Import, Submodule, Enum, Constant, Function
    handed = port.facts(Handed)
    for member in (member for kind in kinds for member in port.facts(kind)):
        scopes = _scopes(member.scope, handed, ())
        if len(scopes) != 1 and port.facts(Submodule):
            why = f"the submodule that `{member.name}` belongs to cannot be told"
            raise CannotPort(why, IN_PYTHON, member.place.span)
        owner = _owner(member, list(modules.values()))
        owner.members.append(member._replace(scope=next(iter(scopes), Scope())))
    return list(modules.values())


def _scopes(scope: Scope, handed: Sequence[Handed], seen: tuple[str, ...]) -> set[Scope]:
    if not scope.origin:
        return {scope}
    given = [call.scope for call in handed if call.parameter == scope.origin not in seen]
    parents = (p for other in given for p in _scopes(other, handed, (*seen, scope.origin)))
    return {Scope(path=parent.path + scope.path) for parent in parents}


def _owner(member: Member, modules: Sequence[PythonModule]) -> PythonModule:
    path = member.place.span.path
    here = [m for m in modules if any(block.place.span.path == path for block in m.blocks)]
    found = here or [module for module in modules if module.name == member.place.module]
    if len(found) != 1:
        why = f"the module that `{member.name}` belongs to cannot be told"
        advice = "Bind it in the PYBIND11_MODULE block itself."
        raise CannotPort(why, advice, member.place.span)
    return found[0]


def obstacles(port: Port, module: PythonModule) -> Iterator[Finding]:
    for members in module.by_name.values():
        for one, other in combinations(members, 2):
            if why := _clash(module, one, other):
                yield manual(other.place.span, why, "Give each its own name.")
    ops = [m for m in module.members if isinstance(m, Function | Constant) and m.op]
    for first, second in combinations(ops, 2):
        if first.op == second.op and not module.are_alternatives(first.place, second.place):
            why = f"`{second.name}` is bound in two places that would define the same op"
            yield manual(second.place.span, why, "Give each its own name.")
    for member in module.members:
        if why := _unwritable(module, member):
            yield manual(member.place.span, why, IN_PYTHON)
    yield from _op_clashes(port, module)
    yield from _pybind_sources(port, module)


def _clash(module: PythonModule, one: Member, other: Member) -> str:
    """Why two members cannot have one name, or "" if they can."""
    if isinstance(one, Submodule) and isinstance(other, Submodule):
        return ""
    if module.are_alternatives(one.place, other.place):
        is_same = _interface(one) == _interface(other)
        return "" if is_same else f"`{one.name}` differs between the builds that bind it"
    if not (isinstance(one, Function) and isinstance(other, Function)):
        return f"`{one.name}` is bound twice"
    if one.place.branches != other.place.branches or one.is_conditional or other.is_conditional:
        return f"only some builds have this overload of `{one.name}`"
    if not are_distinguishable(one, other):
        return f"ops cannot tell the overloads of `{one.name}` apart as pybind11 did"
    return ""


def _interface(member: Member) -> object:
    """What the Python of a member depends on. Without keywords, names do not matter."""
    if not isinstance(member, Function):
        return {**member._asdict(), "place": None}
    parameters = [p if member.has_keywords else p.crossing for p in member.parameters]
    return member.op, parameters, member.markers, member.results, member.returns_tuple


def _crossings(member: Member) -> list[Crossing]:
    if isinstance(member, Function):
        return [*member.results, *(parameter.crossing for parameter in member.parameters)]
    if isinstance(member, Constant) and isinstance(member.value, Crossing):
        return [member.value]
    return []


def _unwritable(module: PythonModule, member: Member) -> str:
    used = {item.enum for crossing in _crossings(member) for item in crossing.walk()} - {""}
    if unbound := sorted(used - set(module.enums)):
        return f"`{member.name}` passes the enum `{unbound[0]}`, which this module does not bind"
    if isinstance(member, Enum | Submodule) or (isinstance(member, Import) and not member.op):
        if member.place.branches and not module.is_in_every_build([member]):
            return f"only some builds bind `{member.name or 'this import'}`"
    if isinstance(member, Enum | Import) and member.scope.path:
        return f"`{member.name}` would have to stand in a submodule"
    if isinstance(member, Enum) and member.is_exported:
        if taken := {name for name, _ in member.values} & {*RESERVED_NAMES, *module.by_name}:
            return f"`{member.name}` exports `{min(taken)}`, which names something else"
    return ""


def _op_clashes(port: Port, module: PythonModule) -> Iterator[Finding]:
    taken = {r.op for r in port.project.registrations if r.kind == "def" and not r.stable}
    for path in port.project.files:
        if path.endswith(".py"):
            taken.update(re.findall(rf"\b{module.namespace}::\w+", port.project.text(path)))
    for member in module.members:
        if isinstance(member, Function) and (op := f"{module.namespace}::{member.op}") in taken:
            why = f"this function would become the op {op}, which the project defines already"
            yield manual(member.place.span, why, "Rename one of the two.")


def _pybind_sources(port: Port, module: PythonModule) -> Iterator[Finding]:
    """A source that uses pybind11 and no torch is never edited, so the module must suit it."""
    project, block = port.project, module.blocks[0]
    builders = port.build.builders_of(block.source)
    for path in sorted({path for builder in builders for path in builder.sources}):
        if path in project.sources and path not in port.sources and not project.is_legacy(path):
            headers = project.includes.external(project.workspace, path)
            if any(name.startswith("pybind11/") for name in headers):
                why = f"{path} is linked into this module, and uses pybind11"
                yield manual(block.place.span, why, IN_PYTHON)
