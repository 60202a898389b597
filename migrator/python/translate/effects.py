"""Which variables a piece of C++ may change."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.python.translate import code

# In-place methods that change a tensor's sizes, strides or storage, and not only its data.
RESHAPES = re.compile(
    r"(resize|resize_as|set|t|transpose|swap(axes|dims)|(un)?squeeze|as_strided)_(_symint)?"
    r"|set_data|reset|unsafeGetTensorImpl|resize_output\w*"
)
_PARTS_OF = ("at", "front", "back", "value", "operator*", "operator->", "operator[]")


def is_in_place(call: code.Invoke) -> bool:
    """Whether the call writes the data of its first tensor."""
    if not call.operands or call.operands[0].type.kind != "tensor" or call.target:
        return False
    name = call.name.removesuffix("_symint")
    is_assignment = bool(re.fullmatch(r"operator[-+*/&|^]?=", name))
    return is_assignment or name.endswith("_out") or (name.endswith("_") and name[0] != "_")


def root_of(value: code.Expression) -> str:
    """The variable that the expression is, or is a part of; "" for a temporary."""
    match value:
        case code.Variable(name=name):
            return name
        case code.Member(owner=inner) | code.Convert(operand=inner):
            return root_of(inner)
        case code.Operate(operator="[]", operands=(inner, _)) if inner.type.kind != "pointer":
            return root_of(inner)
        case code.Invoke(receiver=code.Expression() as inner):
            is_part = value.name in _PARTS_OF and inner.type.kind in ("list", "optional")
            return root_of(inner) if is_part or is_in_place(value) else ""
    return ""


def assigned(piece: code.Code) -> set[str]:
    """The variables that it may give another value or shape. Declaring one does not count."""
    return {root_of(target) for part in piece.walk() for target in targets_of(part)} - {""}


def targets_of(part: code.Code) -> Iterator[code.Expression]:
    """What this one node, without the nodes inside it, may assign."""
    match part:
        case code.Assign(target=target):
            yield target
        case code.Operate(operator="&", operands=(operand,)):
            yield operand
        case code.Declare(targets=(first, *_), value=code.Expression() as value):
            yield from [value] if first.type.reference == "mutable" else []
        case code.ForEach(target=target, items=items) if target.type.reference == "mutable":
            yield items
        case code.Invoke():
            for index in part.by_reference if not part.is_aten else ():
                passed = part.receiver if index < 0 else part.arguments[index]
                if passed and passed.type.kind != "context":
                    yield passed
            if RESHAPES.fullmatch(part.name) and part.operands:
                yield part.operands[0]
            if part.target:  # An array is passed as a pointer.
                yield from (x for x in part.arguments if x.type.name.endswith("]"))


def without_conversions(value: code.Expression) -> code.Expression:
    while isinstance(value, code.Convert):
        value = value.operand
    return value


def without_copies(value: code.Expression) -> code.Expression:
    """Looks through the copy of an iterator or a lambda, and its conversion to a const one."""
    match without_conversions(value):
        case code.Construct(type_, (inner,)) if type_.kind == "other":
            return without_copies(inner)
        case other:
            return other


def flattened(block: code.Block) -> Iterator[code.Statement]:
    """The statements of the block and of the plain blocks in it, without comments."""
    for statement in block.statements:
        if isinstance(statement, code.Block):
            yield from flattened(statement)
        elif not isinstance(statement, code.Comment):
            yield statement


def own_parts(piece: code.Code) -> Iterator[code.Code]:
    """Like `walk`, but it stays out of lambdas, whose `return` is their own."""
    yield piece
    if not isinstance(piece, code.Lambda | code.Dispatch):
        for part in piece.parts():
            yield from own_parts(part)


def jumps_in(piece: code.Code) -> set[str]:
    """Which of "break" and "continue" leave the piece, rather than a loop inside it."""
    if isinstance(piece, code.Jump):
        return {piece.keyword}
    is_open = isinstance(piece, code.Block | code.If | code.Unsupported)
    return {keyword for part in piece.parts() for keyword in jumps_in(part)} if is_open else set()


def always_raises(block: code.Block | None) -> bool:
    statements = list(flattened(block)) if block else []
    returns = (isinstance(x, code.Return | code.Jump) for y in statements for x in own_parts(y))
    if not statements or any(returns):
        return False
    match statements[-1]:
        case code.If(then=then, otherwise=otherwise):
            return always_raises(then) and always_raises(otherwise)
        case last:
            return isinstance(last, code.Raise)


def is_true(condition: code.Expression, wanted: bool = True) -> bool:
    """Whether the condition is a constant of that truth, as in `TORCH_CHECK(false, ...)`."""
    match condition:
        case code.Convert(operand=operand) if (
            operand.type.kind == "bool" or condition.type.kind == "bool"
        ):
            return is_true(operand, wanted)
        case code.Operate(operator="!", operands=(operand,)):
            return is_true(operand, not wanted)
    return isinstance(condition, code.Constant) and bool(condition.value) == wanted
