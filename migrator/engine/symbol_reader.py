"""Reads the symbols of one parse into the source's `Links`."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

from migrator.core.span import Span
from migrator.cpp.lex.tokens import bare_code
from migrator.cpp.typed.node import FUNCTIONS, Node
from migrator.cpp.typed.retyping import ALIASES, CLASSES, is_retyped
from migrator.cpp.typed.unit import Unit, function_key, is_instantiation
from migrator.model.symbols import Links, Symbol, SymbolKind, Use

_SCOPES = frozenset({"NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "FRIEND_DECL"})
_VALUE_CLASSES = ("std::basic_string", "std::basic_string_view", "std::array", "std::vector")
_KINDS = {
    **dict.fromkeys(FUNCTIONS, SymbolKind.FUNCTION),
    **dict.fromkeys(CLASSES | ALIASES, SymbolKind.TYPE),
    "VAR_DECL": SymbolKind.VARIABLE,
}


class SymbolReader:
    def __init__(self, unit: Unit, links: Links) -> None:
        self._unit, self._links = unit, links
        self._keys: dict[Node, str] = {}

    def read_declarations(self, nodes: Iterable[Node]) -> None:
        """Record the symbols among these nodes, and in the namespaces and classes among them."""
        for node in nodes:
            if node.kind in _KINDS and node.file in self._unit.files:
                self._declare(node)
            if node.kind in _SCOPES or node.kind in CLASSES:
                self.read_declarations(node.children)

    def note_use(self, node: Node, target: Node) -> None:
        """Record that `node` names `target`, if that is a symbol of the project's or ATen's."""
        if not target.in_project:
            if target.is_legacy:
                self._links.legacy_users.add(self._user_of(node))
            return
        if target.kind == "FIELD_DECL" and target.owner:
            target = target.owner
        if target.kind not in _KINDS or _is_local(target) or not node.anchor:
            return
        kind = _KINDS[target.kind]
        self._links.uses.add(Use(self._user_of(node), node.anchor, self._key(target), kind))
        if _is_defined_elsewhere(target):
            self._links.needed.add(target.qualified)

    def _key(self, declaration: Node) -> str:
        if declaration not in self._keys:
            self._keys[declaration] = function_key(declaration)
        return self._keys[declaration]

    def _user_of(self, node: Node) -> str:
        """The innermost symbol around the node. Local declarations are no symbols."""
        user = None
        for ancestor in node.ancestors():
            if ancestor.kind in _KINDS and (user is None or ancestor.kind not in CLASSES):
                user = ancestor
        return self._key(user) if user else ""

    def _declare(self, node: Node) -> None:
        cursor, kind, key = node.cursor, _KINDS[node.kind], self._key(node)
        is_definition, span = bool(cursor.is_definition()), self._range_of(node)
        if span is None or (node.kind in CLASSES and not is_definition):
            return
        is_external = cursor.linkage.name == "EXTERNAL"
        is_copied = is_definition and self._is_copied(node, span)
        statics = _static_variables(node)
        retyped = is_retyped(node) or (is_copied and any(map(is_retyped, statics)))
        in_source = node.file == self._unit.path
        is_emitted = kind is SymbolKind.VARIABLE or (is_external and not is_copied)
        is_live = is_definition and (in_source or (is_emitted and kind is not SymbolKind.TYPE))
        copy_id = self._copy_id(node, span, is_external) if is_copied else ""
        has_state = not all(map(_is_constant, statics))
        # Each source instantiates a header's template for itself, with types of its own.
        if in_source or not is_instantiation(node):
            self._links.symbols.add(Symbol(key, kind, span, retyped, is_live, copy_id, has_state))
        if is_definition and is_external and kind is not SymbolKind.TYPE:
            # A header's template counts: a source may instantiate it for files that declare it.
            if (
                in_source
                or not (cursor.is_function_inlined() or node.kind == "VAR_DECL")
                or is_live
            ):
                defined = self._links.defined
                defined[node.qualified] = retyped or defined.get(node.qualified, False)
        self._join_member(node, key, span)

    def _join_member(self, node: Node, key: str, span: Span) -> None:
        """A member needs its class, and a class needs the members that run without being named."""
        owner = node.owner
        if owner and owner.kind in CLASSES:
            uses, place = self._links.uses, span.before
            uses.add(Use(key, place, self._key(owner), SymbolKind.TYPE))
            if node.kind in ("CONSTRUCTOR", "DESTRUCTOR") or node.cursor.is_virtual_method():
                uses.add(Use(self._key(owner), place, key, SymbolKind.TYPE))

    def _range_of(self, node: Node) -> Span | None:
        """Where the declaration stands. One that a macro writes stands at the macro's use."""
        tree, extent = node.tree, node.cursor.extent
        (path, start), (last_path, end) = tree.expanded(extent.start), tree.expanded(extent.end)
        if path not in self._unit.files:
            return None
        return Span(path, start, max(start, end) if last_path == path else start)

    def _is_copied(self, node: Node, span: Span) -> bool:
        """Whether each source with the definition has a copy, of which the linker keeps one."""
        if node.kind in FUNCTIONS:
            scopes = (node, node.owner) if node.owner else (node,)
            return node.cursor.is_function_inlined() or any("TEMPLATE" in x.kind for x in scopes)
        if node.kind == "VAR_DECL":
            return "inline" in self._unit.text(span).partition("=")[0].split()
        return node.kind in CLASSES

    def _copy_id(self, node: Node, span: Span, is_external: bool) -> str:
        """Two private classes with the same text are copies: a `void*` can carry one over."""
        if is_external:
            return node.qualified
        if node.kind not in CLASSES:
            return ""
        code = "".join(bare_code(self._unit.text(span)).split())
        return f"{node.qualified}#{zlib.crc32(code.encode('latin-1'))}"


def _is_local(declaration: Node) -> bool:
    owner = declaration.owner
    return owner is not None and (owner.kind in FUNCTIONS or _is_local(owner))


def _static_variables(declaration: Node) -> list[Node]:
    """The variable itself, or those that a function keeps between calls. Its copies share them."""
    if declaration.kind not in FUNCTIONS:
        return [declaration] if declaration.kind == "VAR_DECL" else []
    variables = (node.cursor for node in declaration.walk() if node.kind == "VAR_DECL")
    return [
        Node(declaration.tree, cursor)
        for cursor in variables
        if cursor.storage_class.name == "STATIC" or cursor.tls_kind.name != "NONE"
    ]


def _is_constant(variable: Node) -> bool:
    """A const pointer or handle is not: what it points to can change."""
    held, pointee = variable.type, variable.type.pointee
    if held.kind == "RECORD":
        return held.is_const and held.template in _VALUE_CLASSES and not is_retyped(variable)
    return held.is_const and (pointee is None or pointee.is_const)


def _is_defined_elsewhere(target: Node) -> bool:
    if _KINDS[target.kind] is SymbolKind.TYPE or target.definition is not None:
        return False
    if target.kind == "VAR_DECL":
        return is_retyped(target)
    pattern = target.cursor.specialized_template
    return not (target.cursor.is_default_method() or (pattern and pattern.get_definition()))
