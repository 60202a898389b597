"""The conditions under which a function reaches one of its calls, in terms of its parameters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from migrator.api.python import BOOL, code, effects

Values = dict[str, code.Expression]


class Guard(NamedTuple):
    tests: tuple[code.Expression, ...]
    is_exit: bool = False  # the call is reached unless all the tests hold, rather than if they do
    spelled: str = ""  # the C++ of an exit's tests


class Arrival(NamedTuple):
    guards: tuple[Guard, ...]
    arguments: tuple[code.Expression, ...]


def _unknown(why: str) -> Guard:
    return Guard((code.Unknown(BOOL, why),))


def _not(test: code.Expression) -> code.Expression:
    return code.Operate(BOOL, "!", (test,))


class Approach:
    """Loops are taken to run. Code that throws is no exit: the call fails with or without it."""

    def __init__(self, routine: code.Routine, goal: code.Invoke) -> None:
        self._routine, self._goal = routine, goal
        self._escaped = {
            effects.root_of(target)
            for part in routine.body.walk()
            for target in effects.targets_of(part)
            if not isinstance(part, code.Assign)
        }
        for part in routine.body.walk():
            self._escaped |= effects.assigned(part) if isinstance(part, code.Lambda) else set()

    def arrival(self) -> Arrival:
        return self._into(self._routine.body, {}, ())

    def _holds_goal(self, piece: code.Code) -> bool:
        return any(part is self._goal for part in piece.walk())

    def _into(self, piece: code.Code, values: Values, guards: tuple[Guard, ...]) -> Arrival:
        if piece is self._goal:
            values = _forgetting(values, piece)
            return Arrival(guards, tuple(x.substitute(values) for x in self._goal.arguments))
        parts = list(piece.parts())
        index = next(at for at, part in enumerate(parts) if self._holds_goal(part))
        match piece:
            case code.Block():
                for earlier in piece.statements[:index]:
                    guards += tuple(self._exits(earlier, values, Guard((), True)))
                    values = self._after(earlier, values)
            case code.If() | code.Operate(operator="?" | "&&" | "||") if index:
                values = _forgetting(values, parts[0])
                test = parts[0].substitute(values)
                is_negated = index == 2 or getattr(piece, "operator", "") == "||"
                guards += (Guard((_not(test) if is_negated else test,)),)
            case code.Loop() | code.ForEach():
                values = _forgetting(values, piece)
                if isinstance(piece, code.ForEach):
                    name = piece.target.name
                    values[name] = code.Unknown(piece.target.type, f"`{name}`, which changes")
            case code.Unsupported(why=why) | code.Unknown(why=why):
                guards += (_unknown(why),)
            case code.Declare(value=code.Lambda()):
                guards += (_unknown("a lambda that is called later"),)
            case code.Declare(is_static=True):
                guards += (_unknown("a static variable, which is set only once"),)
            case code.Lambda():
                values = values | {
                    x.name: code.Unknown(x.type, f"`{x.name}`") for x in piece.parameters
                }
            case _:
                for earlier_part in parts[:index]:
                    values = _forgetting(values, earlier_part)
        return self._into(parts[index], values, guards)

    def _after(self, statement: code.Statement, values: Values) -> Values:
        match statement:
            case code.Declare(targets=targets, value=value):
                values = _forgetting(values, statement)
                values |= {x.name: code.Unknown(x.type, f"`{x.name}`") for x in targets}
                is_copy = not targets[0].type.reference or not (
                    value and effects.root_of(value) in effects.assigned(self._routine.body)
                )
                if value and len(targets) == 1 and is_copy and not statement.is_static:
                    values[targets[0].name] = value.substitute(values)
                return values
            case code.Evaluate(value=code.Assign(target=code.Variable(name=name), value=value)):
                if name not in self._escaped and not effects.assigned(value):
                    return values | {name: value.substitute(values)}
        return _forgetting(values, statement)

    def _exits(self, statement: code.Statement, values: Values, path: Guard) -> Iterator[Guard]:
        """Each way out of the function, or on to a loop's next turn, with the tests on the way."""
        match statement:
            case code.Return() | code.Jump():
                yield path
            case code.Block():
                for inner in statement.statements:
                    yield from self._exits(inner, values, path)
                    values = self._after(inner, values)
            case code.If(condition=condition):
                values = _forgetting(values, condition)
                test = condition.substitute(values)
                spelled = " && ".join(filter(None, (path.spelled, statement.spelled)))
                for branch, wanted in ((statement.then, test), (statement.otherwise, _not(test))):
                    if branch:
                        yield from self._exits(
                            branch, values, Guard((*path.tests, wanted), True, spelled)
                        )
            case code.Unsupported(why="a `goto`"):
                yield _unknown("an earlier `goto`")
            case _ if any(isinstance(x, code.Return) for x in effects.own_parts(statement)):
                yield _unknown("a `return` in an earlier loop, `switch` or `try`")


def _forgetting(values: Values, piece: code.Code) -> Values:
    types = {x.name: x.type for x in piece.walk() if isinstance(x, code.Variable)}
    changed = effects.assigned(piece)
    return values | {x: code.Unknown(types[x], f"`{x}`, which changes") for x in changed}
