"""Writes the two halves of each file that holds code of both sides."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from migrator.core.errors import CannotPort
from migrator.core.finding import Edit, fix
from migrator.core.span import Span
from migrator.core.workspace import Workspace, readable
from migrator.cpp.lex.source import lex
from migrator.engine.compose.composer import compose
from migrator.engine.split.blocks import Block, blocks_in, declarations_in
from migrator.engine.split.sides import Sides
from migrator.engine.survey import Survey
from migrator.model.symbols import Symbol, last_name

SUFFIX = "_legacy"
_BOUND_TYPE = re.compile(r"\b(?:class_|classh|enum_)\s*<\s*(?:\w+\s*::\s*)*(\w+)")


class Halves:
    def __init__(self, survey: Survey, sources: Collection[str], sides: Sides) -> None:
        self._survey, self._project = survey, survey.project
        self._sources, self._sides = sources, sides
        analysed = [survey.graph.symbols.sources[path] for path in sources]
        self._symbols = {symbol for symbols in analysed for symbol in symbols.links.symbols}
        files = {file for symbols in analysed for file in symbols.files} & set(self._project.code)
        self._blocks = {path: blocks_in(self._project, path) for path in sorted(files)}

    @cached_property
    def _binders(self) -> set[str]:
        """The functions that register some of what moves, themselves or through another."""
        found: set[str] = set()
        blocks = [block for of_file in self._blocks.values() for block in of_file]
        while True:
            moving = (x for x in blocks if x.moves_any(self._sides.registrations, found))
            names = {block.text(block.name) for block in moving}
            if names <= found:
                return found
            found |= names

    def write(self, workspace: Workspace, fallback: str) -> dict[str, str]:
        """Edit the workspace. Return the legacy library's source for each source that gives one."""
        self._refuse_shared_bound_types()
        needed = [path for path in sorted(self._sources) if self._has_legacy_code(path)]
        headers = {x for path in needed for x in self._project.closure(path)[1:]}
        copied = [*needed, *filter(self._may_change, sorted(headers & set(self._blocks)))]
        names = {path: path if self._moves_whole(path) else _legacy_name(path) for path in copied}
        for path in self._blocks:
            if names.get(path) != path:
                workspace.write(path, self._edited(path, self._stable_edits(path, fallback)))
        for path, name in names.items():
            if name != path and workspace.exists(name):
                raise CannotPort(
                    f"{name} exists, and the split would replace it", "Rename that file."
                )
            edits = [*self._legacy_edits(path), *self._redirected_includes(path, names)]
            workspace.write(name, self._edited(path, edits))
        return {path: names[path] for path in needed}

    def _has_legacy_code(self, source: str) -> bool:
        analysed = self._survey.graph.symbols.sources[source]
        blocks = (block for path in analysed.files for block in self._blocks.get(path, ()))
        defines = any(x.is_live and x in self._sides.legacy for x in analysed.links.symbols)
        return defines or any(x.moves_any(self._sides.registrations, self._binders) for x in blocks)

    def _moves_whole(self, path: str) -> bool:
        own = (symbol for symbol in self._symbols if symbol.span.path == path)
        blocks, moved = self._blocks[path], self._sides.registrations
        is_bound = any(
            registration.kind != "impl" for block in blocks for registration in block.registrations
        )
        stays = is_bound or any(True for block in blocks for _ in block.code_without(moved))
        return (
            not self._project.is_header(path) and not stays and self._sides.stable.isdisjoint(own)
        )

    def _may_change(self, header: str) -> bool:
        """Whether the split or the port edits the header, or one that it includes."""
        reached = set(self._project.closure(header))
        findings = (x for path in self._sources for x in self._survey.findings[path])
        is_edited = any(finding.span.path in reached and not finding.silent for finding in findings)
        leaving = self._sides.legacy - self._sides.stable
        is_divided = any(symbol.span.path in reached for symbol in leaving)
        return is_edited or is_divided or self._project.is_legacy(header)

    def _declarations(self, path: str) -> Iterator[tuple[Span, set[Symbol]]]:
        """Each declaration that is no registration block, with the symbols in it."""
        own = [symbol for symbol in self._symbols if symbol.span.path == path]
        for span in declarations_in(path, lex(self._project.text(path))):
            if not any(block.span == span for block in self._blocks[path]):
                yield span, {symbol for symbol in own if span.overlaps(symbol.span)}

    def _stable_edits(self, path: str, fallback: str) -> Iterator[Edit]:
        sides, source = self._sides, lex(self._project.text(path))
        for span, symbols in self._declarations(path):
            is_blocked = any(span.covers(place.before) for place in sides.blockers)
            if symbols.isdisjoint(sides.stable) and (is_blocked or symbols & sides.legacy):
                yield self._removal(span)
        for macro in source.macros:
            span = Span(path, macro.start, macro.end)
            if any(span.covers(place.before) for place in sides.blockers):
                yield self._removal(span)
        for block in self._blocks[path]:
            yield from block.stable_edits(sides.registrations, fallback)

    def _legacy_edits(self, path: str) -> Iterator[Edit]:
        for span, symbols in self._declarations(path):
            if symbols and symbols.isdisjoint(self._sides.legacy):
                yield self._removal(span)
        for block in self._blocks[path]:
            yield from block.legacy_edits(self._sides.registrations, self._binders)

    def _redirected_includes(self, path: str, names: dict[str, str]) -> Iterator[Edit]:
        project = self._project
        for include in lex(project.text(path)).includes:
            name, quoted = readable(include.header), include.run.text(0).startswith('"')
            header = project.includes.resolve(project.workspace, path, name, quoted)
            if header in names and names[header] != header:
                span = Span(path, include.run.tokens[0].start, include.run.tokens[-1].end)
                renamed = _legacy_name(include.header)
                yield Edit(span, f'"{renamed}"' if quoted else f"<{renamed}>")

    def _removal(self, span: Span) -> Edit:
        """It takes along the comment that stands right above."""
        source, start = lex(self._project.text(span.path)), span.start
        for comment in reversed([comment for comment in source.comments if comment.end <= start]):
            is_alone = not source.text[source.line_start(comment.start) : comment.start].strip()
            gap = source.text[comment.end : start]
            if not is_alone or gap.strip() or gap.count("\n") > 1 or comment.start == 0:
                break
            start = comment.start
        return Edit(span._replace(start=start), "")

    def _edited(self, path: str, edits: Iterable[Edit]) -> str:
        composition = compose([fix(edit) for edit in edits], self._project.text)
        return composition.texts.get(path, self._project.text(path))

    def _refuse_shared_bound_types(self) -> None:
        """pybind11 converts a class or an enum only in the module that binds it."""
        sides, text = self._sides, self._project.text
        for block in (block for blocks in self._blocks.values() for block in blocks):
            for statement in block.statements:
                if bound := _BOUND_TYPE.search(block.text(statement)):
                    others = sides.legacy if _stays(block, statement, sides) else sides.stable
                    code = (text(x.span.path)[x.span.start : x.span.end] for x in others)
                    names = {last_name(symbol.key) for symbol in others}
                    if bound[1] in names or any(re.search(rf"\b{bound[1]}\b", x) for x in code):
                        why = f"both the blocked ops and the others use the bound type `{bound[1]}`"
                        raise CannotPort(why, "Pass plain values to one side.", statement.before)


def _stays(block: Block, statement: Span, sides: Sides) -> bool:
    return any(statement.covers(span) for span in block.code_without(sides.registrations))


def _legacy_name(path: str) -> str:
    stem, extension = posixpath.splitext(path)
    return f"{stem}{SUFFIX}{extension}"
