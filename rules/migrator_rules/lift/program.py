"""The host functions of all analysed sources, and how they call one another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from migrator.api import Port, Registration
from migrator.api.python import code
from migrator_rules.lift.host_code import Bound, HostCode


def calls_in(piece: code.Code) -> Iterator[code.Invoke]:
    return (part for part in piece.walk() if isinstance(part, code.Invoke))


class Program:
    def __init__(self, port: Port) -> None:
        self.port = port
        parses = port.facts(HostCode)
        self.classes = list(dict.fromkeys(x for parse in parses for x in parse.classes))
        self._routines: dict[str, list[code.Routine]] = defaultdict(list)
        self._bound: dict[tuple[str, int], list[Bound]] = defaultdict(list)
        for parse in parses:
            for routine in parse.routines:
                self._routines[routine.id].append(routine)
            for bound in parse.bound:
                if bound not in (known := self._bound[bound.brackets.path, bound.brackets.start]):
                    known.append(bound)

    def versions(self, identity: str, source: str = "") -> list[code.Routine]:
        """The different definitions of a function: an #if or a second library may give several.

        If `source` sees a definition itself, or its libraries hold one, only those count.
        """
        every = self._routines.get(identity, [])
        own = [routine for routine in every if routine.source == source]
        if source and not own and len(every) > 1:
            libraries = self.port.build.builders_of(source)
            own = [
                x
                for x in every
                if any(y in libraries for y in self.port.build.builders_of(x.source))
            ]
        distinct: list[code.Routine] = []
        for routine in own or every:
            if not any((x.span, x.body) == (routine.span, routine.body) for x in distinct):
                distinct.append(routine)
        return distinct

    @cached_property
    def routines(self) -> list[code.Routine]:
        return [routine for identity in self._routines for routine in self.versions(identity)]

    @cached_property
    def callers(self) -> dict[str, list[tuple[code.Routine, code.Invoke]]]:
        """By the id of the callee."""
        found = defaultdict(list)
        for routine in self.routines:
            for call in calls_in(routine.body):
                if call.target:
                    found[call.target].append((routine, call))
        return found

    def bound_at(self, registration: Registration) -> list[Bound]:
        return self._bound.get((registration.path, registration.start), [])

    @cached_property
    def registrations(self) -> dict[str, list[Registration]]:
        """By the id of the registered function."""
        found = defaultdict(list)
        for registration in self.port.project.registrations:
            for bound in self.bound_at(registration):
                found[bound.routine].append(registration)
        return found
