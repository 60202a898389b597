"""Restates simple C++ conditions on an op's arguments in Python."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

from migrator.api import PRECEDENCE, CannotPort, Run, string_value
from migrator_rules.lift.determinism.guards import Guard
from migrator_rules.lift.determinism.outline import Body, Range, parameters, words

Lazy = Callable[[], str]  # gives a Python expression, or raises CannotPort
ENABLED = "torch.are_deterministic_algorithms_enabled()"
FLAGS = {
    "deterministicAlgorithms": ENABLED,
    "deterministicAlgorithmsWarnOnly": "torch.is_deterministic_algorithms_warn_only_enabled()",
}
_OPERATORS = {"&&": "and", "||": "or"} | {x: x for x in ("==", "!=", "<", ">", "<=", ">=", *"+-*")}
_METHODS = {
    **{name: f"{{}}.{name}()" for name in ("numel", "dim", "is_floating_point", "is_complex")},
    **{name: f"{{}}.{name}" for name in ("is_cuda", "is_cpu", "is_mps", "dtype")},
    **dict.fromkeys(("defined", "has_value"), "({} is not None)"),
    **dict.fromkeys(("contiguous", "value"), "{}"),
    "ndimension": "{}.dim()",
    "scalar_type": "{}.dtype",
    "size": "len({})",
    "empty": "(len({}) == 0)",
}
_DTYPES = {"Half": "float16", "BFloat16": "bfloat16", "Float": "float32", "Double": "float64"}
_DTYPES |= {"Int": "int32", "Long": "int64", "Bool": "bool", "Byte": "uint8"}
_WRITES = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "<<=", ">>=", "++", "--"})
_OPPOSITES = [(ast.Eq, ast.NotEq), (ast.Is, ast.IsNot)]


class Frame:
    """One C++ function, with the Python expressions that its parameters stand for."""

    def __init__(self, run: Run, body: Body, arguments: Sequence[Lazy]) -> None:
        self.run, self.body = run, body
        declared = [words(run, each) for each in parameters(run, body.parameters)]
        self._types = {each[-1]: each[:-1] for each in declared}
        self._values = {each[-1]: value for each, value in zip(declared, arguments, strict=False)}

    def tensors(self) -> list[Lazy]:
        plain = (x for x, kind in self._types.items() if "Tensor" in kind and "<" not in kind)
        return [self._values[name] for name in plain if name in self._values]

    def passed_at(self, opener: int) -> list[Lazy]:
        return [partial(self.value, each) for each in self.run.split(opener)]

    def condition(self, guard: Guard) -> str:
        tests = [("" if wanted else "not ") + self._truth(each) for each, wanted in guard.tests]
        return ("not " if guard.is_exit else "") + f"({' and '.join(tests) or True})"

    def value(self, tokens: Range) -> str:
        run, (first, last) = self.run, tokens
        signs, at = [], first
        while at <= last:
            if at > first and run.text(at) in PRECEDENCE and run.text(at - 1) not in PRECEDENCE:
                signs.append(at)
            at = max(run.partner.get(at, at), at) + 1
        if signs:
            at = min(reversed(signs), key=lambda each: PRECEDENCE[run.text(each)])
            side = self._truth if run.text(at) in ("&&", "||") else self.value
            if sign := _OPERATORS.get(run.text(at)):
                return f"({side((first, at - 1))} {sign} {side((at + 1, last))})"
        elif run.text(first) == "!":
            return f"(not {self._truth((first + 1, last))})"
        elif run.text(first) == "-":
            return f"(-{self.value((first + 1, last))})"
        elif found := self._postfix(tokens):
            return found
        raise CannotPort(f"`{spelled(run, tokens)}`")

    def _truth(self, tokens: Range) -> str:
        is_optional = "optional" in self._types.get(" ".join(words(self.run, tokens)), ())
        return f"({self.value(tokens)} is not None)" if is_optional else self.value(tokens)

    def _postfix(self, tokens: Range) -> str | None:
        run, (first, last) = self.run, tokens
        if run.partner.get(last) == first and run.text(first) == "(":
            return self.value((first + 1, last - 1))
        match words(run, tokens):
            case [_]:
                return self._single(first)
            case [*_, "globalContext", "(", ")", ".", flag, "(", ")"]:
                return FLAGS.get(flag)
            case ["at" | "c10" | "torch", "::", *_, name] if name.removeprefix("k") in _DTYPES:
                return f"torch.{_DTYPES[name.removeprefix('k')]}"
            case [*_, ".", "device" | "type", "(", ")", ".", test, "(", ")"] if "is_" in test:
                return (
                    _METHODS[test].format(self.value((first, last - 8)))
                    if test in _METHODS
                    else None
                )
            case [*_, "." | "->", "size", "(", axis, ")"] | [
                *_,
                "." | "->",
                "size",
                "(",
                "-",
                axis,
                ")",
            ]:
                opener = run.partner[last]
                axis = self.value((opener + 1, last - 1))
                return f"{self.value((first, opener - 3))}.size({axis})"
            case [*_, "." | "->", method, "(", ")"] if method in _METHODS:
                return _METHODS[method].format(self.value((first, last - 4)))
        return None

    def _single(self, at: int) -> str | None:
        word, kind = self.run.text(at), self.run.kind(at)
        if kind == "string":
            return repr(string_value(word)) if word.isascii() else None
        if kind == "number":
            digits = word.rstrip("uUlL")
            return digits if digits == "0" or (digits.isdigit() and digits[0] != "0") else None
        return word.title() if word in ("true", "false") else self._variable(word, at)

    def _variable(self, name: str, at: int) -> str | None:
        """A parameter or a local variable that has had only one value so far."""
        run = self.run
        uses = (x for x in range(self.body.brace, at) if run.text(x) == name)
        writes = [x for x in uses if run.text(x + 1) in _WRITES or run.text(x - 1) in ("++", "--")]
        if name in self._types:
            return self._values[name]() if name in self._values and not writes else None
        if len(writes) != 1 or run.text(writes[0] + 1) != "=":
            return None
        kind = run.text(writes[0] - 1)
        if kind not in ("&", ",") and not run.is_name(writes[0] - 1):
            return None
        value = writes[0] + 2, run.operand_end(writes[0] + 2, 0)
        in_loop_head = "for" in words(run, (max(writes[0] - 4, 0), writes[0]))
        if in_loop_head or value[1] >= at:
            return None
        return self._truth(value) if kind == "bool" else self.value(value)


def spelled(run: Run, tokens: Range) -> str:
    part = run.tokens[tokens[0] : tokens[1] + 1]
    gaps = [" " if a.end < b.start else "" for a, b in pairwise(part)]
    return "".join(token.text + gap for token, gap in zip(part, [*gaps, ""], strict=False))


def conjuncts(condition: ast.expr, wanted: bool = True) -> Iterator[ast.expr]:
    """The condition as parts that must all hold, with `not` taken inwards."""
    match condition:
        case ast.UnaryOp(op=ast.Not()):
            yield from conjuncts(condition.operand, not wanted)
        case ast.BoolOp() if isinstance(condition.op, ast.And) == wanted:
            for part in condition.values:
                yield from conjuncts(part, wanted)
        case ast.Compare(ast.Constant(value), [ast.IsNot()], [ast.Constant(None)]):
            yield from conjuncts(ast.Constant(value is not None), wanted)
        case ast.Constant() if bool(condition.value) == wanted:
            return
        case ast.Constant():
            yield ast.Constant(False)
        case _:
            yield condition if wanted else _opposite(condition)


def _opposite(condition: ast.expr) -> ast.expr:
    match condition:
        case ast.Compare(
            ast.Call(ast.Attribute(attr="numel" | "size")) as count,
            [ast.Eq()],
            [ast.Constant(0) as zero],
        ):
            return ast.Compare(count, [ast.Gt()], [zero])
        case ast.Compare(left, [sign], right):
            for pair in _OPPOSITES:
                if isinstance(sign, pair):
                    return ast.Compare(left, [pair[isinstance(sign, pair[0])]()], right)
    return ast.UnaryOp(ast.Not(), condition)
