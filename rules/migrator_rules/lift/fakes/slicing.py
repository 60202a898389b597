"""Cuts a function down to what decides the sizes, strides, dtypes and devices of its results."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from migrator.api import CannotPort, Span, lex
from migrator.api.python import code, effects
from migrator_rules.lift.program import Program

_MAY_RETURN_ITSELF = ("contiguous", "to", "toType", "type_as", "cpu", "cuda", "flatten")
_DEVICE_TESTS = ("is_cuda", "is_cpu", "is_mps", "is_xpu", "device", "type")


class Slicer:
    """A slice keeps only the parameters that it needs, and its calls pass only those."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.slices: dict[str, code.Routine] = {}
        self._open: set[str] = set()

    def slice_of(self, identity: str, source: str, name: str) -> code.Routine:
        if identity in self._open:
            raise CannotPort(f"the recursion of `{name}`")
        if identity not in self.slices:
            self._open.add(identity)
            try:
                self.slices[identity] = self._slice(self.program.versions(identity, source), name)
            finally:
                self._open.discard(identity)
        return self.slices[identity]

    def hands_over(self, routine: code.Routine, callee: str) -> bool:
        """Whether it only picks a kernel by device, and passes its arguments on to that one."""
        own = [parameter.name for parameter in routine.parameters]
        calls = [
            x for x in routine.body.walk() if isinstance(x, code.Invoke) and x.target == callee
        ]
        if not calls or any(list(map(effects.root_of, x.arguments)) != own for x in calls):
            return False
        body = self.slice_of(routine.id, routine.source, routine.name).body
        statements = [x for x in body.walk() if isinstance(x, code.Statement)]
        results = (x.value for x in statements if isinstance(x, code.Return) and x.value)
        targets = (getattr(effects.without_conversions(x), "target", "") for x in results)
        return callee in targets and all(
            _is_about_devices(x.condition)
            if isinstance(x, code.If)
            else isinstance(x, code.Block | code.Return)
            for x in statements
        )

    def _slice(self, versions: list[code.Routine], name: str) -> code.Routine:
        """An #if may give several versions, which may differ only in the devices they serve."""
        if not versions:
            raise CannotPort(f"`{name}`, which could not be read")
        cuts = [_Cut(self, version) for version in versions]
        fullest = max(cuts, key=lambda cut: sum(1 for _ in cut.routine.body.walk()))
        for cut in cuts:
            if cut.body != fullest.body and not _only_lacks_devices(
                cut.routine.body, fullest.routine.body
            ):
                raise CannotPort(f"an #if in `{name}`", at=fullest.routine.span)
        self._refuse_unread_branches(versions, fullest.live)
        parameters = tuple(x for x in fullest.routine.parameters if x.name in fullest.live)
        return dataclasses.replace(
            fullest.routine, body=fullest.body, parameters=parameters, directives=()
        )

    def _refuse_unread_branches(self, versions: list[code.Routine], live: set[str]) -> None:
        routine = versions[0]
        source = lex(self.program.port.project.text(routine.span.path))
        read = [x.span for y in versions for x in y.body.walk() if isinstance(x, code.Statement)]
        for branch in source.branches if routine.directives else ():
            span = Span(routine.span.path, branch.start, branch.end)
            if routine.span.covers(span) and not any(map(span.covers, read)):
                if lex(source.text[branch.start : branch.end]).names & {"return", *live}:
                    raise CannotPort(f"an #if in `{routine.name}`", at=span)


def _only_lacks_devices(lesser: code.Block, fuller: code.Block) -> bool:
    if effects.always_raises(lesser):
        return True
    rest = list(effects.flattened(lesser))
    for statement in effects.flattened(fuller):
        if rest and _is_same_but_for_devices(rest[0], statement):
            rest.pop(0)
        elif not (isinstance(statement, code.If) and _tests_device(statement)):
            return False
    return not rest


