"""A resolved call: of a function, a method, an operator or a constructor."""

from __future__ import annotations

import re
from typing import NamedTuple

from migrator.core.finding import span_of
from migrator.core.lazy import lazy
from migrator.core.span import EXPRESSION, Span
from migrator.cpp.lex.run import PRECEDENCE, UNARY
from migrator.cpp.typed import placing
from migrator.cpp.typed.node import FUNCTIONS, Node
from migrator.cpp.typed.placing import Site
from migrator.cpp.typed.types import Type

_OPERATOR = re.compile(r"operator\s*([^\w\s]+)")
_TYPE_REFERENCES = ("TYPE_REF", "TEMPLATE_REF", "NAMESPACE_REF")


class _Layout(NamedTuple):
    span: Span | None = None
    name: Span | None = None
    template: Span | None = None
    brackets: Span | None = None
    receiver: Span | None = None
    arrow: bool = False
    args: tuple[Span | None, ...] | None = None


def _template_span(site: Site, opener: int, close: int | None) -> Span | None:
    """The text between the angle brackets. The closing token may be the `>>` of `f<A<B>>`."""
    if close is None or site.run.text(close) == ">":
        return site.span(opener + 1, (close or 0) - 1)
    span = site.span(opener + 1, close)
    return span._replace(end=span.end - 1) if span else None


