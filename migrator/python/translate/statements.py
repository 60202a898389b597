"""Prints the statements of a C++ function as lines of Python."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

from migrator.core.errors import CannotPort
from migrator.python.translate import code, iterators, numbers, tensors
from migrator.python.translate.checks import PYTHON_CLASSES
from migrator.python.translate.effects import (
    assigned,
    flattened,
    jumps_in,
    own_parts,
    root_of,
    without_conversions,
)
from migrator.python.translate.expressions import Printer
from migrator.python.translate.messages import message_of
from migrator.python.translate.syntax import (
    INDENT,
    bracketed,
    called,
    filled,
    indented,
    laid_out,
    python_name,
    text,
)
from migrator.python.translate.value_types import converts_exactly

_AUGMENTED = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//"}


class BodyPrinter(Printer):
    """Prints one function. A `CannotPort` from it stands at the statement that stops it."""

    def __init__(self, routine: code.Routine, width: int) -> None:
        super().__init__()
        self.routine, self.room = routine, width
        self._own_returns = [x for x in own_parts(routine.body) if isinstance(x, code.Return)]
        self.changed = assigned(routine.body)
        declarations = [x for x in routine.body.walk() if isinstance(x, code.Declare)]
        times = Counter(target.name for x in declarations for target in x.targets)
        for declaration in declarations:
            name, value = declaration.targets[0].name, declaration.value
            if value and times[name] == 1 and name not in self.changed:
                self.counts |= {name} if numbers.is_count(value, self.counts) else set()

    def context_manager(self, guard: code.Declare) -> ast.expr | None:
        """What `with` takes in place of this variable, if it is a guard."""
        return None

    def body(self) -> list[str]:
        """The indented lines of the function's body."""
        if self.routine.directives:
            raise CannotPort("an #if in its body", at=self.routine.directives[0])
        copies = []
        for parameter in self.routine.parameters:
            if parameter.name in self.changed:
                name = python_name(parameter.name)
                is_rebound = any(
                    isinstance(x, code.Assign) and x.target == parameter
                    for x in self.routine.body.walk()
                )
                is_output = parameter.type.kind != "tensor" or is_rebound
                if parameter.type.reference == "mutable" and is_output:
                    raise CannotPort(f"the output parameter `{name}`", at=self.routine.span)
                copies += [f"{INDENT}{name} = list({name})"] * (parameter.type.kind == "list")
        return copies + self.suite(self.routine.body.statements)

    def suite(self, statements: Sequence[code.Statement]) -> list[str]:
        self.room -= len(INDENT)
        try:
            lines = list(self._lines(statements))
        finally:
            self.room += len(INDENT)
        lines = [line for at, line in enumerate(lines) if line or (at and lines[at - 1])]
        while lines and not lines[-1]:
            lines.pop()
        has_code = any(line and not line.startswith("#") for line in lines)
        return indented(lines if has_code else [*lines, "pass"])

    def _lines(self, statements: Sequence[code.Statement]) -> Iterator[str]:
        for index, statement in enumerate(statements):
            try:
                if isinstance(statement, code.Declare):
                    if manager := self.context_manager(statement):
                        yield from laid_out("with ", manager, ":", self.room)
                        yield from self.suite(statements[index + 1 :])
                        return
                yield from list(self.statement(statement))
            except CannotPort as error:
                placed = CannotPort(error.why, error.advice, error.at or statement.span)
                yield from self.in_place_of(statement, placed)

    def in_place_of(self, statement: code.Statement, error: CannotPort) -> list[str]:
        """The lines for a statement that has no Python form. Only a draft has any."""
        raise error from None

    def statement(self, statement: code.Statement) -> Iterator[str]:
        match statement:
            case code.Block():
                yield from self._lines(statement.statements)
            case code.Comment(lines=lines):
                yield from [f"#{line}" for line in lines] or [""]
            case code.Declare():
                yield from self._declaration(statement)
            case code.Evaluate(value=value):
                yield from self._effect(value)
            case code.If():
                yield from self._branch(statement, "if ")
            case code.Loop():
                yield from self._loop(statement)
            case code.ForEach(target=target, items=items, body=body):
                element = items.type.items[0] if items.type.items else target.type
                if target.name in self.changed and target.type.reference:
                    raise CannotPort(f"a write through the reference `{target.name}`")
                if element.is_number and not converts_exactly(element, target.type):
                    raise CannotPort(f"the conversion of each item to `{target.type.name}`")
                head = f"for {python_name(target.name)} in "
                yield from laid_out(head, self.value(items), ":", self.room)
                yield from self.suite(body.statements)
            case code.Return(value=None):
                yield "return"
            case code.Return(value=code.Expression() as value):
                is_own = any(statement is own for own in self._own_returns)
                result = self.result(value) if is_own else self.value(value)
                yield from laid_out("return ", result, "", self.room)
            case code.Jump(keyword=keyword):
                yield keyword
            case code.Raise(exception=exception, message=message):
                error = called(
                    ast.Name(self.exception_class(exception)), [message_of(self, message)]
                )
                yield from laid_out("raise ", error, "", self.room)
            case code.Unsupported(why=why):
                raise CannotPort(why)

    def exception_class(self, name: str) -> str:
        if name not in PYTHON_CLASSES:
            raise CannotPort("an exception whose Python class depends on the caller")
        return name

    def result(self, value: code.Expression) -> ast.expr:
        return self.value(value)

    def _declaration(self, declaration: code.Declare) -> Iterator[str]:
        value, first = declaration.value, declaration.targets[0]
        if declaration.is_static:
            raise CannotPort(f"the static variable `{first.name}`")
        names = {target.name for target in declaration.targets}
        if value and first.type.reference and (source := root_of(value)):
            rebound = assigned(self.routine.body.map(lambda x: _without(x, declaration)))
            if names & self.changed or source in rebound:
                raise CannotPort(f"the reference `{first.name}` to a variable that changes")
        if isinstance(value, code.Lambda):
            yield from self._nested_function(first, value)
        elif len(declaration.targets) > 1 and value:
            if value.type.kind not in ("tuple", "list"):
                raise CannotPort(f"the members of `{value.type.name}`")
            targets = ", ".join(python_name(target.name) for target in declaration.targets)
            yield from laid_out(f"{targets} = ", self.value(value), "", self.room)
        elif value:
            yield from self._assignment(first, value)

    def _nested_function(self, variable: code.Variable, function: code.Lambda) -> Iterator[str]:
        own = {parameter.name for parameter in function.parameters}
        for part in function.body.walk():
            own |= {x.name for x in part.targets} if isinstance(part, code.Declare) else set()
        captured = function.body.variables - own
        by_reference = {x.name for x in function.parameters if x.type.reference == "mutable"}
        if changing := sorted((captured | by_reference) & self.changed):
            raise CannotPort(f"a lambda that shares the changing variable `{changing[0]}`")
        names = [python_name(parameter.name) for parameter in function.parameters]
        yield from ["", *signature(python_name(variable.name), names, self.room)]
        yield from [*self.suite(function.body.statements), ""]

    def special(self, value: code.Expression) -> ast.expr | None:
        match value:
            case code.Invoke(receiver=code.Variable() as local) if value.name == "operator()":
                if "lambda" in local.type.name:
                    return called(self.value(local), self.values(value.arguments))
        return None

    def _assignment(self, target: code.Expression, value: code.Expression) -> Iterator[str]:
        place, result = self.value(target), self.value(value)
        if not isinstance(place, ast.Name | ast.Subscript | ast.Attribute):
            raise CannotPort("an assignment to a temporary")
        if isinstance(target, code.Operate) and target.operands[0].type.kind == "tuple":
            raise CannotPort("an assignment to an item of a tuple")
        # C++ copies a list where Python would share it, and Python's may be a tuple.
        stored = without_conversions(value)
        is_new = isinstance(result, ast.List | ast.BinOp) or text(result).startswith("list(")
        is_changed = {root_of(target), root_of(stored)} & self.changed
        if is_changed and (stored.type.holds("list") or target.type.holds("list")):
            if any(item.holds("list") for item in (*stored.type.items, *target.type.items)):
                raise CannotPort("a list inside a value that changes")
            result = result if is_new else filled("list(A)", result)
        match result:
            case ast.BinOp(left, sign, right) if target.type.is_number and type(sign) in _AUGMENTED:
                if text(left) == text(place):
                    head = f"{text(place)} {_AUGMENTED[type(sign)]}= "
                    yield from laid_out(head, right, "", self.room)
                    return
        yield from laid_out(f"{text(place)} = ", result, "", self.room)

    def _effect(self, value: code.Expression) -> Iterator[str]:
        match value:
            case code.Assign(target=code.Invoke(qualified="std::tie") as tie):
                names = [
                    "_" if isinstance(x, code.Enumerator) else text(self.value(x))
                    for x in tie.arguments
                ]
                source = without_conversions(value.value)
                for place, item in zip(tie.arguments, source.type.items, strict=True):
                    if place.type.is_number and not converts_exactly(item, place.type):
                        raise CannotPort("a conversion inside `std::tie`")
                yield from laid_out(f"{', '.join(names)} = ", self.value(source), "", self.room)
            case code.Assign(target=target, value=new):
                yield from self._assignment(target, new)
            case code.Invoke(qualified="std::swap", arguments=pair):
                first, second = map(text, self.values(pair))
                yield f"{first}, {second} = {second}, {first}"
            case code.Invoke(receiver=code.Expression(owner)) if (owner.kind, value.name) == (
                "list",
                "reserve",
            ):
                return
            case code.Invoke() if edit := iterators.edit(self, value):
                yield from laid_out(*edit, "", self.room)
            case code.Invoke(receiver=code.Expression() as tensor, arguments=(indices, new)) if (
                value.name == "index_put_" and "TensorIndex" in indices.type.name
            ):
                part = ast.Subscript(self.value(tensor), tensors.subscript(self, indices))
                yield from laid_out(f"{text(part)} = ", self.value(new), "", self.room)
            case _:
                yield from laid_out("", self.value(value), "", self.room)

    def _branch(self, branch: code.If, word: str) -> Iterator[str]:
        yield from laid_out(word, self.value(branch.condition), ":", self.room)
        yield from self.suite(branch.then.statements)
        match branch.otherwise.statements if branch.otherwise else ():
            case [code.If() as chained]:
                yield from self._branch(chained, "elif ")
            case [_, *_] as statements:
                yield from ["else:", *self.suite(statements)]

    def _loop(self, loop: code.Loop) -> Iterator[str]:
        if counted := self._counted(loop):
            yield from counted
            return
        if loop.step and "continue" in jumps_in(loop.body):
            raise CannotPort("a `continue` in a loop that is no plain count")
        yield from self.statement(loop.start) if loop.start else ()
        yield from laid_out("while ", self.value(loop.condition), ":", self.room)
        step = [code.Evaluate(loop.span, loop.step)] if loop.step else []
        yield from self.suite([loop.body, *step])

    def _counted(self, loop: code.Loop) -> list[str]:
        """`for (i = a; i < b; ++i)` as a `range`, if the body changes neither `i` nor `b`."""
        starts = list(flattened(loop.start)) if isinstance(loop.start, code.Block) else []
        match starts, loop.condition, loop.step:
            case (
                [code.Declare(targets=(counter,), value=code.Expression() as first)],
                code.Operate(operator="<", operands=(left, limit)),
                code.Assign(
                    target=stepped,
                    value=code.Operate(operator="+", operands=(same, code.Constant(value=1))),
                ),
            ) if counter == without_conversions(left) == stepped == same:
                calls = (x for x in limit.walk() if isinstance(x, code.Invoke))
                is_fixed = not ({counter.name} | limit.variables) & assigned(loop.body)
                is_fixed &= all(not x.target and x.name != "item" for x in calls)
                is_signed = left.type.is_unsigned == counter.type.is_unsigned
                counts = numbers.is_count(first, self.counts)
                if is_fixed and left.type.kind == "int" and (is_signed or counts):
                    bounds = self.values([first, limit])
                    items = called(ast.Name("range"), bounds[text(bounds[0]) == "0" :])
                    head = laid_out(f"for {python_name(counter.name)} in ", items, ":", self.room)
                    self.counts |= {counter.name} if counts else set()
                    body = self.suite(loop.body.statements)
                    self.counts.discard(counter.name)
                    return head + body
        return []


def _without(piece: code.Code, statement: code.Statement) -> code.Code:
    if piece is statement:
        return code.Block(statement.span, ())
    return piece.map(lambda part: _without(part, statement))


def signature(name: str, parameters: Sequence[str], room: int) -> list[str]:
    return bracketed(f"def {name}(", [("", ast.Name(x)) for x in parameters], "):", room)