def _is_same_but_for_devices(lesser: code.Statement, fuller: code.Statement) -> bool:
    if not (isinstance(lesser, code.If) and isinstance(fuller, code.If)):
        return lesser == fuller
    empty = code.Block(lesser.span, ())
    return (
        lesser.condition == fuller.condition
        and _only_lacks_devices(lesser.then, fuller.then)
        and _only_lacks_devices(lesser.otherwise or empty, fuller.otherwise or empty)
    )


def _tests_device(branch: code.If) -> bool:
    return _is_about_devices(branch.condition) and branch.otherwise is None


def _is_about_devices(condition: code.Expression) -> bool:
    calls = [x.name for x in condition.walk() if isinstance(x, code.Invoke)]
    return bool(calls) and set(calls) <= set(_DEVICE_TESTS)


class _Cut:
    """One version, read from its end. `live` holds the variables that what is kept reads."""

    def __init__(self, slicer: Slicer, routine: code.Routine) -> None:
        self._slicer, self.routine = slicer, routine
        self.live: set[str] = set()
        self._keeps_jumps = False
        self._aliases: set[str] = set()
        self._handles = _handle_groups(routine)
        for name, at in self._reshaped(routine.body):
            if self._group(name) & {x.name for x in routine.parameters if x.type.holds("tensor")}:
                raise CannotPort(f"`{name}`, an argument that it may resize", at=at)
        # What is written through a reference would be lost, as the reference is not live itself.
        written = effects.assigned(routine.body)
        for part in routine.body.walk():
            references = part.targets if isinstance(part, code.Declare) else ()
            references = (part.target,) if isinstance(part, code.ForEach) else references
            self._aliases |= {x.name for x in references if x.type.reference == "mutable"} & written
        is_void = routine.result.kind == "void"
        self.body = code.Block(
            routine.body.span, () if is_void else self._kept(routine.body.statements, None)
        )

    def _group(self, name: str) -> set[str]:
        return next((group for group in self._handles if name in group), {name})

    def _reshaped(self, piece: code.Code) -> Iterator[tuple[str, Span | None]]:
        """The variables whose tensor may get other sizes or strides."""
        for call in (part for part in piece.walk() if isinstance(part, code.Invoke)):
            for index, operand in enumerate(call.operands):
                if operand.type.holds("tensor") and self._slicer.program.may_reshape(call, index):
                    yield from ((name, call.at) for name in _handles_in(operand))

    def _changes_live(self, piece: code.Code) -> bool:
        program = self._slicer.program
        for part in piece.walk():
            for target in effects.targets_of(part):
                if effects.root_of(target) in self.live:
                    is_passed = (
                        isinstance(part, code.Invoke) and part.target and target in part.arguments
                    )
                    if not (isinstance(part, code.Invoke) and is_passed):
                        return True
                    if program.may_assign(part.target, part.arguments.index(target)):
                        return True
        return any(self._group(name) & self.live for name, _ in self._reshaped(piece))

    def _kept(
        self, statements: Sequence[code.Statement], tail: code.Statement | None
    ) -> tuple[code.Statement, ...]:
        """`tail` is the `return` that follows at once, so that an equal one here is needless."""
        kept: list[code.Statement] = []
        for statement in reversed(statements):
            following = (kept[0] if isinstance(kept[0], code.Return) else None) if kept else tail
            try:
                kept[:0] = self._statement(statement, following)
            except CannotPort as error:
                raise CannotPort(error.why, at=error.at or statement.span) from None
        return tuple(kept)

    def _statement(
        self, statement: code.Statement, tail: code.Statement | None
    ) -> Sequence[code.Statement]:
        match statement:
            case code.Block():
                return self._kept(statement.statements, tail)
            case code.Return():
                result = self._needed(statement)
                return [] if result == tail else [result]
            case code.If():
                return self._branch(statement, tail)
            case code.Loop() | code.ForEach():
                return self._loop(statement)
            case code.Jump():
                return [statement] * self._keeps_jumps
            case code.Declare(targets=targets) if any(x.name in self.live for x in targets):
                return [self._needed(statement)]
        returns = any(isinstance(x, code.Return) for x in effects.own_parts(statement))
        return [self._needed(statement)] if returns or self._changes_live(statement) else []

    def _branch(self, branch: code.If, tail: code.Statement | None) -> Sequence[code.Statement]:
        """The real kernel makes its own checks, so a branch that only raises is left out."""
        blocks = [branch.then, branch.otherwise or code.Block(branch.span, ())]
        if not self._changes_live(branch.condition):
            for block, other in (blocks, blocks[::-1]):
                if effects.always_raises(block):
                    return self._kept(other.statements, tail)
        then, otherwise = (code.Block(x.span, self._kept(x.statements, tail)) for x in blocks)
        if then == otherwise and not self._changes_live(branch.condition):
            return then.statements
        condition = self._needed(branch.condition)
        if not then.statements:
            condition = code.Operate(condition.type, "!", (condition,))
            then, otherwise = otherwise, then
        return [code.If(branch.span, condition, then, otherwise if otherwise.statements else None)]

    def _loop(self, loop: code.Loop | code.ForEach) -> Sequence[code.Statement]:
        returns = any(isinstance(x, code.Return) for x in effects.own_parts(loop))
        own = {y.name for x in loop.walk() if isinstance(x, code.Declare) for y in x.targets}
        outer, self.live = self.live, self.live - own  # A later loop may reuse a counter's name.
        is_needed = returns or self._changes_live(loop)
        self.live = outer
        if not is_needed:
            return []
        empty = code.Block(loop.span, ())
        head = self._needed(dataclasses.replace(loop, body=empty))
        kept_jumps, self._keeps_jumps = self._keeps_jumps, True
        while True:
            known = len(self.live)
            body = code.Block(loop.span, self._kept(loop.body.statements, None))
            if len(self.live) == known:
                self._keeps_jumps = kept_jumps
                return [dataclasses.replace(head, body=body)]

    def _needed(self, piece: Any) -> Any:
        """The piece with only the arguments that its callees need. Its variables become live."""
        piece = self._narrowed(piece)
        if shared := sorted(piece.variables & self._aliases):
            raise CannotPort(f"a write through the reference `{shared[0]}`")
        self.live |= piece.variables
        return piece

    def _narrowed(self, piece: Any) -> Any:
        if isinstance(piece, code.Invoke) and piece.target and not piece.receiver:
            program, source = self._slicer.program, self.routine.source
            if piece.type.kind == "void" or any(
                program.may_assign(piece.target, at) for at in piece.by_reference
            ):
                raise CannotPort(f"what `{piece.name}` does to its arguments")
            needed = {
                x.name for x in self._slicer.slice_of(piece.target, source, piece.name).parameters
            }
            declared = program.versions(piece.target, source)[0].parameters
            pairs = zip(declared, piece.arguments, strict=False)
            piece = dataclasses.replace(
                piece,
                arguments=tuple(x for name, x in pairs if name.name in needed),
                by_reference=(),
            )
        return piece.map(self._narrowed)


