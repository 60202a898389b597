"""Writes each source's own shader header, and trims or removes the header that it came from."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from migrator.api import (
    CannotPort,
    Finding,
    Port,
    Span,
    compose,
    fix,
    is_legacy_header,
    lex,
    manual,
    note,
    relative_include,
    remove,
    replace,
)
from migrator.api.metal import (
    combine,
    embedded_shaders,
    headers,
    read_shader,
    sliced,
    specializable,
)
from migrator_rules.mps.moves import LeftHeader, Move, NeedsSpecializing, UnknownShader
from migrator_rules.mps.reading.objc import FRAMEWORKS
from migrator_rules.mps.shared_kernels import without_moved_kernels

_USING_TORCH = re.compile(r"\busing\s+namespace\s+(::)?(at|c10|torch)\b[\w:]*\s*;")
_DELIMITER = "METAL"
_FIXED_SIZES = (
    "Declare the threadgroup array with a fixed size in the kernel, or pass the constants as "
    "arguments."
)


class ShaderFiles:
    """Makes its edits in `draft`, a fork of the port's workspace."""

    def __init__(self, port: Port) -> None:
        self._port, self._project = port, port.project
        self.draft = port.workspace.fork()

    def write(self) -> Iterator[Finding]:
        by_file: dict[str, list[Move]] = defaultdict(list)
        for move in self._port.facts(Move):
            by_file[move.place.path].append(move)
        for path, moves in sorted(by_file.items()):
            try:
                copied = all(move.is_copyable for move in moves) and self._is_shared(path, moves)
                yield from self._copy(path, moves) if copied else self._in_place(path, moves)
            except CannotPort as error:
                advice = error.advice or "Put the op's kernels in one .metal file."
                yield manual(moves[0].place, error.why, advice)
        yield from self._unknown_shaders()
        left = self._port.facts(LeftHeader)
        for header in {fact.header for fact in left}:
            self._remove_if_unused(header, (f.source for f in left if f.header == header))

    def _is_shared(self, header: str, moves: Sequence[Move]) -> bool:
        """Whether several sources include the header, or did until they got their own copies."""
        project = self._project
        if len({(move.literal, move.parts) for move in moves}) > 1:
            return False  # a header of an op's own holds one shader
        if moves[0].unneeded is not None or len(project.includers(header)) > 1:
            return True
        holder = moves[0].name or headers.holder_name(project.text(header))
        others = filter(headers.is_shader_header, project.code)
        return any(headers.holder_name(project.text(other)) == holder for other in others)

    def _in_place(self, path: str, moves: Sequence[Move]) -> Iterator[Finding]:
        """The file stays. A literal stays in it, and any other shader gets a header."""
        for move in _joined(moves, by_source=False):
            text = self.draft.read(path)
            if move.literal:
                metal = self._specializable(move.literal)
                if metal != move.literal and self._has_unported_includer(path):
                    raise CannotPort("an unported source shares this shader", "Port them together.")
                self.draft.write(path, _with_shader(text, move.literal, metal))
                continue
            declared = headers.declaration(move.name, self._shader_of(move), _DELIMITER)
            own = self._add_header(move.name, path, f"#pragma once\n\n{declared}\n")
            self.draft.write(
                path, headers.inserted(text, f'#include "{relative_include(path, own)}"')
            )
            yield note(move.place, f"the kernels of {path} moved to {own}")

    def _copy(self, header: str, moves: Sequence[Move]) -> Iterator[Finding]:
        """Each source gets a copy of the header with just its own kernels."""
        moves = _joined(moves, by_source=True)
        for move in moves:
            name = self._name_after_op(move.source)
            own = self._add_header(name, header, self._copied_text(move))
            source = self.draft.read(move.source)
            self.draft.write(move.source, headers.redirect(source, move.source, header, own))
            yield note(move.place, f"the kernels of {move.source} moved to {own}")
        yield fix(at=moves[0].place)
        text, is_empty = self._project.text(header), True
        if moves[0].literal:
            metal = without_moved_kernels(header, moves, self._project)
            text, shader = _with_shader(text, moves[0].literal, metal), read_shader(metal)
            is_empty = shader is not None and not shader.kernels
        self.draft.write(header, text)
        if is_empty:
            self._remove_if_unused(header, (move.source for move in moves))

    def _copied_text(self, move: Move) -> str:
        header, metal = move.place.path, self._shader_of(move)
        if move.unneeded is not None:
            return _without_library(move, metal, self._project.text(header))
        ported = self._port.workspace.read(header)
        if move.literal:
            return _with_shader(ported, move.literal, metal)
        return headers.inserted(ported, headers.declaration(move.name, metal, _DELIMITER))

    def _shader_of(self, move: Move) -> str:
        if move.literal:
            return self._specializable(sliced(move.literal, move.patterns))
        metal = combine(dict(move.parts), move.patterns)
        return self._specializable(metal if metal.startswith("\n") else f"\n{metal}")

    def _specializable(self, metal: str) -> str:
        try:
            return specializable(metal)
        except CannotPort as error:
            if not self._port.facts(NeedsSpecializing):
                return metal
            why = f"the shader cannot take its sizes and constants from macros, as {error.why}"
            raise CannotPort(why, _FIXED_SIZES) from None

    def _unknown_shaders(self) -> Iterator[Finding]:
        """Blocks the sizes and constants for a shader that could not be rewritten to take them."""
        unknown = {fact.source for fact in self._port.facts(UnknownShader)}
        known = {move.source for move in self._port.facts(Move)}
        for need in self._port.facts(NeedsSpecializing):
            if need.source in unknown or (need.source not in known and (unknown or not known)):
                why = (
                    "the shim can set this only by rewriting the shader, "
                    "whose source is not known until the code runs"
                )
                yield manual(need.place, why, f"Give the source as one literal. Or: {_FIXED_SIZES}")

    def _name_after_op(self, source: str) -> str:
        """After the op, if the op and the Metal source have only each other; else the file."""
        ops = [op for op in self._project.ops if any(r.path == source for r in op.registrations)]
        stem = posixpath.splitext(posixpath.basename(source))[0]
        stem = re.sub(r"(_(kernels?|mps|metal))+$", "", stem) or stem
        if len(ops) == 1 and sum(path.endswith(".mm") for path in ops[0].files(["mps"])) < 2:
            stem = ops[0].name.rpartition("::")[2]
        return re.sub(r"\W|^(?=\d)", "_", stem, flags=re.ASCII) + headers.SUFFIX

    def _add_header(self, name: str, beside: str, text: str) -> str:
        """Returns its path. A package cannot ship what is outside it, so that gets only a copy."""
        chosen = self._port.request.shader_dir
        is_exported = bool(chosen) and headers.is_outside(f"{chosen}/")
        folder = chosen if chosen and not is_exported else posixpath.dirname(beside)
        stem = name.removesuffix(headers.SUFFIX)
        names = (f"{stem}{f'_{n}' * (n > 1)}{headers.SUFFIX}" for n in count(1))
        name = next(n for n in names if not self.draft.exists(posixpath.join(folder, f"{n}.h")))
        path = posixpath.normpath(posixpath.join(folder, f"{name}.h"))
        text = headers.guarded(headers.moved(text, beside, path, self._project), name)
        self.draft.write(path, text)
        if is_exported:
            self.draft.write(posixpath.normpath(f"{chosen}/{name}.h"), text)
        return path

    def _has_unported_includer(self, path: str) -> bool:
        return any(
            source not in self._port.sources and self._project.is_legacy(source)
            for source in self._project.includers(path)
        )

    def _remove_if_unused(self, header: str, leaving: Iterable[str]) -> None:
        """A header that a build script names has to stay."""
        project, name = self._project, posixpath.basename(header)
        is_listed = any(name in project.text(script) for script in project.build.scripts)
        if not is_listed and set(project.includers(header)) <= set(leaving):
            self.draft.remove(header)


