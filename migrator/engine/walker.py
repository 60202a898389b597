"""Shows one parse to the rules, and gathers what they find."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache

from migrator.core.errors import CannotPort
from migrator.core.finding import Fact, Finding, manual, refusal
from migrator.core.span import Span, Unplaced
from migrator.cpp.typed.call import Call
from migrator.cpp.typed.lexical import ROOTS, Name, imported_names, macro_at, qualified_names
from migrator.cpp.typed.node import Node
from migrator.cpp.typed.placing import site_of
from migrator.cpp.typed.unit import Unit
from migrator.engine import registry
from migrator.engine.registry import Handler
from migrator.engine.symbol_reader import SymbolReader
from migrator.model.symbols import Links

__all__ = ["Links", "Walker"]

_REFERENCES = frozenset(
    {"DECL_REF_EXPR", "TYPE_REF", "TEMPLATE_REF", "MEMBER_REF_EXPR", "OVERLOADED_DECL_REF"}
)
_ALIASES = ("TYPE_ALIAS_DECL", "TYPEDEF_DECL", "TYPE_ALIAS_TEMPLATE_DECL")
_UNNAMED = ("PARM_DECL", "OVERLOADED_DECL_REF", "TEMPLATE_TYPE_PARAMETER")


class _Handlers:
    def __init__(self, rules: tuple[str, ...]) -> None:
        self.by_event = {
            event: registry.handlers(rules, event)
            for event in ("call", "macro", "name", "node", "unit", "text")
        }
        self.find = cache(self._matching)

    def _matching(self, event: str, key: str) -> list[Handler]:
        found = [handler for handler in self.by_event[event] if handler.trigger.matches(key)]
        return sorted(found, key=lambda each: each.trigger.fallback)


_handlers_of = cache(_Handlers)


class Walker:
    def __init__(self, unit: Unit, rules: tuple[str, ...], links: Links) -> None:
        self.unit, self._rules = unit, rules
        self._symbols = SymbolReader(unit, links)
        self.findings: list[Finding] = []
        self.facts: list[Fact] = []
        self._imported_aliases: dict[str, tuple[str, ...]] = {}
        self._handlers = _handlers_of(rules)
        self._find = self._handlers.find

    def typed(self) -> None:
        """Indexes the whole tree first, so that any rule can ask for the calls in a range."""
        unit = self.unit
        unit.functions = list(unit.roots)
        self._symbols.read_declarations(unit.roots)
        watched = {
            kind for handler in self._handlers.by_event["node"] for kind in handler.trigger.keys
        }
        events: list[tuple[str, str, object, Span | None]] = []
        for node in unit.walk():
            if node.kind in watched and node.anchor:
                events.append(("node", node.kind, node, node.anchor))
            if node.kind == "CALL_EXPR" and (call := node.call):
                self._note_call(call)
                events.append(("call", call.qualified, call, call.anchor))
            elif node.kind in _REFERENCES and (name := self._note_reference(node)):
                events.append(("name", name.key, name, name.span))
            elif node.kind in ("VAR_DECL", "PARM_DECL") and "at::Tensor" in node.type.name:
                unit.coverage.tensors.add(node.name)
        for event in events:
            self._emit(*event)
        self._emit("unit", "", None, Span(unit.path, 0, 0))

    def macros(self, wanted: Callable[[Span], bool]) -> None:
        for path in self.unit.files:
            source = self.unit.source(path)
            names = {name for name in source.names if self._find("macro", name)}
            for run in source.runs:
                for index, token in enumerate(run.tokens):
                    if token.text in names and wanted(Span(path, token.start, token.end)):
                        macro = macro_at(path, source, run, index)
                        self._emit("macro", macro.name, macro, macro.anchor)

    def lexical(self) -> None:
        aliases: dict[str, tuple[str, ...]] = {}
        for path in reversed(self.unit.files):  # headers first, since they may declare aliases
            for name in qualified_names(path, self.unit.source(path), aliases):
                if not any((path, end) in self.unit.coverage.own for end in name.ends):
                    self._emit("name", name.key, name, name.span)
            for name in imported_names(path, self.unit.source(path), self._imported_aliases):
                if (path, name.span.end) not in self.unit.coverage.own:
                    self._emit("name", name.key, name, name.span)
        self._emit("text", "", None, Span(self.unit.path, 0, 0))

    def _emit(self, event: str, key: str, subject: object, anchor: Span | None) -> None:
        editable = anchor is not None and anchor.path in self.unit.files
        before = len(self.findings)
        for handler in self._find(event, key):
            if handler.trigger.fallback and len(self.findings) > before:
                return
            if editable or handler.trigger.anywhere:
                self.findings += self._run(handler, subject, anchor or Span(self.unit.path, 0, 0))

    def _run(self, handler: Handler, subject: object, anchor: Span) -> list[Finding]:
        arguments = (self.unit,) if subject is None else (subject, self.unit)
        fallback = handler.trigger.fallback
        try:
            if not (results := list(handler.function(*arguments))):
                return []
            self.facts += [result for result in results if isinstance(result, Fact)]
            found = [result for result in results if not isinstance(result, Fact)]
        except CannotPort as error:
            found = [refusal(error, anchor)]
        except Unplaced:
            why = "this code is put together by a macro, so it cannot be rewritten in one piece"
            found = [manual(anchor, why, "Expand the macro here, or parenthesise its parameters.")]
            fallback = True
        except Exception as error:
            why = f"the rule failed on this code: {error!r}"
            found = [manual(anchor, why, "Port this line by hand, and report the failure.")]
        return [dataclasses.replace(f, rule=handler.rule, fallback=fallback) for f in found]

    def _note_call(self, call: Call) -> None:
        if call.anchor:
            self.unit.add_call(call, call.anchor)
        if call.form == "constructor":
            self._symbols.note_use(call.node, call.callee)

    def _note_reference(self, node: Node) -> Name | None:
        if node.kind == "OVERLOADED_DECL_REF":
            # libclang shows no reference to a type alias that `using` has brought in.
            for alias in (x for x in node.overloads if x.kind in _ALIASES and x.is_legacy):
                self._imported_aliases[alias.name] = _full_name(alias)
            return _overloaded_name(node)
        target, coverage = node.declaration, self.unit.coverage
        if target is None or target.kind in _UNNAMED:
            return None
        self._symbols.note_use(node, target)
        if (target.kind == "VAR_DECL" and target.in_project) or not (anchor := node.anchor):
            return None
        coverage.typed.add((anchor.path, anchor.start))
        if target.in_project:
            coverage.own.add((anchor.path, anchor.end))
            return None
        if node.kind == "MEMBER_REF_EXPR" or not node.tree.torch_header(target.file):
            return None
        return _unqualified_name(node, anchor, _full_name(target), in_class=_is_member(target))


def _is_member(declaration: Node) -> bool:
    return declaration.owner is not None and declaration.owner.kind != "NAMESPACE"


def _overloaded_name(node: Node) -> Name | None:
    """A call in a template may never be resolved, yet have only a function of torch's to mean."""
    meant = {() if _is_member(overload) else _full_name(overload) for overload in node.overloads}
    return _unqualified_name(node, node.anchor, *meant) if node.anchor and len(meant) == 1 else None


