"""Makes a C++ function of a stretch of statements, and puts a call of it in their place."""

from __future__ import annotations

import dataclasses
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from migrator.api import CannotPort, Span, lex
from migrator.api.python import APPLY, ValueType, code, effects
from migrator_rules.lift.host_code import AutogradClass
from migrator_rules.lift.kernels.context_uses import ContextUses
from migrator_rules.lift.kernels.printer import returns_one_tensor
from migrator_rules.lift.kernels.private_ops import adapted, can_cross, cpp_type
from migrator_rules.lift.kernels.stretches import Stretch, Stretches
from migrator_rules.lift.program import calls_in

_VOID = ValueType("void", "void")
_NO_STABLE_FORM = ("torch::autograd::", "at::autocast::")
_READS_DATA = re.compile(r"data|accessor|storage|item")
_ALIASES = re.compile(r"(?m)^[ \t]*((?:using|typedef|namespace)\s[^;{}]*;)")


class Outlined(NamedTuple):
    definitions: tuple[str, ...]  # C++: what it needs of its class, then the function
    kernel: str  # as in `PrivateOp`
    kept: tuple[Span, ...]  # the old code that the definitions repeat
    call: code.Statement


class Outliner:
    """`in_python` holds the names of the functions that will be gone from the C++."""

    def __init__(
        self,
        stretches: Stretches,
        owner: AutogradClass | None,
        forward: code.Routine | None,
        in_python: set[str],
    ) -> None:
        self._stretches, self._routine = stretches, stretches.routine
        self._owner, self._forward, self._in_python = owner, forward, in_python
        self._text = stretches.source.text

    def outline(self, stretch: Stretch, name: str, identity: str) -> Outlined:
        """Raises `CannotPort` if the statements need what only Python will have."""
        whole = code.Block(stretch.span, stretch.statements)
        uses = ContextUses(self._stretches, stretch, self._forward)
        text, given = uses.as_parameters(self._without(stretch.span, uses.saves))
        words = set(re.findall(r"\w+", re.sub(r'//.*|"(\\.|[^"\\])*"', "", text)))
        # A tensor from `from_blob` may point into variables that end with the new function.
        gone = {"apply", "from_blob", *self._in_python}
        gone |= {self._owner.name} if self._owner else set()
        calls = (x.qualified for x in calls_in(whole) if not x.receiver)
        if words & gone or any(x == APPLY or x.startswith(_NO_STABLE_FORM) for x in calls):
            raise CannotPort("statements that need autograd")
        last: list[code.Statement] = []
        if uses.computed and stretch.returns:
            text, stretch, last = self._with_result_as_output(text, stretch)
        stretch = stretch._replace(
            outputs=(
                *stretch.outputs,
                *(x for x in uses.computed if x.name not in {y.name for y in stretch.outputs}),
            )
        )
        changed = effects.assigned(whole) | {x.name for x in stretch.outputs}
        for variable in stretch.inputs:
            spelled = self._stretches.spelled(variable)
            in_python = (*given.values(), *uses.saves)
            if spelled in words or not any(variable.name in x.variables for x in in_python):
                given[spelled] = self._checked(variable, changed)
        parameters = [
            code.Variable(_passed(value, changed), spelled) for spelled, value in given.items()
        ]
        result = self._result(stretch)
        lines = [*self._preamble(stretch), text, *self._last_line(stretch)]
        listed = ", ".join(f"{cpp_type(x.type)} {x.name}" for x in parameters)
        storage = "static" if stretch.span.path == self._routine.source else "inline"
        body = "\n".join(_indented("\n".join(lines), self._step()))
        function = f"{storage} {cpp_type(result)} {name}({listed}) {{\n{body}\n}}"
        members = list(self._members(words))
        scope = self._routine.qualified.split("::")[: -2 if self._owner else -1]
        kernel = adapted("::".join([*scope, name]), parameters, result)
        call = code.Invoke(result, name, None, tuple(given.values()), target=identity)
        definitions = (*map(self._written, members), function)
        use = self._use(stretch, call)
        steps = (use, *uses.saves, *last) if uses.computed else (*uses.saves, use)
        return Outlined(
            definitions, kernel, (stretch.span, *members), code.Block(stretch.span, steps)
        )

    def _with_result_as_output(
        self, text: str, stretch: Stretch
    ) -> tuple[str, Stretch, list[code.Statement]]:
        """The stretch assigns its result to a variable, and leaves the `return` to Python."""
        name = "result"
        while name in self._stretches.names(self._routine.span):
            name += "_"
        result = code.Variable(self._routine.result._replace(reference=""), name)
        # A lambda in the returned value may have a `return` of its own.
        own = self._stretches.words(stretch.statements[-1].span).count("return")
        keyword = [x for x in lex(text).code.tokens if x.text == "return"][-own]
        text = f"{text[: keyword.start]}{cpp_type(result.type)} {name} ={text[keyword.end :]}"
        return (
            text,
            stretch._replace(returns=False, outputs=(result,)),
            [self._return(stretch, result)],
        )

    def _without(self, span: Span, statements: Sequence[code.Statement]) -> str:
        text = self._written(span)
        for statement in statements:
            words = r"\s*".join(map(re.escape, self._stretches.words(statement.span)))
            text = re.sub(rf"\s*(?<![\w.>]){words}\s*;", "", text, count=1)
        return text

    def _written(self, span: Span) -> str:
        """The text without its indentation, and with the comment that ends its last line."""
        comment = re.match(r"[ \t]*//.*", self._text[span.end :])
        lines = self._text[span.start : span.end + (comment.end() if comment else 0)].split("\n")
        lines[0] = self._stretches.source.indent(span.start) + lines[0]
        plain = textwrap.dedent("\n".join("" if x.startswith("#") else x for x in lines))
        pairs = zip(lines, plain.split("\n"), strict=True)
        return "\n".join(old if old.startswith("#") else new for old, new in pairs)

    def _step(self) -> str:
        """One level of the project's indentation."""
        body, source = self._routine.body, self._stretches.source
        inner = source.indent(body.statements[0].span.start) if body.statements else ""
        return inner.removeprefix(source.indent(body.span.end - 1)) or "  "

    def _checked(self, variable: code.Variable, changed: set[str]) -> code.Variable:
        type_ = variable.type
        is_input = self._routine.name != "backward" and variable in self._routine.parameters
        # An op's list cannot hold an undefined tensor, as those of gradients and saved tensors may.
        may_have_gaps = type_.kind == "list" and type_.holds("tensor") and not is_input
        is_output = type_.reference == "mutable" and type_.kind != "tensor"
        if not can_cross(type_) or may_have_gaps or (is_output and variable.name in changed):
            raise CannotPort(f"an op cannot take `{variable.name}`")
        return variable

    def _result(self, stretch: Stretch) -> ValueType:
        types = tuple(x.type._replace(reference="") for x in stretch.outputs)
        if stretch.returns:
            return self._routine.result
        return ValueType("tuple", items=types) if len(types) > 1 else (*types, _VOID)[0]

    def _preamble(self, stretch: Stretch) -> Iterator[str]:
        """The names that the function gave to types and constants before the stretch."""
        start = self._routine.body.span.start
        aliases = _ALIASES.finditer(self._text, start, stretch.span.start)
        yield from dict.fromkeys(alias[1] for alias in aliases)
        yield from map(self._written, stretch.constants)

    def _last_line(self, stretch: Stretch) -> list[str]:
        names = ", ".join(map(self._stretches.spelled, stretch.outputs))
        if len(stretch.outputs) > 1:
            return [f"return {{{names}}};"]
        return [f"return {names};"] if names else []

    def _members(self, words: set[str]) -> Iterator[Span]:
        """The members of the Function that the words name, and those that these name in turn."""
        members = self._owner.members if self._owner else ()
        needed = [span for name, span in members if name in words]
        for span in needed:
            named = set(self._stretches.words(span))
            if named & {"forward", "backward", "apply"} or span.path != self._routine.span.path:
                raise CannotPort("statements that need their class")
            needed += [x for name, x in members if name in named and x not in needed]
        run = self._stretches.source.code
        for span in sorted(needed, key=lambda x: (self._text[x.end - 1] == "}", x)):
            last = run.index_at(span.end - 1)
            yield span._replace(end=run.tokens[last + (run.text(last + 1) == ";")].end)

    def _return(self, stretch: Stretch, value: code.Expression) -> code.Return:
        if self._forward and returns_one_tensor(self._routine):
            first = code.Operate(value.type.items[0], "[]", (value, code.Constant(value.type, 0)))
            value = code.Construct(value.type, (first,), is_literal=True)
        return code.Return(stretch.span, value)

    def _use(self, stretch: Stretch, call: code.Invoke) -> code.Statement:
        span, outputs = stretch.span, stretch.outputs
        if stretch.returns:
            return self._return(stretch, call)
        if not outputs:
            return code.Evaluate(span, call)
        if not set(outputs) & set(stretch.inputs):
            plain = (code.Variable(x.type._replace(reference=""), x.name) for x in outputs)
            return code.Declare(span, tuple(plain), call)
        every = tuple(range(len(outputs)))
        tie = code.Invoke(call.type, "std::tie", None, outputs, by_reference=every)
        return code.Evaluate(span, code.Assign(call.type, tie if every[1:] else outputs[0], call))


