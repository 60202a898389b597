"""Reads a function from clang's tree into `code` values. What it does not know, it marks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from migrator.core.span import Span
from migrator.core.workspace import readable
from migrator.cpp.lex.tokens import Token
from migrator.cpp.typed.node import Node
from migrator.cpp.typed.unit import function_key
from migrator.python.translate import code
from migrator.python.translate.checks import evaluated, has_no_effect, thrown
from migrator.python.translate.effects import is_true
from migrator.python.translate.expression_reader import ExpressionReader, converted, routine_id
from migrator.python.translate.switches import Label, as_branches
from migrator.python.translate.value_types import ValueType, declared_type, value_type

_TYPE_DECLARATIONS = ("TYPE_ALIAS_DECL", "TYPEDEF_DECL", "USING_D", "NAMESPACE_ALIAS", "STATIC_ASS")
_NAMED = {"SWITCH_STMT": "a `switch`", "CXX_TRY_STMT": "a `try`", "GOTO_STMT": "a `goto`"}
_NAMED |= {"DO_STMT": "a `do` loop", "FOR_STMT": "a `for` without all three of its parts"}
# Each `else if` opens two. All that prints, stores or follows a routine recurses on its depth.
_MAX_SCOPES = 128


def read_expression(node: Node) -> code.Expression:
    """An expression outside any function, such as the default of an argument."""
    return Reader(node).expression(node)


def extent_of(node: Node) -> Span:
    """The node's range in the file, where a macro counts as standing at its use."""
    extent = node.cursor.extent
    (path, start), (last_path, end) = map(node.tree.expanded, (extent.start, extent.end))
    return Span(path, start, max(start, end) if last_path == path else start)