def _handles_in(value: code.Expression) -> set[str]:
    """The variables whose very tensor, and not a view of it, the value may be."""
    if root := effects.root_of(value):
        return {root}
    is_new = (
        isinstance(value, code.Invoke) and value.is_aten and value.name not in _MAY_RETURN_ITSELF
    )
    parts = (x for x in value.parts() if isinstance(x, code.Expression) and x.type.holds("tensor"))
    return set() if is_new else {name for part in parts for name in _handles_in(part)}


def _handle_groups(routine: code.Routine) -> list[set[str]]:
    """Groups of variables that may hold the same tensor."""
    groups: list[set[str]] = []
    for part in routine.body.walk():
        match part:
            case code.Declare(targets=targets, value=code.Expression() as value):
                names = {target.name for target in targets}
            case code.Assign(target=target, value=value):
                names = {effects.root_of(target)}
            case code.ForEach(target=item, items=value):
                names = {item.name}
            case code.Invoke(receiver=code.Expression() as items, arguments=(value,)) if (
                items.type.kind == "list"
            ):
                names = {effects.root_of(items)}
            case _:
                continue
        if value.type.holds("tensor"):
            names |= _handles_in(value)
            joined = names.union(*(group for group in groups if group & names))
            groups = [joined, *(group for group in groups if not group & names)]
    return groups