def _full_name(declaration: Node) -> tuple[str, ...]:
    """Empty if it is not torch's. One that `using` brought in stands at that declaration."""
    tree = declaration.tree
    if declaration.kind == "UNEXPOSED_DECL" and (site := site_of(tree, declaration.anchor)):
        tokens = site.run.tokens[site.run.name_start(site.at) : site.at + 1]
        return tuple(token.text for token in tokens if token.kind == "name")
    return tuple(declaration.qualified.split("::")) if tree.torch_header(declaration.file) else ()


def _unqualified_name(
    node: Node, anchor: Span, parts: tuple[str, ...], *, in_class: bool = False
) -> Name | None:
    """A name of torch's that the lexical scan cannot see, since it does not start at a root."""
    site = site_of(node.tree, anchor)
    if site is None or not parts or site.run.text(site.at) != parts[-1] or parts[0] not in ROOTS:
        return None
    first = site.run.name_start(site.at)
    written = [token for token in site.run.tokens[first : site.at + 1] if token.kind == "name"]
    if written[0].text in ROOTS or (in_class and len(written) > 1):
        return None
    if first == site.at and _is_qualified_by_a_macro(node, anchor):
        return None
    if parts[1:-1] == ("headeronly",) and "headeronly" not in node.tree.source(site.path).names:
        parts = ("at", parts[-1])  # reached through ATen's re-export
    if parts[1:2] in (("stable",), ("headeronly",)) or not (span := site.span(first, site.at)):
        return None
    ends = (*(span.start for _ in parts[1:]), span.end)
    return Name(parts, span, ends, "", span)


def _is_qualified_by_a_macro(node: Node, anchor: Span) -> bool:
    """As an argument `kHalf` is, of a macro that writes `torch::` before it."""
    start = node.tree.spelled(node.cursor.extent.start)
    return node.kind == "DECL_REF_EXPR" and start != (anchor.path, anchor.start)
