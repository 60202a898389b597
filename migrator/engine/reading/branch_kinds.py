"""Tells which builds take each `#if` branch of a source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from migrator.core.span import Span
from migrator.cpp.lex import conditions
from migrator.cpp.lex.source import Branch
from migrator.cpp.parse.job import Switches
from migrator.cpp.typed.unit import Unit

# Those that a compiler defines, by the language that it compiles.
LANGUAGE_MACROS = {
    "cuda": ("__CUDACC__", "__CUDA_ARCH__", "__NVCC__", "__HIPCC__", "__HIP__", "__HCC__"),
    "objective-c++": ("__OBJC__",),
}


class Takers(Enum):
    """Who compiles a branch. A branch inside another has the earlier of their two values."""

    NOBODY = auto()  # `#if 0`, a torch without the stable ABI, or marked as not ported
    OTHER_SOURCES = auto()  # this source never does, and one that shares the header ports it
    EXCLUDED_BUILDS = auto()  # the user undefined its macro
    VENDOR_BUILDS = auto()  # builds with a toolkit that is not installed
    UNKNOWN_BUILDS = auto()  # nothing in the project switches it on
    BUILDS = auto()


class PlacedBranch(NamedTuple):
    span: Span
    branch: Branch


class BranchKinds:
    def __init__(self, unit: Unit, switches: Switches) -> None:
        self._unit, self._switches = unit, switches
        self._own_takers: dict[Span, Takers] = {}

    @cached_property
    def branches(self) -> list[PlacedBranch]:
        """Outer ones first, less the include guards."""
        sources = ((path, self._unit.source(path)) for path in self._unit.files)
        return [
            PlacedBranch(Span(path, branch.start, branch.end), branch)
            for path, source in sources
            for branch in source.branches
            if not source.is_guard(branch)
        ]

    def around(self, place: Span) -> list[PlacedBranch]:
        return [placed for placed in self.branches if placed.span.covers(place)]

    def takers(self, placed: PlacedBranch) -> Takers:
        return min(map(self.own_takers, self.around(placed.span)), key=lambda takers: takers.value)

    def own_takers(self, placed: PlacedBranch) -> Takers:
        """By the branch's own conditions alone. The first parse shows that some build takes it."""
        if placed.span not in self._own_takers:
            is_shown = self._unit.is_active(placed.span)
            self._own_takers[placed.span] = Takers.BUILDS if is_shown else self._classify(placed)
        return self._own_takers[placed.span]

    def _classify(self, placed: PlacedBranch) -> Takers:
        path, branch, switches = placed.span.path, placed.branch, self._switches
        if conditions.is_dead(self._unit.source(path), branch):
            return Takers.NOBODY
        shared = {name: value for header, name, value in switches.shared if header == path}
        for takers, known in (
            (Takers.OTHER_SOURCES, shared | dict.fromkeys(self._defined_for_others(placed))),
            (Takers.EXCLUDED_BUILDS, dict.fromkeys(switches.left_out)),
            (Takers.VENDOR_BUILDS, dict.fromkeys(switches.left_out + switches.vendor)),
            (Takers.UNKNOWN_BUILDS, self._as_the_project_sets_them),
        ):
            if conditions.is_ruled_out(branch, known):
                return takers
        # The code for another release of a library need not compile against the installed one.
        is_versioned = any("VERSION" in name for name in conditions.tested_names(branch))
        return Takers.UNKNOWN_BUILDS if is_versioned else Takers.BUILDS

    def _defined_for_others(self, placed: PlacedBranch) -> Iterator[str]:
        """The tested macros that the file defines further up, only in other sources' branches."""
        path, start = placed.span.path, placed.branch.chain[0].start
        for name in set(conditions.tested_names(placed.branch)) - set(self._switches.built):
            places = self._definitions.get(name, ())
            if places and all(
                place.path == path
                and place.end <= start
                and Takers.OTHER_SOURCES in map(self.own_takers, self.around(place))
                for place in places
            ):
                yield name

    @cached_property
    def _definitions(self) -> dict[str, list[Span]]:
        found = defaultdict(list)
        for path in self._unit.files:
            for line in self._unit.source(path).macros:
                found[line.macro].append(Span(path, line.start, line.end))
        return found

    @cached_property
    def _as_the_project_sets_them(self) -> conditions.Known:
        unit, switches = self._unit, self._switches
        foreign = (
            names for language, names in LANGUAGE_MACROS.items() if language != unit.language
        )
        known: dict[str, int | None] = {name: None for names in foreign for name in names}
        known |= dict.fromkeys(switches.unused + switches.left_out + switches.vendor)
        if unit.language == "cuda":
            known["__CUDACC__"] = 1
        directives = [x for path in unit.files for x in unit.source(path).directives]
        mentions = [x.macro or x.run.text(0) for x in directives if x.name in ("define", "undef")]
        for macro in directives:
            value = conditions.integer_value(macro.run.text(0)) if len(macro.run) == 1 else None
            is_constant = macro.macro and not macro.depth and mentions.count(macro.macro) == 1
            if is_constant and (value is not None or not macro.run):
                known[macro.macro] = 1 if value is None else value
        return known

    def switches_of(self, placed: PlacedBranch) -> tuple[str, ...]:
        """Macros whose absence rules the branch out: one if that is enough, and none if none is."""
        for outer in reversed(self.around(placed.span)):
            if self._unit.is_active(outer.span):
                break
            names = conditions.tested_names(outer.branch)
            own = conditions.tested_names(outer.branch._replace(chain=outer.branch.chain[-1:]))
            for chosen in (*([name] for name in names), own):
                if conditions.is_ruled_out(outer.branch, dict.fromkeys(chosen)):
                    return tuple(dict.fromkeys(chosen))
        return ()

    def spelling(self, placed: PlacedBranch) -> str:
        """Such as "`#ifdef A`" or "the `#else` of `#ifdef A`"."""
        text, chain = self._unit.source(placed.span.path).text, placed.branch.chain
        first, own = (
            " ".join(text[x.start : x.end].replace("\\", "").split()) for x in (chain[0], chain[-1])
        )
        return f"the `#else` of `{first}`" if chain[-1].name == "else" else f"`{own}`"
