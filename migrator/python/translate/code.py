"""Typed C++ expressions and statements, as picklable values. Equality ignores their places."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from migrator.core.span import Span
from migrator.python.translate.value_types import ValueType

_Code = TypeVar("_Code", bound="Code")


@dataclass(frozen=True)
class Code:
    def parts(self) -> Iterator[Code]:
        """The expressions and statements directly inside, in the order written."""
        found = []
        for value in vars(self).values():
            if isinstance(value, Code):
                found.append(value)
            elif type(value) is tuple and value:
                found += [item for item in value if isinstance(item, Code)]
        return iter(found)

    def walk(self) -> Iterator[Code]:
        pending: list[Code] = [self]
        while pending:
            yield (code := pending.pop())
            pending += reversed(list(code.parts()))

    def map(self: _Code, change: Callable[[Any], Code]) -> _Code:
        """A copy with `change` applied to each part."""
        changed: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, Code):
                changed[name] = change(value)
            elif type(value) is tuple and value and isinstance(value[0], Code):
                changed[name] = tuple(map(change, value))
        return dataclasses.replace(self, **changed)

    def substitute(self, values: Mapping[str, Expression]) -> Any:
        if isinstance(self, Variable):
            return values.get(self.name, self)
        return self.map(lambda part: part.substitute(values))

    @property
    def variables(self) -> set[str]:
        return {code.name for code in self.walk() if isinstance(code, Variable)}


@dataclass(frozen=True)
class Expression(Code):
    type: ValueType


@dataclass(frozen=True)
class Constant(Expression):
    value: bool | int | float | str | None


@dataclass(frozen=True)
class Variable(Expression):
    """A parameter or a local. One that hides another has been given a name of its own."""

    name: str


@dataclass(frozen=True)
class Enumerator(Expression):
    name: str  # without its enum, such as "Float"


@dataclass(frozen=True)
class Outer(Expression):
    """A variable or a function that is declared outside the function, and is no known constant."""

    name: str
    is_mutable: bool  # a variable of the project that is not const


@dataclass(frozen=True)
class Verbatim(Expression):
    """A value that is Python already."""

    python: str


@dataclass(frozen=True)
class Unknown(Expression):
    why: str
    inside: tuple[Code, ...] = ()


@dataclass(frozen=True)
class Convert(Expression):
    operand: Expression


@dataclass(frozen=True)
class Operate(Expression):
    """A built-in operator with one, two or three operands. "?" is the conditional."""

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Assign(Expression):
    """`a += b` and `++a` on numbers are read as `a = a + b`."""

    target: Expression
    value: Expression


@dataclass(frozen=True)
class Construct(Expression):
    arguments: tuple[Expression, ...]
    is_literal: bool = False  # the arguments are the items of a list or a tuple


@dataclass(frozen=True)
class Member(Expression):
    owner: Expression
    name: str


@dataclass(frozen=True)
class Invoke(Expression):
    qualified: str
    receiver: Expression | None
    arguments: tuple[Expression, ...]
    parameters: tuple[str, ...] = ()  # the callee's names for them
    required: int = 0  # how many parameters have no default
    by_reference: tuple[int, ...] = ()  # the arguments that it may assign; -1 is the receiver
    target: str = ""  # the `Routine.id` of a function of the project
    is_aten: bool = False
    at: Span | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.qualified.rpartition("::")[2]

    @property
    def operands(self) -> tuple[Expression, ...]:
        return (self.receiver, *self.arguments) if self.receiver else self.arguments


@dataclass(frozen=True)
class Lambda(Expression):
    parameters: tuple[Variable, ...]
    body: Block


@dataclass(frozen=True)
class Dispatch(Expression):
    """A dtype dispatch macro, with the first copy of each lambda that it is given."""

    bodies: tuple[Block, ...]


@dataclass(frozen=True)
class Statement(Code):
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Block(Statement):
    statements: tuple[Statement, ...]


@dataclass(frozen=True)
class Comment(Statement):
    lines: tuple[str, ...]  # none for a blank line


@dataclass(frozen=True)
class Declare(Statement):
    """Several variables stand for a structured binding."""

    targets: tuple[Variable, ...]
    value: Expression | None
    is_static: bool = False


@dataclass(frozen=True)
class Evaluate(Statement):
    value: Expression


@dataclass(frozen=True)
class If(Statement):
    condition: Expression
    then: Block
    otherwise: Block | None
    spelled: str = field(default="", compare=False)  # the condition's C++


@dataclass(frozen=True)
class Loop(Statement):
    """A `for` or a `while`."""

    start: Statement | None
    condition: Expression
    step: Expression | None
    body: Block


@dataclass(frozen=True)
class ForEach(Statement):
    target: Variable
    items: Expression
    body: Block


@dataclass(frozen=True)
class Return(Statement):
    value: Expression | None


@dataclass(frozen=True)
class Jump(Statement):
    keyword: str  # "break" or "continue"


@dataclass(frozen=True)
class Raise(Statement):
    exception: str  # the Python class that the C++ exception arrived as
    message: tuple[Expression, ...]


@dataclass(frozen=True)
class Unsupported(Statement):
    why: str
    inside: tuple[Code, ...] = ()


@dataclass(frozen=True)
class Routine:
    """A host function or a registered lambda, as one parse of one source saw it."""

    id: str  # the same in every source; each overload and instantiation has its own
    key: str  # its `function_key`
    qualified: str
    parameters: tuple[Variable, ...]
    result: ValueType
    body: Block
    span: Span  # the whole definition
    source: str  # the source whose parse this is
    directives: tuple[Span, ...] = ()  # the #if lines in the body
    comment: tuple[str, ...] = ()  # the lines above it
    is_template: bool = False

    @property
    def name(self) -> str:
        return self.qualified.rpartition("::")[2]
