"""Spells torch's types by their short names, where a using-declaration gives or can give them.

Rules always write the full name. Only types are shortened, so no call finds another function, and
only where nothing else has the name. Only a source that no other file includes gains declarations.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from migrator.cpp.lex.source import Source, lex, lex_directives
from migrator.cpp.lex.tokens import bare_code
from migrator.engine.compose.namesakes import declares, library_declares, unqualified
from migrator.engine.port import Port

RULE = "short-names"
_TYPES = (
    "torch::headeronly::BFloat16",
    "torch::headeronly::DeviceType",
    "torch::headeronly::Half",
    "torch::headeronly::HeaderOnlyArrayRef",
    "torch::headeronly::HeaderOnlyGenericPackedTensorAccessor",
    "torch::headeronly::HeaderOnlyTensorAccessor",
    "torch::headeronly::IntHeaderOnlyArrayRef",
    "torch::headeronly::MemoryFormat",
    "torch::headeronly::RestrictPtrTraits",
    "torch::headeronly::ScalarType",
    "torch::stable::Device",
    "torch::stable::Tensor",
)
_WORTH_DECLARING = 3  # uses in one source
_NAMESPACE = re.compile(r"\bnamespace(?:\s+([\w:]+))?\s*\{")
_OPENED_NAMESPACE = re.compile(r"\busing\s+namespace\s+(?:::)?(\w+)")


class _Block(NamedTuple):
    """What a pair of braces holds. `names` is None unless it is the body of a namespace."""

    start: int
    end: int
    names: tuple[str, ...] | None


class _File:
    def __init__(self, text: str) -> None:
        self.text, self.code = text, bare_code(text)
        # These are asked for each use of a name, and by each source that includes the file.
        self.declarations = cache(self._declarations)
        self.declares_another = cache(self._declares_another)

    @property
    def source(self) -> Source:
        return lex(self.text)

    def blocks_at(self, offset: int) -> list[_Block]:
        """From the outermost."""
        return [block for block in _blocks(self.text) if block.start <= offset < block.end]

    def namespace_at(self, offset: int) -> tuple[str, ...]:
        return tuple(name for block in self.blocks_at(offset) for name in block.names or ())

    def is_unconditional(self, offset: int) -> bool:
        return all(map(self.source.is_guard, self.source.branches_at(offset)))

    def _declarations(self, name: str) -> list[re.Match[str]]:
        """Those that give the type its own short name."""
        word = _word(name)
        if name not in self.code:
            return []
        forms = rf"using\s+(?:{word}\s*=\s*)?(?:::)?{name}|typedef\s+(?:::)?{name}\s+{word}"
        return list(re.finditer(rf"\b(?:{forms})\s*;", self.code))

    def _declares_another(self, name: str) -> bool:
        """Whether something else has the type's short name."""
        code = self.code
        for found in self.declarations(name):
            code = code.replace(found[0], "")
        return declares(code, _word(name))


_file_of = lru_cache(maxsize=512)(_File)


@lru_cache(maxsize=16)
def _blocks(text: str) -> list[_Block]:
    run = lex(text).code
    heads = {found.end(): found[1] or "" for found in _NAMESPACE.finditer(bare_code(text))}
    return [
        _Block(token.end, run.tokens[run.partner[index]].start, names)
        for index, token in enumerate(run.tokens)
        if token.text == "{" and index in run.partner
        for names in [tuple(heads[token.end].split("::")) if token.end in heads else None]
    ]


def _word(name: str) -> str:
    return name.rpartition("::")[2]


def shortened(port: Port, path: str, readers: Collection[str]) -> str:
    """The file's text. `readers` are the sources that compile it."""
    text = port.workspace.read(path)
    names = [name for name in _TYPES if name in text]
    if not names:
        return text
    context = _Context(port, path, readers)
    file = context.file
    old_lines = set((port.project.workspace.read_or_none(path) or "").split("\n"))
    edits: list[tuple[int, int, str]] = []
    wanted: dict[int, list[str]] = {}
    for name in (name for name in names if not context.has_namesake(name)):
        uses = list(_uses(file, name, old_lines))
        covered = [use for use in uses if _is_declared(file, name, use.start(), context.always)]
        rest = [use for use in uses if use not in covered]
        if context.may_declare(name) and (place := _place_for(file, rest)) is not None:
            reached = [use for use in rest if _reaches(file, place, use.start())]
            if len(reached) >= _WORTH_DECLARING:
                wanted.setdefault(place, []).append(name)
                covered += reached
        edits += [(use.start(), use.end(), _word(name)) for use in covered]
    edits += [_declared(file, place, declared) for place, declared in wanted.items()]
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


