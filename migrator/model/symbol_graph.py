"""The symbols of all analysed sources: who uses each, and which sources share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from migrator.build.info import BuildInfo
from migrator.core.span import Span
from migrator.model.symbols import Links, Symbol


class SourceSymbols:
    """One source's symbols. `files` are the source and the headers that its port rewrites."""

    def __init__(self, links: Links, files: Collection[str]) -> None:
        self.links, self.files = links, files
        self._used_by: dict[str, set[str]] = defaultdict(set)
        for use in links.uses:
            self._used_by[use.user].add(use.used)

    def reached_from(self, keys: Iterable[str]) -> set[str]:
        """Those symbols, and all that they use within this source."""
        reached = set(keys)
        pending = list(reached)
        while pending:
            found = self._used_by.get(pending.pop(), set()) - reached
            reached |= found
            pending += found
        return reached

    @cached_property
    def live(self) -> set[str]:
        """The symbols that the source defines or uses, unlike the rest of what it includes."""
        return self.reached_from(["", *(x.key for x in self.links.symbols if x.is_live)])

    @cached_property
    def retyped(self) -> list[Symbol]:
        """The symbols whose signature or layout changes when this source is ported."""
        return [x for x in self.links.symbols if x.is_retyped and x.span.path in self.files]

    def is_plain(self, key: str) -> bool:
        """Whether the symbol, with all that it uses, is here and has nothing to do with torch."""
        reached = self.reached_from([key])
        is_retyped = self.links.defined.get(key) or any(x.key in reached for x in self.retyped)
        return not is_retyped and reached.isdisjoint(self.links.legacy_users | self.links.needed)


class SymbolGraph:
    def __init__(self, build: BuildInfo) -> None:
        self.sources: dict[str, SourceSymbols] = {}
        self._libraries: dict[str, set[str]] = defaultdict(set)
        for library in (*build.extensions, *build.cmake_targets):
            for path in library.sources:
                self._libraries[path].add(library.name)

    def add(self, path: str, links: Links, files: Collection[str]) -> None:
        """It replaces what an earlier analysis of the source found."""
        self.sources[path] = SourceSymbols(links, files)

    def libraries_of(self, path: str) -> set[str]:
        """The extensions and CMake targets that compile the source, as far as the build tells."""
        return self._libraries.get(path, set())

    def may_link(self, one: str, other: str) -> bool:
        """False if the build puts the two sources in different libraries."""
        ours, theirs = self.libraries_of(one), self.libraries_of(other)
        return not (ours and theirs and ours.isdisjoint(theirs))

    def definers(self, name: str, user: str) -> list[str]:
        """The sources whose definition that user links to. Its own library's comes first."""
        every = [path for path, each in self.sources.items() if name in each.links.defined]
        return [path for path in every if self.may_link(path, user)] or every

    def partners(self, path: str) -> set[str]:
        """The analysed sources that must be ported if this one is."""
        return {*self._callees(path), *self._callers(path), *self._sharers(path)} - {path}

    def _callees(self, path: str) -> Iterator[str]:
        """An op is ported whole, so it takes along the torch code that it calls."""
        for name in self.sources[path].links.needed:
            definers = self.definers(name, path)
            yield from (definer for definer in definers if not self.sources[definer].is_plain(name))

    def _callers(self, path: str) -> Iterator[str]:
        changed = {name for name, retyped in self.sources[path].links.defined.items() if retyped}
        for user, symbols in self.sources.items():
            if any(path in self.definers(name, user) for name in changed & symbols.links.needed):
                yield user

    def _sharers(self, path: str) -> Iterator[str]:
        """Those that use a retyped symbol through the same header, or through a copy of it."""
        own = self.sources[path]
        declared = {(symbol.key, symbol.span) for symbol in own.retyped}
        copies = {symbol.copy_id for symbol in own.retyped if symbol.key in own.live} - {""}
        for other, theirs in self.sources.items():
            linked = copies if self.may_link(path, other) else ()
            used = (symbol for symbol in theirs.retyped if symbol.key in theirs.live)
            if any((x.key, x.span) in declared or x.copy_id in linked for x in used):
                yield other

    def reached_from(self, places: Collection[Span]) -> set[Symbol]:
        """Every symbol that the code in those ranges uses, directly or not, in any source."""
        paths = {place.path for place in places}
        pending = [
            (path, {x.used for x in each.links.uses if any(p.covers(x.span) for p in places)})
            for path, each in self.sources.items()
            if not paths.isdisjoint(each.files)
        ]
        reached: dict[str, set[str]] = defaultdict(set)
        for path, keys in pending:
            symbols = self.sources[path]
            found = symbols.reached_from(keys) - reached[path]
            reached[path] |= found
            for name in found & symbols.links.needed:
                pending += [(definer, {name}) for definer in self.definers(name, path)]
        return {
            symbol
            for path, keys in reached.items()
            for symbol in self.sources[path].links.symbols
            if symbol.key in keys
        }
