"""A node of the typed tree, as rules see it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from clang import cindex

from migrator.core.finding import span_of
from migrator.core.lazy import lazy
from migrator.core.span import DEREFERENCED, EXPRESSION, TEXT, Span
from migrator.cpp.parse.tree import Tree, evaluate
from migrator.cpp.typed import placing
from migrator.cpp.typed.types import Type

if TYPE_CHECKING:
    from migrator.cpp.typed.call import Call

FUNCTIONS = frozenset(
    {"FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD"}
    | {"CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION"}
)
_KINDS = {kind.value: kind.name for kind in cindex.CursorKind}
_REFERENCES = range(40, 70)
_EXPRESSIONS = range(100, 200)
_CODE = range(100, 350)  # expressions and statements
_CLASSES = frozenset({"CLASS_DECL", "STRUCT_DECL", "ENUM_DECL"})
_LEAVES = frozenset({"INTEGER_LITERAL", "FLOATING_LITERAL", "TYPE_REF", "NAMESPACE_REF"})


class Node:
    """In an f-string, a node is a hole that the engine fills with the node's rewritten text.

    `kind` is the name of libclang's `CursorKind`, and `cursor` is libclang's own cursor.
    """

    dereferenced = False  # the receiver of `p->f()`: its hole gives `*p`
    _placed_at: Span | None = None

    def __init__(self, tree: Tree, cursor: Any, parent: Node | None = None) -> None:
        self.tree, self._raw, self.parent = tree, cursor, parent
        self.kind: str = _KINDS.get(cursor._kind_id, "UNKNOWN")

    @lazy
    def cursor(self) -> Any:
        return self.tree.bound(self._raw)

    def __repr__(self) -> str:
        return f"Node({self.kind} {self.name!r})"

    def __str__(self) -> str:
        kind = DEREFERENCED if self.dereferenced else EXPRESSION if self.is_expression else TEXT
        return span_of(self).hole(kind)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @lazy
    def _identity(self) -> tuple[str, int | None]:
        return self.kind, self._raw.data[1 if self._raw._kind_id in _CODE else 0]

    # The tree

    @lazy
    def children(self) -> list[Node]:
        tree = self.tree
        if self.kind in _LEAVES:
            return []
        if self.kind in FUNCTIONS and (first := tree.functions.get(self, self)) is not self:
            below: list[Node] = first.children
            return below
        return [Node(tree, child, self) for child in tree.bare_children(self._raw)]

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in source order."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += node.children[::-1]

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    @property
    def function(self) -> Node | None:
        """The named function that the node stands in, looking through lambdas."""
        return next((node for node in self.ancestors() if node.kind in FUNCTIONS), None)

    @property
    def is_expression(self) -> bool:
        return self._raw._kind_id in _EXPRESSIONS

    @property
    def is_reference(self) -> bool:
        """Whether it names a type, a template or a namespace."""
        return self._raw._kind_id in _REFERENCES

    @property
    def _wrapped(self) -> Node | None:
        """The operand, if this node is a conversion or a temporary that the code does not spell."""
        if self.kind == "UNEXPOSED_EXPR" and len(self.children) == 1:
            return self.children[0]
        return self.call.converted if self.call else None

    @lazy
    def written(self) -> Node:
        """The expression as the code has it, before implicit conversions."""
        inner = self._wrapped
        if inner is None:
            return self
        placed = self._placed_at
        return inner.written.placed(placed, self.dereferenced) if placed else inner.written

    @property
    def bare(self) -> Node:
        """`written`, and without parentheses."""
        node = self.written
        return node.children[0].bare if node.kind == "PAREN_EXPR" and node.children else node

    @property
    def outermost(self) -> Node:
        """The expression with the parentheses and implicit conversions around it."""
        node = self
        while parent := node.parent:
            owner = parent.parent if parent.kind == "MEMBER_REF_EXPR" else parent
            if not owner or not (owner.kind == "PAREN_EXPR" and owner is parent):
                if not owner or owner._wrapped != node:
                    break
            node = owner
        return node

    @lazy
    def call(self) -> Call | None:
        """The call, if this node is one whose callee is known."""
        return _call_class().of(self) if self.kind == "CALL_EXPR" else None

    # Meaning

    @lazy
    def name(self) -> str:
        return str(self.cursor.spelling)

    @lazy
    def type(self) -> Type:
        return self._shared_type(self.tree.type_of(self._raw))

    @property
    def value(self) -> int | float | None:
        """The value of a constant expression."""
        return evaluate(self.cursor)

    @lazy
    def declaration(self) -> Node | None:
        """What a name, a call or a type refers to."""
        return self._shared(self.tree.referenced(self._raw))

    @property
    def overloads(self) -> list[Node]:
        """The functions that an `OVERLOADED_DECL_REF` may mean."""
        library = cindex.conf.lib
        count = library.clang_getNumOverloadedDecls(self.cursor)
        found = (library.clang_getOverloadedDecl(self.cursor, index) for index in range(count))
        return [Node(self.tree, cursor) for cursor in found]

    @property
    def definition(self) -> Node | None:
        return self._shared(self.cursor.get_definition())

    @lazy
    def owner(self) -> Node | None:
        """The class or namespace of a declaration."""
        owner = self._shared(self.cursor.semantic_parent)
        return None if owner is None or owner.kind == "TRANSLATION_UNIT" else owner

    def _shared(self, cursor: Any) -> Node | None:
        """One node per declaration, so that what is known of it is worked out once."""
        if cursor is None:
            return None
        key = bytes(cursor)
        node: Node | None = self.tree.declarations.get(key)
        if node is None:
            node = self.tree.declarations[key] = Node(self.tree, cursor)
        return node

    def _shared_type(self, raw: Any) -> Type:
        key = raw._kind_id, raw.data[0]
        found: Type | None = self.tree.types.get(key)
        if found is None:
            found = self.tree.types[key] = Type(raw)
        return found

    @lazy
    def qualified(self) -> str:
        """A declaration's full name, without template arguments or unnamed namespaces."""
        hidden = self.kind == "LINKAGE_SPEC" or self.name.startswith(("__cxx11", "__1", "("))
        parts = self.owner.qualified if self.owner else "", "" if hidden else self.name
        name = "::".join(part for part in parts if part)
        return name if "operator" in self.name else name.partition("<")[0]

    @lazy
    def params(self) -> list[Node]:
        """A function's parameters."""
        found = [Node(self.tree, cursor, self) for cursor in self.cursor.get_arguments()]
        return found or [child for child in self.children if child.kind == "PARM_DECL"]

    @property
    def result(self) -> Type:
        return self._shared_type(self.cursor.result_type)

    @property
    def initializer(self) -> Node | None:
        """A variable's initial value or a parameter's default."""
        last = self.children[-1] if self.children else None
        return last if last and last.is_expression else None

    @lazy
    def file(self) -> str:
        """The file that declares it: relative if it is the project's, else absolute."""
        return self.tree.expanded(self.tree.location(self._raw))[0]

    @lazy
    def in_project(self) -> bool:
        """Whether the project declares it, and does not merely announce a class of torch's."""
        if self.file not in self.tree.texts:
            return False
        is_announced = self.kind in _CLASSES and not self.cursor.is_definition()
        return not (is_announced and self.owner and self.owner.qualified in ("at", "c10"))

    @lazy
    def is_legacy(self) -> bool:
        """Whether one of torch's headers outside the stable ABI declares it."""
        return self.tree.is_legacy(self.file)

    # Place

    @lazy
    def anchor(self) -> Span | None:
        """The node's name or first token, if the project spells it."""
        return placing.token_at(self.tree, self.tree.location(self._raw))

    @lazy
    def span(self) -> Span | None:
        """The whole range, in the code or in a `#define`; None if a macro splits it."""
        if inner := self._wrapped:
            return inner.span
        return self.call.span if self.call else placing.extent(self)

    def placed(self, span: Span | None, dereferenced: bool = False) -> Node:
        """This node as its parent spells it, which may be as a macro's name or parameter."""
        placed = Node.__new__(Node)
        known = placed.__dict__ = self.__dict__.copy()
        known.pop("written", None)
        known.update(span=span, _placed_at=span, dereferenced=dereferenced)
        return placed

    @property
    def text(self) -> str:
        """The legacy text, to look at. To keep it in a fix, use the node itself as a hole."""
        span = span_of(self)
        return self.tree.texts[span.path][span.start : span.end]

    @property
    def statement(self) -> Span | None:
        """The range with its `;`, if the node is a whole statement of a block."""
        node = self.outermost
        if node.parent and node.parent.kind == "DECL_STMT" and len(node.parent.children) == 1:
            node = node.parent
        if node.parent and node.parent.kind not in ("COMPOUND_STMT", "NAMESPACE"):
            return None
        return placing.with_semicolon(self.tree, node.span) if node.span else None


@cache
def _call_class() -> type[Call]:
    """Its module imports this one."""
    from migrator.cpp.typed.call import Call

    return Call
