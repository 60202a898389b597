"""Carries out a `PythonFile`'s changes with libcst, in the layout of the code around them."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from migrator.core.errors import MigrateError
from migrator.python.editing import Change, Located, deeper

Extent = tuple[tuple[int, int], tuple[int, int]]
_PLAIN_ITEM: dict[type, str] = {cst.Call: "f({})", cst.Dict: "{{{}}}"}


def spliced(path: str, text: str, wanted: Sequence[tuple[Located, Extent, list[Change]]]) -> str:
    try:
        module, places = _parsed(text)
    except cst.ParserSyntaxError as error:
        raise MigrateError(f"{path} cannot be edited: {error.message}") from None
    changes = {_find(places, node, extent, path): edits for node, extent, edits in wanted}
    return module.visit(_Splicer(changes, places)).code


@lru_cache(maxsize=4)
def _parsed(text: str) -> tuple[cst.Module, Mapping[cst.CSTNode, CodeRange]]:
    """An edit is tried before it is made, and several rules try theirs on the same text."""
    wrapper = MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True)
    return wrapper.module, wrapper.resolve(PositionProvider)


def _find(
    places: Mapping[cst.CSTNode, CodeRange], node: Located, extent: Extent, path: str
) -> cst.CSTNode:
    """The libcst node for an `ast` node. Its tuples start inside their parentheses."""
    start, end = extent
    for candidate, place in places.items():
        here = (place.start.line, place.start.column), (place.end.line, place.end.column)
        if isinstance(node, ast.stmt):
            found = isinstance(candidate, cst.BaseSmallStatement | cst.BaseCompoundStatement)
            if found and here[0] == start:
                return candidate
        elif isinstance(candidate, cst.Tuple) and candidate.lpar and isinstance(node, ast.Tuple):
            if (
                places[candidate.lpar[-1]].start.line,
                places[candidate.lpar[-1]].start.column,
            ) == start:
                return candidate
        elif isinstance(candidate, cst.BaseExpression) and here == (start, end):
            return candidate
    raise MigrateError(f"{path}:{node.lineno} cannot be edited; simplify that statement")


class _Splicer(cst.CSTTransformer):
    def __init__(
        self, changes: Mapping[cst.CSTNode, list[Change]], places: Mapping[cst.CSTNode, CodeRange]
    ) -> None:
        self._changes, self._places = changes, places
        self._changed_lines = {places[node].start.line for node in changes}

    def on_visit(self, node: cst.CSTNode) -> bool:
        """Most statements hold no change, and need not be copied node by node."""
        if not isinstance(node, cst.SimpleStatementLine):
            return True
        place = self._places[node]
        return not self._changed_lines.isdisjoint(range(place.start.line, place.end.line + 1))

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        changes = self._changes.get(original_node, [])
        for change in (x for x in changes if x.action == "spread"):
            updated_node = _spread(updated_node, change.indent or "")
        # From the back, so that the indices of those still to come hold.
        for change in sorted(changes, key=lambda change: change.item)[::-1]:
            if change.action in ("add", "drop"):
                updated_node = _with_item(updated_node, change)
            elif change.action == "replace" and isinstance(updated_node, cst.BaseExpression):
                updated_node = cst.parse_expression(change.code)
        if changes and isinstance(updated_node, cst.BaseCompoundStatement):
            return cst.FlattenSentinel(_statements(updated_node, changes))
        if isinstance(updated_node, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            return self._line(original_node, updated_node)
        return updated_node

    def _line(self, original: Any, updated: Any) -> Any:
        """`a; b` and the body of `if c: a` become lines of their own, to take neighbours."""
        changes = [self._changes.get(small, []) for small in original.body]
        if not any(changes):
            return updated
        lines = [
            cst.SimpleStatementLine([small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])
            for small in updated.body
        ]
        lines[0] = lines[0].with_changes(leading_lines=getattr(updated, "leading_lines", ()))
        lines[-1] = lines[-1].with_changes(trailing_whitespace=updated.trailing_whitespace)
        body = [x for line, own in zip(lines, changes, strict=True) for x in _statements(line, own)]
        is_suite = isinstance(updated, cst.SimpleStatementSuite)
        return cst.IndentedBlock(body) if is_suite else cst.FlattenSentinel(body)


def _statements(statement: Any, changes: Sequence[Change]) -> list[Any]:
    """The blank lines and comments above a statement stay above what goes before it."""

    def parsed(action: str) -> list[Any]:
        codes = (change.code for change in changes if change.action == action)
        return [node for code in codes for node in cst.parse_module(code + "\n").body]

    replaced = any(change.action == "replace" for change in changes)
    middle = parsed("replace") if replaced else [statement.with_changes(leading_lines=())]
    after = parsed("after")
    first_code = next((change.code for change in changes if change.action == "after"), "")
    if blank := len(first_code) - len(first_code.lstrip("\n")):
        after[0] = after[0].with_changes(leading_lines=[cst.EmptyLine(indent=False)] * blank)
    found = [*parsed("before"), *middle, *after]
    return [x.with_changes(leading_lines=statement.leading_lines) for x in found[:1]] + found[1:]


def _spread(node: Any, indent: str) -> Any:
    inner, outer = (
        cst.ParenthesizedWhitespace(last_line=cst.SimpleWhitespace(space))
        for space in (deeper(indent), indent)
    )
    if isinstance(node, cst.Call):
        args = [
            _parenthesised(x).with_changes(comma=cst.Comma(whitespace_after=inner))
            for x in node.args
        ]
        args[-1] = args[-1].with_changes(comma=cst.Comma(whitespace_after=outer))
        return node.with_changes(args=args, whitespace_before_args=inner)
    elements = [x.with_changes(comma=cst.Comma(whitespace_after=inner)) for x in node.elements]
    elements[-1] = elements[-1].with_changes(comma=cst.Comma())
    left, right = ("lbracket", "rbracket") if isinstance(node, cst.List) else ("lbrace", "rbrace")
    brackets = {
        left: getattr(node, left).with_changes(whitespace_after=inner),
        right: getattr(node, right).with_changes(whitespace_before=outer),
    }
    return node.with_changes(elements=elements, **brackets)


def _with_item(node: Any, change: Change) -> Any:
    if isinstance(node, cst.FunctionDef):
        params, _ = _changed(list(node.params.params), _item(node, change), change, None)
        return node.with_changes(params=node.params.with_changes(params=params))
    if isinstance(node, cst.Call):
        args = [_parenthesised(argument) for argument in node.args]
        return node.with_changes(args=_changed(args, _item(node, change), change, None)[0])
    field = next(name for name in ("rbracket", "rbrace", "rpar") if hasattr(node, name))
    closer = getattr(node, field)
    inner = (closer[0] if closer else None) if field == "rpar" else closer
    gap = inner.whitespace_before if inner else cst.SimpleWhitespace("")
    elements, gap = _changed(list(node.elements), _item(node, change), change, gap)
    if inner:
        inner = inner.with_changes(whitespace_before=gap)
        closer = [inner, *closer[1:]] if field == "rpar" else inner
    return node.with_changes(elements=elements, **{field: closer})


def _parenthesised(argument: cst.Arg) -> cst.Arg:
    """A generator may do without parentheses only while it is the one argument."""
    if isinstance(argument.value, cst.GeneratorExp) and not argument.value.lpar:
        value = argument.value.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
        return argument.with_changes(value=value)
    return argument


def _item(container: Any, change: Change) -> Any:
    if change.action == "drop":
        return None
    if isinstance(container, cst.FunctionDef):
        function: Any = cst.parse_statement(f"def f({change.code}): ...")
        return function.params.params[0]
    holder: Any = cst.parse_expression(_PLAIN_ITEM.get(type(container), "[{}]").format(change.code))
    return (holder.args if isinstance(holder, cst.Call) else holder.elements)[0]


def _changed(items: list[Any], new: Any, change: Change, gap: Any) -> tuple[list[Any], Any]:
    """`gap` is the space before the closing bracket, or None where the last item holds it."""
    index = change.item
    if new is None:
        gone = items.pop(index)
        if items and index == len(items) and gap is not None:
            kept = items[-1].comma.whitespace_after
            if all(isinstance(x, cst.ParenthesizedWhitespace) for x in (kept, gap)):
                gap = gap.with_changes(first_line=kept.first_line)
            items[-1] = items[-1].with_changes(comma=gone.comma)
        return items, gap
    if index < 0:
        return [new, *items], gap
    old = items[index]
    space: Any = cst.SimpleWhitespace(" ")
    if change.indent is not None:
        space = cst.ParenthesizedWhitespace(last_line=cst.SimpleWhitespace(change.indent))
    has_comma = isinstance(old.comma, cst.Comma)
    own = next(
        (x for x in ("whitespace_after_arg", "whitespace_after_param") if hasattr(old, x)), ""
    )
    in_bracket = gap is not None and index == len(items) - 1
    after = gap if in_bracket else old.comma.whitespace_after if has_comma else getattr(old, own)
    if all(isinstance(x, cst.ParenthesizedWhitespace) for x in (space, after)):
        # A comment at the end of the line stays with its item.
        space = space.with_changes(first_line=after.first_line)
        after = after.with_changes(first_line=cst.TrailingWhitespace())
    if in_bracket:
        new, gap = new.with_changes(comma=old.comma), after
    elif has_comma:
        new = new.with_changes(comma=cst.Comma(whitespace_after=after))
    else:
        new, old = (
            new.with_changes(**{own: after}),
            old.with_changes(**{own: cst.SimpleWhitespace("")}),
        )
    items[index : index + 1] = [old.with_changes(comma=cst.Comma(whitespace_after=space)), new]
    return items, gap