def touches_data(stretch: Stretch) -> bool:
    """False if it is sure to reach tensors only through ATen's ops and queries."""
    for part in (x for statement in stretch.statements for x in statement.walk()):
        match part:
            case code.Dispatch() | code.Outer(is_mutable=True) | code.Declare(is_static=True):
                return True
            case code.Invoke() if part.target or _READS_DATA.search(part.name):
                return True
    return stretch.has_branches


def _passed(value: code.Expression, changed: set[str]) -> ValueType:
    """By value if the statements may change it, or may hand it to a function that could."""
    is_copied = isinstance(value, code.Variable) and value.name in changed
    is_small = value.type.kind not in ("tensor", "optional", "list", "string", "scalar")
    is_small |= "Ref<" in value.type.name
    return value.type._replace(reference="" if is_copied or is_small else "const")


def _indented(text: str, step: str) -> Iterator[str]:
    return (step + line if line and not line.startswith("#") else line for line in text.split("\n"))


def with_calls(routine: code.Routine, calls: list[tuple[Stretch, code.Statement]]) -> code.Routine:
    """The function with each call in the place of its stretch."""
    passed = {variable for stretch, _ in calls for variable in stretch.inputs}

    def rewritten(piece: Any) -> Any:
        match piece:
            case code.Declare(targets=(target,), value=None) if target in passed:
                return dataclasses.replace(piece, value=code.Construct(target.type, ()))
            case code.Block():
                statements = list(piece.statements)
                for span, call in ((x.span, call) for x, call in calls if x.block is piece):
                    statements = _replaced(statements, piece, span, call)
                return code.Block(piece.span, tuple(map(rewritten, statements)))
        return piece.map(rewritten) if isinstance(piece, code.Statement) else piece

    body = rewritten(routine.body)
    repeated = {span for stretch, _ in calls for span in stretch.constants}
    mentions = [x.name for x in body.walk() if isinstance(x, code.Variable)]

    def pruned(piece: Any) -> Any:
        if isinstance(piece, code.Declare) and piece.span in repeated:
            is_used = mentions.count(piece.targets[0].name) > 1
            return piece if is_used else code.Block(piece.span, ())
        return piece.map(pruned) if isinstance(piece, code.Statement) else piece

    left = tuple(x for x in routine.directives if not any(y.span.covers(x) for y, _ in calls))
    return dataclasses.replace(routine, body=pruned(body), directives=left)


def _replaced(
    statements: list[code.Statement], block: code.Block, span: Span, call: code.Statement
) -> list[code.Statement]:
    """A comment has the span of the statement below it, or that of its block if it is last."""
    before, after = [], []
    for statement in statements:
        start = statement.span.start
        if start >= span.end or statement.span == block.span:
            after.append(statement)
        elif start < span.start or (start == span.start and isinstance(statement, code.Comment)):
            before.append(statement)
    return [*before, call, *after]
