"""Finds the statements that must stay in C++ together, when one of them has no Python form.

A stretch is a run of whole statements in one block. It grows until only values that an op can take
or return cross its ends.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from migrator.api import CannotPort, Span, lex
from migrator.api.python import code, effects
from migrator_rules.lift.kernels.private_ops import can_cross, can_return
from migrator_rules.lift.program import Program

_GUARD = re.compile(r"\w*Guard|\w+_(guard|lock)")


class Stretch(NamedTuple):
    span: Span
    block: code.Block  # the one that holds it
    statements: tuple[code.Statement, ...]
    inputs: tuple[code.Variable, ...]
    outputs: tuple[code.Variable, ...]
    constants: tuple[Span, ...]  # the declarations of the constants that it uses
    returns: bool  # it runs to the end of the function, and gives its result
    has_branches: bool  # it holds an #if, of which `statements` have only one branch


def joined(*spans: Span) -> Span:
    return reduce(lambda a, b: Span(a.path, min(a.start, b.start), max(a.end, b.end)), spans)


class Stretches:
    """Those of one function."""

    def __init__(self, program: Program, routine: code.Routine) -> None:
        self.routine, self._versions = routine, program.versions(routine.id, routine.source)
        self.source = lex(program.port.project.text(routine.span.path))
        body = routine.body.span
        ends = {
            branch.chain[0].start: closer.end
            for branch in self.source.branches
            if body.start < branch.start < body.end
            if (closer := self.source.directive_at(branch.end))
        }
        # Each from its #if to its #endif.
        self.chains = [Span(body.path, start, end) for start, end in ends.items()]

    def words(self, span: Span) -> list[str]:
        run = self.source.code
        near = run.tokens[max(run.index_at(span.start), 0) : run.index_at(span.end) + 1]
        return [token.text for token in near if span.start <= token.start < span.end]

    def names(self, span: Span) -> set[str]:
        """The words that may name a variable. The tree lacks some, such as a dispatch's dtype."""
        pairs = pairwise(["", *self.words(span)])
        return {word for before, word in pairs if before not in (".", "->", "::")}

    def spelled(self, variable: code.Variable) -> str:
        """A variable that hides another was read under a longer name."""
        is_own = variable.name in self.words(self.routine.span)
        return variable.name if is_own else variable.name.rstrip("_")

    def adding(self, kept: list[Stretch], span: Span) -> list[Stretch]:
        """With one that holds the span too. Those that it touches become part of it."""
        new = self._around(span)
        while touched := [x for x in kept if self._touch(x, new) and not new.span.covers(x.span)]:
            new = self._around(joined(new.span, *(x.span for x in touched)))
        others = [x for x in kept if not new.span.covers(x.span)]
        return sorted([*others, new], key=lambda stretch: stretch.span)

    def _touch(self, one: Stretch, other: Stretch) -> bool:
        first, second = sorted([one.span, other.span])
        return not self.words(Span(first.path, first.end, second.start))

    def _around(self, span: Span) -> Stretch:
        """Raises `CannotPort` if no stretch holds the span."""
        while True:
            block = self._block_around(span)
            wider = joined(span, *(x for x in self._units(block) if x.overlaps(span)))
            if wider == span:
                stretch = self._stretch(block, span)
                wider = joined(span, *self._needs(stretch))
                if wider == span:
                    return stretch
            span = wider

    def _block_around(self, span: Span) -> code.Block:
        blocks = [
            part
            for part in effects.own_parts(self.routine.body)
            if isinstance(part, code.Block) and part.span.path == span.path
            if part.span.start < span.start and span.end < part.span.end
            if self.source.text[part.span.start] == "{"
        ]
        if not blocks:
            raise CannotPort("code that is not written in the function")
        return blocks[-1]

    def _units(self, block: code.Block) -> list[Span]:
        """What cannot be cut: the text of each statement, of each macro, and of each #if."""
        written = [x.span for x in block.statements if not isinstance(x, code.Comment)]
        starts = sorted({span.start for span in written})
        run, units = self.source.code, [x for x in self.chains if block.span.covers(x)]
        for span in written:
            limits = [x for x in starts if x > span.start] + [block.span.end - 1]
            limits += [x.start for x in self.source.directives if x.start >= span.end]
            units.append(span._replace(end=run.tokens[run.index_at(min(limits) - 1)].end))
        return units

    def _stretch(self, block: code.Block, span: Span) -> Stretch:
        statements = _within(block, span)
        whole, words = code.Block(span, statements), self.words(span)
        # The tree lacks the branches of an #if that this parse skipped, so there the words count.
        hidden = words if any(map(span.covers, self.chains)) else []
        visible = dict(self._visible(self.routine.body, block, span))
        used = [
            variable
            for variable in (*self.routine.parameters, *visible)
            if variable.name in whole.variables or self.spelled(variable) in self.names(span)
        ]
        constants = {x: visible[x] for x in used if self._is_constant(visible.get(x))}
        inputs = tuple(x for x in used if x not in constants)
        returns = "return" in hidden or any(
            isinstance(part, code.Return) for part in effects.own_parts(whole)
        )
        changed = self._changed(span, inputs, hidden)
        declared = (x for y in statements if isinstance(y, code.Declare) for x in y.targets)
        repeats = any(
            isinstance(part, code.Loop | code.ForEach) and part.span.covers(block.span)
            for part in effects.own_parts(self.routine.body)
        )
        outputs = (
            *(x for x in inputs if x.name in changed and (repeats or self._is_read_after(x, span))),
            *(x for x in declared if self._uses_after(x, span, block)),
        )
        lines = tuple(statement.span for statement in constants.values())
        given = () if returns else outputs
        return Stretch(span, block, statements, inputs, given, lines, returns, bool(hidden))

    def _changed(
        self, span: Span, inputs: tuple[code.Variable, ...], hidden: list[str]
    ) -> set[str]:
        changed = {
            name
            for version in (self.routine, *self._versions)
            for part in effects.own_parts(version.body)
            if isinstance(part, code.Block)
            for name in effects.assigned(code.Block(span, _within(part, span)))
        }
        for variable in (x for x in inputs if x.type.reference != "const"):
            name = self.spelled(variable)
            is_assigned = f" {name} = " in f" {' '.join(hidden)} " or "tie" in hidden
            if name in hidden and (is_assigned or not variable.type.holds("tensor")):
                changed.add(variable.name)
        return changed

    def _visible(
        self, piece: code.Code, block: code.Block, span: Span
    ) -> Iterator[tuple[code.Variable, code.Statement]]:
        """The local variables that are declared before the span, each with its declaration."""
        if isinstance(piece, code.ForEach):
            yield piece.target, piece
        for part in piece.parts():
            if isinstance(part, code.Declare) and part.span.start < span.start:
                yield from ((target, part) for target in part.targets)
            elif isinstance(part, code.Statement) and part.span.covers(block.span):
                yield from self._visible(part, block, span)

    def _is_constant(self, declaration: code.Statement | None) -> bool:
        """It may be the argument of a template, so it is declared again and not passed."""
        match declaration:
            case code.Declare(targets=(target,), value=code.Expression() as value):
                words = self.words(declaration.span)
                is_fixed = {"const", "constexpr"} & set(words[:2]) and words[-1:] == [";"]
                is_plain = not any(isinstance(x, code.Invoke | code.Variable) for x in value.walk())
                return bool(is_fixed and is_plain and target.type.is_number and "," not in words)
        return False

    def _uses_after(self, variable: code.Variable, span: Span, block: code.Block) -> list[Span]:
        name, rest = self.spelled(variable), Span(span.path, span.end, block.span.end)
        later = [
            part.span
            for part in effects.own_parts(block)
            if isinstance(part, code.Statement) and rest.covers(part.span)
            if variable.name in part.variables
        ]
        return later + [x for x in self._units(block) if rest.covers(x) and name in self.names(x)]

    def _is_read_after(self, variable: code.Variable, span: Span) -> bool:
        body = self.routine.body
        is_named = self.spelled(variable) in self.names(Span(span.path, span.end, body.span.end))
        return is_named or bool(self._uses_after(variable, span, body))

    def _needs(self, stretch: Stretch) -> Iterator[Span]:
        """The other code that must be in the stretch."""
        span, block = stretch.span, stretch.block
        if stretch.returns:
            yield from (x for x in self._units(self.routine.body) if x.end > span.end)
        jumps = effects.jumps_in(code.Block(span, stretch.statements))
        if jumps or (stretch.has_branches and {"break", "continue"} & set(self.words(span))):
            yield block.span
        if self._has_guard(stretch):
            yield from (x for x in self._units(block) if x.end > span.end)
        visible = dict(self._visible(self.routine.body, block, span))
        for variable in stretch.inputs:
            if variable in visible and not _is_value(variable, visible[variable]):
                yield visible[variable].span
        for declaration in (x for x in stretch.statements if isinstance(x, code.Declare)):
            for variable in (x for x in declaration.targets if x in stretch.outputs):
                if not _is_value(variable, declaration) or not can_return(variable.type):
                    yield from self._uses_after(variable, span, block)
        yield from self._own_declarations(stretch)

    def _has_guard(self, stretch: Stretch) -> bool:
        """Whether it declares an object for the sake of its destructor, which must run as late."""
        depth = 0
        for word in self.words(stretch.span):
            depth += (word in ("{", "(")) - (word in ("}", ")"))
            if depth == 0 and _GUARD.fullmatch(word):
                return True
        mentions = [
            x.name for y in stretch.statements for x in y.walk() if isinstance(x, code.Variable)
        ]
        return any(
            target.type.kind == "other" and mentions.count(target.name) == 1
            for declaration in stretch.statements
            if isinstance(declaration, code.Declare)
            for target in declaration.targets
            if target not in stretch.outputs
        )

    def _own_declarations(self, stretch: Stretch) -> Iterator[Span]:
        """Some declarations right above read better in C++ than as one more argument."""
        span, block = stretch.span, stretch.block
        above = [x for x in block.statements if x.span.start < span.start]
        match [x for x in above if not isinstance(x, code.Comment)][-1:]:
            case [code.Declare(targets=(target,)) as declaration] if _is_blank(declaration):
                yield from [declaration.span] if target in stretch.inputs else []
            case [code.Declare(targets=(target,)) as declaration] if target.type.is_number:
                kinds = (x.type.kind for x in declaration.walk() if isinstance(x, code.Variable))
                is_plain = all(kind in ("tensor", "int", "float", "bool") for kind in kinds)
                is_used = any(target.name in x.variables for x in stretch.statements)
                if is_plain and is_used and not self._uses_after(target, span, block):
                    yield declaration.span


def _within(block: code.Block, span: Span) -> tuple[code.Statement, ...]:
    return tuple(
        statement
        for statement in block.statements
        if span.start <= statement.span.start < span.end and not isinstance(statement, code.Comment)
    )


def _is_blank(declaration: code.Declare) -> bool:
    value = declaration.value
    return value is None or (isinstance(value, code.Construct) and not value.arguments)


def _is_value(variable: code.Variable, declaration: code.Statement) -> bool:
    """Whether a copy can stand for the variable."""
    if isinstance(declaration, code.Declare):
        is_alias = variable.type.reference == "mutable" and declaration.value is not None
        if declaration.is_static or is_alias:
            return False
    return can_cross(variable.type)