class Call:
    """In an f-string, a call is a hole for its own rewritten text.

    `form` is "function", "method", "operator", "constructor" or "conversion". An operator that is
    a member has its left operand as `receiver`. `args` holds only what the code passes.
    """

    is_expression = True

    def __init__(self, node: Node, callee: Node) -> None:
        self.node, self.callee = node, callee
        self.name = callee.name if "operator" in callee.name else callee.name.partition("<")[0]
        symbol = _OPERATOR.fullmatch(self.name)
        self.operator = symbol[1] if symbol else ""
        self._member = callee.kind != "FUNCTION_DECL" and not callee.cursor.is_static_method()
        self._reference = self._find_reference()
        self.form = self._find_form()

    @classmethod
    def of(cls, node: Node) -> Call | None:
        callee = node.declaration
        return cls(node, callee) if callee and callee.kind in FUNCTIONS else None

    def __repr__(self) -> str:
        return f"Call({self.qualified})"

    def __str__(self) -> str:
        return span_of(self).hole(EXPRESSION)

    def _find_reference(self) -> Node | None:
        """The child that names the callee."""
        if self.callee.kind == "CONSTRUCTOR":
            return None
        for child in self.node.children[: 2 if self.operator else 1]:
            while child.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(child.children) == 1:
                child = child.children[0]
            named = child.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR")
            if named and (not self.operator or child.declaration == self.callee):
                return child
        return None

    def _find_form(self) -> str:
        if self.callee.kind == "CONSTRUCTOR":
            return "constructor"
        if self.callee.kind == "CONVERSION_FUNCTION":
            return "conversion"
        if self._reference and self._reference.kind == "MEMBER_REF_EXPR":
            return "method"
        return "operator" if self.operator else "function"

    # Meaning

    @property
    def qualified(self) -> str:
        """Such as "at::zeros", "at::TensorBase::size" or "c10::Device::Device"."""
        return self.callee.qualified

    @property
    def type(self) -> Type:
        return self.node.type

    @lazy
    def _passed(self) -> list[Node]:
        """The arguments that the code passes; a default argument has no place in any file."""
        node = self.node
        cursors = (argument for argument in node.cursor.get_arguments() if argument is not None)
        passed = (Node(node.tree, cursor, node) for cursor in cursors)
        # The call's children are the same nodes, and the walk has already worked them out.
        children = {child: child for child in node.children}
        return [argument for x in passed if (argument := children.get(x, x)).file]

    @lazy
    def _receiver(self) -> Node | None:
        if self.form == "operator":
            return self._passed[0] if self._member else None
        if self._reference and self._reference.kind == "MEMBER_REF_EXPR":
            return next((node for node in self._reference.children if node.is_expression), None)
        return None

    @lazy
    def _args(self) -> list[Node]:
        return self._passed[1:] if self.form == "operator" and self._member else self._passed

    @lazy
    def receiver(self) -> Node | None:
        layout = self._layout
        return self._receiver.placed(layout.receiver, layout.arrow) if self._receiver else None

    @lazy
    def args(self) -> list[Node]:
        spans = self._layout.args
        if spans is None:  # a macro may supply them from somewhere else
            whole = self._layout.span
            outside = (whole and not (arg.span and whole.covers(arg.span)) for arg in self._args)
            return [
                a.placed(None) if out else a for a, out in zip(self._args, outside, strict=True)
            ]
        return [arg.placed(span) for arg, span in zip(self._args, spans, strict=True)]

    @property
    def operands(self) -> list[Node]:
        """The receiver, if there is one, and the arguments."""
        return [self.receiver, *self.args] if self.receiver else self.args

    def argument(self, name: str) -> Node | None:
        """What the code passes for the parameter of that name."""
        pairs = zip(self.callee.params, self.args, strict=False)
        return next((arg for param, arg in pairs if param.name == name), None)

    @lazy
    def converted(self) -> Node | None:
        """The operand, if this is a conversion or a copy that the code does not spell."""
        if self.form == "conversion":
            return self._receiver
        if self.form != "constructor" or len(self._passed) != 1 or self.spells_type:
            return None
        only = self._passed[0]
        return only if only.cursor.extent.start == self.node.cursor.extent.start else None

    @property
    def _cast(self) -> Node | None:
        """The `T(x)` around a constructor's call with one argument."""
        outer = next((n for n in self.node.ancestors() if n.kind != "UNEXPOSED_EXPR"), None)
        return outer if outer and outer.kind == "CXX_FUNCTIONAL_CAST_EXPR" else None

    @property
    def spells_type(self) -> bool:
        """Whether a constructor's call names its type, as `T(x)` and `T{x}` do."""
        first = self.node.children[0] if self.node.children else None
        return bool(self._cast or (first and first.kind in _TYPE_REFERENCES))

    # Place

    @lazy
    def anchor(self) -> Span | None:
        """The callee's name or the operator, if the project spells it."""
        if self.form == "conversion" and self._receiver:
            return self._receiver.written.anchor
        named = self._reference or (self._cast if self.form == "constructor" else None)
        return (named or self.node).anchor

    @property
    def span(self) -> Span | None:
        """Of `T name(a, b)`, the part from `name` on."""
        return self.converted.span if self.converted else self._layout.span

    @property
    def name_span(self) -> Span | None:
        """The name as written, with its namespaces."""
        return self._layout.name

    @property
    def template_span(self) -> Span | None:
        """The text between `<` and `>`."""
        return self._layout.template

    @property
    def brackets(self) -> Span | None:
        """The arguments with the brackets around them."""
        return self._layout.brackets

    @lazy
    def _layout(self) -> _Layout:
        site = placing.site_of(self.node.tree, self.anchor)
        if site is None or self.converted:
            return _Layout(receiver=self._receiver.span if self._receiver else None)
        if self.form == "operator" and site.run.text(site.at) != "operator":
            return self._operator_layout(site)
        return self._named_layout(site)

    def _named_layout(self, site: Site) -> _Layout:
        run, at = site.run, site.at
        if self.form == "constructor":
            at += run.text(at) == "::"
            while run.text(at + 1) == "::":
                at += 2
        first = run.name_start(at)
        close = run.closing_angle(at + 1, sure=self.form != "constructor")
        opener = at if run.text(at) == "{" else run.skip((close or at) + 1) + 1
        if run.text((close or at) + 1) != "<<<" and run.text(at) != "{":
            opener = (close or at) + 1
        layout = _Layout(name=site.span(first, at), template=_template_span(site, at + 1, close))
        if run.text(opener) not in ("(", "{") or opener not in run.partner:
            return layout
        last = run.partner[opener]
        layout = layout._replace(brackets=site.span(opener, last), args=self._split(site, opener))
        if self.form == "method" and self._receiver and self._receiver.kind != "CXX_THIS_EXPR":
            dot = first - 1 - (run.text(first - 1) == "template")
            if run.text(dot) not in (".", "->"):
                return layout
            first = self._receiver_start(site, dot - 1)
            receiver = placing.operand(self._receiver, site, first, dot - 1, UNARY)
            if receiver is None:
                return layout
            layout = layout._replace(receiver=receiver, arrow=run.text(dot) == "->")
        return layout._replace(span=site.span(first, last))

    def _receiver_start(self, site: Site, last: int) -> int:
        lexical = site.run.postfix_start(last)
        reported = placing.start_before(self.node, site, last)
        # Tokens alone cannot tell `(f)(x).y()` from the cast in `(T)(x).y()`.
        return lexical if reported is None else min(reported, lexical)

    def _split(self, site: Site, opener: int) -> tuple[Span | None, ...] | None:
        parts = site.run.split(opener)
        if len(parts) != len(self._args):
            return None
        return tuple(site.span(first, last) for first, last in parts)

    def _operator_layout(self, site: Site) -> _Layout:
        run, at, passed = site.run, site.at, self._passed
        if self.operator in ("[]", "()"):
            opener = min(at, run.partner.get(at, at))
            first, last = self._receiver_start(site, opener - 1), run.partner.get(opener, -1)
            receiver = placing.operand(passed[0], site, first, opener - 1, UNARY)
            span = site.span(first, last) if receiver else None
            args = self._split(site, opener)
            return _Layout(span, brackets=site.span(opener, last), receiver=receiver, args=args)
        if self.operator == "->":
            span = site.span(self._receiver_start(site, at - 1), at - 1)
            return _Layout(span, receiver=span)
        if self.operator in ("++", "--"):
            return _Layout()
        level = PRECEDENCE.get(run.text(at), UNARY) if len(passed) == 2 else UNARY
        first, last = at, run.operand_end(at + 1, level)
        spans = [placing.operand(passed[-1], site, at + 1, last, level)]
        if len(passed) == 2:
            reported = placing.start_before(passed[0], site, at - 1)
            first = run.operand_start(at - 1, level) if reported is None else reported
            spans.insert(0, placing.operand(passed[0], site, first, at - 1, level))
        span = site.span(first, last) if all(spans) else None
        receiver = spans.pop(0) if self._member else None
        return _Layout(span, site.span(at, at), receiver=receiver, args=tuple(spans))