class _Context:
    """A file, and all that is compiled together with it."""

    def __init__(self, port: Port, path: str, readers: Collection[str]) -> None:
        project, workspace = port.project, port.workspace
        reached = {x for source in readers for x in project.includes.closure(workspace, source)}
        files = {x: _file_of(workspace.read(x)) for x in reached if not port.support.is_one(x)}
        self.file, self._files = files[path], list(files.values())
        analyses = (port.analyses[source] for source in readers if source in port.analyses)
        self._libraries = {header for analysis in analyses for header in analysis.library_headers}
        is_source = path in port.sources and not project.includers(path)
        before = _always_included(port, path) if is_source else []
        self.always = [files[x] for x in before if x in files]  # read before the file's own code
        self._takes_declarations = is_source and not _opens_foreign_namespace(self._files, port)

    def has_namesake(self, name: str) -> bool:
        return any(file.declares_another(name) for file in self._files) or any(
            library_declares(header, _word(name)) for header in self._libraries
        )

    def may_declare(self, name: str) -> bool:
        """Not if the short name is in use with no declaration in sight: it may mean anything."""
        bare = unqualified(_word(name))
        is_known = any(file.declarations(name) for file in self._files)
        is_free = is_known or not any(bare.search(file.code) for file in self._files)
        return self._takes_declarations and is_free


def _opens_foreign_namespace(files: list[_File], port: Port) -> bool:
    """A library that is not installed here may have a `Tensor` in its namespace."""
    opened = {name for file in files for name in _OPENED_NAMESPACE.findall(file.code)}
    opened -= {"std", "pybind11", "py", port.support.namespace}
    own = (name.partition("::")[0] for file in files for name in _NAMESPACE.findall(file.code))
    return bool(opened and opened - set(own))


def _always_included(port: Port, source: str) -> list[str]:
    """The project's headers that every build of the source has read before the source's code."""
    workspace, reached = port.workspace, [source]
    for path in reached:
        lexed = lex_directives(workspace.read(path))
        for line in lexed.includes:
            if not line.depth and (path != source or line.start < lexed.code_start):
                quoted = line.run.kind(0) == "string"
                found = port.project.includes.resolve(workspace, path, line.header, quoted, source)
                reached += [found] if found and found not in reached else []
    return reached[1:]


def _uses(file: _File, name: str, old_lines: set[str]) -> Iterator[re.Match[str]]:
    """On the lines that the port changed, and outside the type's own declarations."""
    source, declarations = file.source, file.declarations(name)
    for use in unqualified(name).finditer(file.code):
        line = file.text[source.line_start(use.start()) : source.line_end(use.start())]
        is_inside = any(x.start() <= use.start() < x.end() for x in declarations)
        if not is_inside and line.rstrip("\n") not in old_lines:
            yield use


def _is_declared(file: _File, name: str, use: int, headers: list[_File]) -> bool:
    if file.source.directive_at(use):
        return False  # A macro may be expanded anywhere.
    for owner in (file, *headers):
        for start in (found.start() for found in owner.declarations(name)):
            if (owner is file and start > use) or not owner.is_unconditional(start):
                continue
            blocks, scope = owner.blocks_at(start), owner.namespace_at(start)
            if owner.source.directive_at(start):
                continue
            if all(block.names for block in blocks):
                if file.namespace_at(use)[: len(scope)] == scope:
                    return True
            elif owner is file and use < blocks[-1].end:
                return True
    return False


def _place_for(file: _File, uses: list[re.Match[str]]) -> int | None:
    """The first line in the namespace around all the uses, or the line after the includes."""
    source = file.source
    in_code = [use.start() for use in uses if not source.directive_at(use.start())]
    stable = [line.end for line in source.includes if line.header.startswith("torch/")]
    if not uses or not stable or not source.code.tokens:
        return None
    first = min(in_code, default=source.code_start)
    places = _after_includes(file, first)
    # A macro that names the type may be expanded outside any namespace.
    for block in file.blocks_at(first) if len(in_code) >= _WORTH_DECLARING else ():
        if not block.names or block.end < in_code[-1]:
            break
        if not file.code[block.start : source.line_end(block.start)].strip():
            places.append(source.line_end(block.start))
    usable = (x for x in places if max(stable) < x <= first and file.is_unconditional(x))
    return max((x for x in usable if not _is_in_comment(source, x)), default=None)


def _after_includes(file: _File, before: int) -> list[int]:
    """The line after the last include, or after the #endif that closes it in."""
    source = file.source
    last = max((line.end for line in source.includes if line.end < before), default=0)
    closers = [x.end for x in source.directives if x.name == "endif" and last < x.end < before]
    ends = (source.line_end(end) for end in (last, *closers))
    return [x for x in ends if file.is_unconditional(x) and not file.blocks_at(x)][:1]


def _is_in_comment(source: Source, offset: int) -> bool:
    return any(comment.start < offset < comment.end for comment in source.comments)


def _reaches(file: _File, place: int, use: int) -> bool:
    """Whether a declaration at the place is in force wherever the use is compiled."""
    source = file.source
    if not source.directive_at(use):
        return place <= use
    is_first = not file.blocks_at(place) and place <= source.code_start
    return is_first and all(line.start < use for line in source.includes)


def _declared(file: _File, place: int, names: list[str]) -> tuple[int, int, str]:
    """The edit that adds the declarations: a paragraph, or a part of the one that is there."""
    source = file.source
    following = source.code.tokens[source.code.index_at(place - 1) + 1]
    indent = source.indent(following.start) if file.blocks_at(place) else ""
    lines = "".join(f"{indent}using {name};\n" for name in names)
    rest = file.text[place:]
    blank = len(rest) - len(rest.lstrip("\n"))
    gap = "" if re.match(r"\s*using\s", rest) else "\n"
    return place + blank, place + blank, "\n" * (not blank and not indent) + lines + gap
