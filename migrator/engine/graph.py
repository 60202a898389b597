"""Which sources must be ported together: by the ops that they register, and by their symbols."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from migrator.cpp.lex.tokens import bare_code
from migrator.model.ops import QUANTIZED, Op
from migrator.model.project import Project
from migrator.model.symbol_graph import SymbolGraph
from migrator.model.symbols import Links, SymbolKind, last_name


class Graph:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.backends = project.request.backends  # those on which an op's kernels move together
        self._ties: dict[str, set[str]] = defaultdict(set)
        self._required: dict[str, set[str]] = {}
        self._words: dict[str, set[str]] = {}
        self.ops_in: dict[str, list[Op]] = defaultdict(list)  # those that a source registers
        self.kernels_in: dict[str, list[Op]] = defaultdict(list)  # less those with only a schema
        for op in project.ops:
            for path in self._sources({registration.path for registration in op.registrations}):
                self.ops_in[path].append(op)
            for path in self._sources(
                {registration.path for registration in op.registrations if registration.has_kernel}
            ):
                self.kernels_in[path].append(op)

    @cached_property
    def symbols(self) -> SymbolGraph:
        return SymbolGraph(self._project.build)

    def _sources(self, paths: Iterable[str]) -> set[str]:
        """The sources among the paths, and those that include the headers among them."""
        project = self._project
        found = (project.includers(x) if project.is_header(x) else [x] for x in paths)
        return {path for paths in found for path in paths if not project.is_outside(path)}

    def files_of(self, op: Op, backends: Iterable[str]) -> set[str]:
        return self._sources(op.files(backends))

    def seeds_of(self, op: Op, backend: str = "") -> set[str]:
        """The op's sources that move at once: on `backends`, or on a backend outside them."""
        is_apart = backend not in (*self.backends, "", "any")
        return self.files_of(op, [backend] if is_apart else self.backends)

    @property
    def backends_apart(self) -> list[str]:
        """Those that the run is asked for, but that move or stay without the op's other kernels."""
        request = self._project.request
        quantized = [] if request.ops or "cpu" not in request.backends else [QUANTIZED]
        return [
            *(backend for backend in request.backends if backend not in self.backends),
            *quantized,
        ]

    def legacy(self, paths: Iterable[str]) -> set[str]:
        return set(filter(self._project.is_legacy, paths))

    def add(self, path: str, links: Links, files: Collection[str]) -> None:
        self.symbols.add(path, links, files)
        self._required.clear()

    def tie(self, source: str, other: str) -> bool:
        """Record that `other` must move with `source`, and return whether that is new."""
        is_new = other not in self._ties[source]
        self._ties[source].add(other)
        self._required.pop(source, None)
        return is_new

    def requires(self, path: str) -> set[str]:
        if path not in self._required:
            of_ops = (self.files_of(op, self.backends) for op in self.kernels_in[path])
            partners = self.symbols.partners(path) if path in self.symbols.sources else ()
            self._required[path] = self.legacy(self._ties[path].union(partners, *of_ops))
        return self._required[path]

    def closure(self, paths: Iterable[str]) -> set[str]:
        """The legacy sources among the paths, with all that must move with them."""
        reached = self.legacy(paths)
        pending = list(reached)
        while pending:
            found = self.requires(pending.pop()) - reached
            reached |= found
            pending += found
        return reached

    # A source that is not analysed has no symbols. Its words tell whether it may share some.

    def candidates(self, paths: Collection[str]) -> set[str]:
        """The legacy sources that may share a symbol with those analysed ones."""
        project, analysed = self._project, [self.symbols.sources[path] for path in paths]
        names = {last_name(key) for path in paths for key, _ in self._shared(path)}
        included = {file for symbols in analysed for file in symbols.files}
        changed = {symbol.span.path for symbols in analysed for symbol in symbols.retyped}
        others = (path for path in project.code if path not in included)
        naming = {path for path in others if self._spells_any(path, names)}
        # A header that these sources leave out of their parse may define what they lack.
        lacking = {name for path in paths for name in self._unresolved(path)}
        defining = {path for path in included if any(self._defines(path, x) for x in lacking)}
        return self.legacy(self._sources(naming | defining | changed))

    def may_share(self, source: str, other: str) -> bool:
        """Whether the text of `other` names a symbol that the analysed `source` shares."""
        return any(
            self._names(other, key, kind) and not self._is_namesake(key, kind, source, other)
            for key, kind in self._shared(source)
        )

    def _shared(self, path: str) -> Iterator[tuple[str, SymbolKind]]:
        """What the source takes from other files, and what its port changes for them."""
        own = self.symbols.sources[path]
        links = own.links
        yield from {(x.key, x.kind) for x in links.symbols if x.key in links.needed}
        for symbol in own.retyped:
            if symbol.span.path != path or symbol.copy_id or symbol.key in links.defined:
                yield symbol.key, symbol.kind

    def _unresolved(self, path: str) -> list[str]:
        needed = self.symbols.sources[path].links.needed
        return [name for name in needed if not self.symbols.definers(name, path)]

    def _spells_any(self, path: str, words: set[str]) -> bool:
        if path not in self._words:
            self._words[path] = set(re.findall(r"\w+", bare_code(self._project.text(path))))
        return not words.isdisjoint(self._words[path])

    def _matches(self, path: str, key: str, followed_by: str) -> bool:
        word = last_name(key)
        if not self._spells_any(path, {word}):
            return False
        return bool(re.search(rf"\b{word}\b\s*{followed_by}", bare_code(self._project.text(path))))

    def _names(self, path: str, key: str, kind: SymbolKind) -> bool:
        return self._matches(path, key, "[(<,);]" if kind is SymbolKind.FUNCTION else "")

    def _defines(self, path: str, key: str) -> bool:
        return self._matches(path, key, r"\([^;{}]*\)[\s\w]*\{")

    def _is_namesake(self, key: str, kind: SymbolKind, source: str, other: str) -> bool:
        """Whether the two sources are in different libraries, which each have such a symbol."""
        project, symbols = self._project, self.symbols
        own, theirs = symbols.sources[source], project.closure(other)
        if any(x.key == key and x.span.path in theirs for x in own.retyped):
            return False  # both include the header that declares it
        if symbols.may_link(source, other):
            return False
        if key not in own.links.needed and key not in own.links.defined:
            return True  # only a copy, and libraries do not share those
        has_own = any(
            symbols.may_link(source, definer) for definer in symbols.definers(key, source)
        )
        siblings = {
            path for library in project.build.builders_of(other) for path in library.sources
        }
        is_function = kind is SymbolKind.FUNCTION
        return has_own and is_function and any(self._defines(path, key) for path in siblings)