class Reader(ExpressionReader):
    """Reads one function or lambda. `callees` then lists the project's functions that it calls."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self._span = node, extent_of(node)
        in_project = self._span.path in node.tree.texts
        self._source = node.tree.source(self._span.path) if in_project else None
        every = self._source.comments if self._source else []
        self._comments = [x for x in every if self._span.start < x.start < self._span.end]

    def routine(self) -> code.Routine:
        node, span = self._node, self._span
        closure = self.closure(node)
        directives = tuple(
            Span(span.path, directive.start, directive.end)
            for directive in (self._source.conditions if self._source else ())
            if closure.body.span.start < directive.start < span.end
        )
        if node.kind == "LAMBDA_EXPR":
            key = identity = f"lambda@{span.path}:{span.start}"
            members = node.tree.children(node.cursor.type.get_declaration())
            operators = [Node(node.tree, x) for x in members if x.spelling == "operator()"]
            result = value_type(operators[0].result) if operators else ValueType("other")
        else:
            key, identity, result = function_key(node), routine_id(node), value_type(node.result)
        return code.Routine(
            identity,
            key,
            "" if node.kind == "LAMBDA_EXPR" else node.qualified,
            closure.parameters,
            result,
            closure.body,
            span,
            node.tree.path,
            directives,
            self.comment_above(),
            node.cursor.specialized_template is not None,
        )

    def comment_above(self) -> tuple[str, ...]:
        if not self._source:
            return ()
        text, start = self._source.text, self._span.start
        lines: list[str] = []
        for comment in reversed([x for x in self._source.comments if x.end <= self._span.start]):
            alone = not text[self._source.line_start(comment.start) : comment.start].strip()
            if not (alone and re.fullmatch(r"\n[ \t]*", text[comment.end : start])):
                break
            lines[:0], start = _comment_lines(comment), comment.start
        return tuple(lines)

    def closure(self, node: Node) -> code.Lambda:
        with self._scope():
            declared = [child for child in node.children if child.kind == "PARM_DECL"]
            parameters = tuple(self._declare(x, f"arg{at}") for at, x in enumerate(declared))
            bodies = [x for x in node.children if x.kind in ("COMPOUND_STMT", "CXX_TRY_STMT")]
            span = extent_of(node)
            missing = code.Block(span, (code.Unsupported(span, "a function without a body"),))
            body = self._block(bodies[-1]) if bodies else missing
        return code.Lambda(ValueType("other", "lambda"), parameters, body)

    def anything(self, node: Node) -> code.Code:
        return self.expression(node) if node.is_expression else self._block(node)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        if len(self.scopes) > _MAX_SCOPES:
            raise RecursionError("the function nests its statements too deeply to be followed")
        self.scopes.append({})
        yield
        self.scopes.pop()

    def _declare(self, node: Node, fallback: str = "_") -> code.Variable:
        taken = {variable.name for scope in self.scopes for variable in scope.values()}
        name = node.name or fallback
        while name in taken:
            name += "_"
        variable = self.scopes[-1][node.name] = code.Variable(declared_type(node.type), name)
        return variable

    def _block(self, node: Node) -> code.Block:
        span = extent_of(node)
        statements: list[code.Statement] = []
        with self._scope():
            for child in node.children if node.kind == "COMPOUND_STMT" else [node]:
                place = extent_of(child)
                statements += self._comments_before(place, place.start, bool(statements))
                read = list(self._statements(child, place))
                if self._source and child.kind != "COMPOUND_STMT":
                    statements += self._comments_before(place, self._source.line_end(place.end))
                statements += read
            if node.kind == "COMPOUND_STMT":
                statements += self._comments_before(span, span.end)
        return code.Block(span, tuple(statements))

    def _comments_before(self, place: Span, end: int, spaced: bool = False) -> list[code.Comment]:
        """Take the comments that start before `end`, and a blank line above them if `spaced`."""
        if self._source is None or place.path != self._span.path:
            return []
        taken = [comment for comment in self._comments if comment.start < end]
        del self._comments[: len(taken)]
        above = self._source.text[: taken[0].start if taken else end]
        is_spaced = spaced and above[len(above.rstrip()) :].count("\n") > 1
        lines = tuple(line for comment in taken for line in _comment_lines(comment))
        return [code.Comment(place, ())] * is_spaced + [code.Comment(place, lines)] * bool(lines)

    def _statements(self, node: Node, span: Span) -> Iterator[code.Statement]:
        kind, parts = node.kind, node.children
        if node.bare.kind == "CXX_THROW_EXPR":
            yield thrown(self, node.bare, span)
        elif node.is_expression:
            yield from evaluated(span, self.expression(node))
        elif kind == "COMPOUND_STMT":
            yield self._block(node)
        elif kind == "DECL_STMT":
            for part in parts:
                yield from self._statements(part, span)
        elif kind in ("VAR_DECL", "UNEXPOSED_DECL"):
            yield from self._declaration(node, span)
        elif kind == "RETURN_STMT":
            yield code.Return(span, self.expression(parts[0]) if parts else None)
        elif kind in ("BREAK_STMT", "CONTINUE_STMT"):
            yield code.Jump(span, kind.removesuffix("_STMT").lower())
        elif kind != "NULL_STMT" and not kind.startswith(_TYPE_DECLARATIONS):
            with self._scope():
                found = list(self._compound(node, span))
            yield from found

    def _compound(self, node: Node, span: Span) -> Iterator[code.Statement]:
        kind, parts = node.kind, list(node.children)
        inside: list[code.Code]
        if kind == "IF_STMT":
            while not parts[0].is_expression or self._ends_in_semicolon(parts[0], parts[1]):
                yield from self._statements(parts.pop(0), span)
            condition = self.expression(parts[0])
            then, *otherwise = map(self._block, parts[1:])
            spelled = self._text(extent_of(parts[0]))
            branch = code.If(span, condition, then, next(iter(otherwise), None), spelled)
            yield then if is_true(condition) else branch
        elif kind == "FOR_STMT" and len(parts) == 4 and parts[1].is_expression:
            start = code.Block(span, tuple(self._statements(parts[0], span)))
            condition, step = map(self.expression, parts[1:3])
            yield code.Loop(span, start, condition, step, self._block(parts[3]))
        elif kind == "WHILE_STMT" and parts[0].is_expression:
            yield code.Loop(span, None, self.expression(parts[0]), None, self._block(parts[1]))
        elif kind == "CXX_FOR_RANGE_STMT" and [x.kind for x in parts[:-2]] == ["VAR_DECL"]:
            items = self.expression(parts[1])
            yield code.ForEach(span, self._declare(parts[0]), items, self._block(parts[2]))
        elif kind == "SWITCH_STMT" and len(parts) == 2 and parts[1].kind == "COMPOUND_STMT":
            subject = self.expression(parts[0])
            labelled = [item for child in parts[1].children for item in self._labelled(child)]
            inside = [subject, *(item for item in labelled if isinstance(item, code.Statement))]
            yield as_branches(span, subject, labelled) or code.Unsupported(
                span, "a `switch`", tuple(inside)
            )
        elif kind == "DO_STMT" and parts[1].value == 0 and not _jumps(parts[0]):
            yield self._block(parts[0])
        else:
            why = _NAMED.get(kind, f"a {kind.lower().replace('_', ' ')}")
            inside = []
            for part in parts:
                inside += self._statements(part, span) if "DECL" in part.kind else []
                inside += [] if "DECL" in part.kind or part.is_reference else [self.anything(part)]
            yield code.Unsupported(span, why, tuple(inside))

    def _labelled(self, node: Node) -> Iterator[Label | code.Statement]:
        while node.kind in ("CASE_STMT", "DEFAULT_STMT"):
            *values, node = node.children
            yield Label(tuple(map(self.expression, values)))
        span = extent_of(node)
        yield from self._comments_before(span, span.start)
        yield from self._statements(node, span)

    def _ends_in_semicolon(self, first: Node, second: Node) -> bool:
        """Tells `if (a(); b) c;` from `if (a()) b; else c;`."""
        end, start = extent_of(first), extent_of(second).start
        return self._text(Span(end.path, end.end, start)).strip() == ";"

    def _text(self, span: Span) -> str:
        return readable(self._node.tree.texts.get(span.path, "")[span.start : span.end])

    def _declaration(self, node: Node, span: Span) -> Iterator[code.Statement]:
        bindings = [child for child in node.children if child.kind == "UNEXPOSED_DECL"]
        values = [child for child in node.children if child.is_expression]
        is_sized = node.type.kind.endswith("ARRAY") and "=" not in self._text(span)
        value = self.expression(values[-1]) if values else None
        if is_sized or (node.kind != "VAR_DECL" and not bindings):
            value = code.Unknown(value_type(node.type), f"`{node.name}`", (value,) if value else ())
        if value and has_no_effect(value):
            return
        targets = tuple(map(self._declare, bindings or [node]))
        if bindings:  # They refer to the whole, which is a copy unless it is a reference.
            reference = declared_type(node.type).reference
            for binding, target in zip(bindings, targets, strict=True):
                plain = code.Variable(target.type._replace(reference=reference), target.name)
                self.scopes[-1][binding.name] = plain
            targets = tuple(self.scopes[-1][binding.name] for binding in bindings)
        elif value and targets[0].type.is_number:
            value = converted(value, targets[0].type)
        is_static = not bindings and node.cursor.storage_class.name in ("STATIC", "EXTERN")
        is_fixed = node.type.is_const and not (value and value.variables)
        yield code.Declare(span, targets, value, is_static and not is_fixed)


def _jumps(body: Node) -> bool:
    return any(node.kind in ("BREAK_STMT", "CONTINUE_STMT") for node in body.walk())


def _comment_lines(comment: Token) -> list[str]:
    text = readable(comment.text)
    if text.startswith("//"):
        return [line.rstrip("\\ \r") for line in text.lstrip("/").split("\n")]
    lines = [re.sub(r"^\s*\*? ?", " ", line).rstrip() for line in text[2:-2].split("\n")]
    is_label = text.endswith("=*/")  # names an argument, as in /*dim=*/
    return [] if is_label else [line for line in lines if line]
