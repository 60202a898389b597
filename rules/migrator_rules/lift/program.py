"""The host functions of all analysed sources, and how they call one another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from migrator.api import Port, Registration
from migrator.api.python import code, effects
from migrator_rules.lift.host_code import Bound, HostCode
from migrator_rules.registration.written_tensors import marked_schemas


def calls_in(piece: code.Code) -> Iterator[code.Invoke]:
    return (part for part in piece.walk() if isinstance(part, code.Invoke))


class Program:
    def __init__(self, port: Port) -> None:
        self.port = port
        parses = port.facts(HostCode)
        self.classes = list(dict.fromkeys(x for parse in parses for x in parse.classes))
        self._routines: dict[str, list[code.Routine]] = defaultdict(list)
        self._bound: dict[tuple[str, int], list[Bound]] = defaultdict(list)
        self._given: dict[tuple[str, int], list[tuple[code.Invoke, int]]] = {}
        self._versions: dict[tuple[str, str], list[code.Routine]] = {}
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
        if (identity, source) not in self._versions:
            self._versions[identity, source] = self._distinct_definitions(identity, source)
        return self._versions[identity, source]

    def _distinct_definitions(self, identity: str, source: str) -> list[code.Routine]:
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

    @cached_property
    def inferred_schemas(self) -> dict[tuple[str, str], str]:
        """With their write marks, by the path and the bare name of the registration."""
        return {
            (op.path, op.name.rpartition("::")[2].partition(".")[0]): schema
            for op, schema in marked_schemas(self.port).items()
        }

    def may_assign(self, identity: str, index: int, callers: tuple[str, ...] = ()) -> bool:
        """Whether the function may assign the variable that is passed as that argument."""
        versions = self.versions(identity)
        for routine in versions if identity not in callers else ():
            if index >= len(routine.parameters):  # one of C's variable arguments
                return True
            parameter = routine.parameters[index]
            if parameter.type.reference != "mutable":
                return parameter.type.kind == "pointer"
            if parameter.type.kind != "tensor":
                return parameter.name in effects.assigned(routine.body)
            for part in routine.body.walk():
                if parameter not in effects.targets_of(part):
                    continue
                if not isinstance(part, code.Invoke):
                    return True
                passed = (at for at, argument in enumerate(part.arguments) if argument == parameter)
                if not effects.RESHAPES.fullmatch(part.name):
                    if any(self.may_assign(part.target, at, (*callers, identity)) for at in passed):
                        return True
        return not versions

    def may_reshape(self, call: code.Invoke, operand: int) -> bool:
        """Whether the call may give that operand's tensor other sizes or strides."""
        pending, entered = [(call, operand)], set()
        while pending:
            call, operand = pending.pop()
            parameter = call.target, operand - bool(call.receiver)
            if not call.target:
                is_output = call.name.endswith(("_out", "_outf")) and operand in call.by_reference
                if is_output or (operand == 0 and effects.RESHAPES.fullmatch(call.name)):
                    return True
            elif parameter not in entered:
                entered.add(parameter)
                pending += self._calls_given(*parameter)
        return False

    def _calls_given(self, identity: str, index: int) -> list[tuple[code.Invoke, int]]:
        """The calls in a function that get that parameter or an alias of it, with its place."""
        if (identity, index) not in self._given:
            found = self._given[identity, index] = []
            for routine in self.versions(identity):
                names = {x.name for x in routine.parameters[index : index + 1]}
                for part in routine.body.walk():
                    if isinstance(part, code.Declare) and part.value:
                        if effects.root_of(part.value) in names:
                            names |= {x.name for x in part.targets}
                    elif isinstance(part, code.Invoke):
                        roots = map(effects.root_of, part.operands)
                        found += [(part, at) for at, root in enumerate(roots) if root in names]
        return self._given[identity, index]