def _joined(moves: Iterable[Move], *, by_source: bool) -> list[Move]:
    """One for each shader: its uses, and the branches of an `#if`, may name different kernels."""
    found: dict[object, Move] = {}
    for move in moves:
        key = (by_source and move.source, move.name, move.literal, move.parts)
        known = found.setdefault(key, move)
        found[key] = known._replace(patterns=tuple(sorted({*known.patterns, *move.patterns})))
    return list(found.values())


def _with_shader(text: str, old: str, new: str) -> str:
    """The C++ file with other Metal source in the raw string that holds `old`."""
    strings = [string for string in embedded_shaders(text) if string.source == old]
    for string in reversed(strings):
        text = string.replaced(text, new)
    return text


def _without_library(move: Move, metal: str, text: str) -> str:
    """The header with a plain string in place of its library, and nothing of torch or Metal."""
    path, source = move.place.path, lex(text)
    spans = [s._replace(start=headers.comment_start(source, s.start)) for s in move.unneeded or ()]
    usings = (Span(path, *found.span()) for found in _USING_TORCH.finditer(text))
    spans += (using for using in usings if not move.place.covers(using))
    spans += (
        Span(path, line.start, line.end)
        for line in source.includes
        if is_legacy_header(line.header) or FRAMEWORKS.match(line.header)
    )
    (string,) = embedded_shaders(text)
    literal = Span(path, string.start, string.end)
    edits = fix(replace(move.place, headers.declared(move.name, str(literal))), *map(remove, spans))
    return _with_shader(compose([edits], lambda _: text).texts[path], move.literal, metal)
