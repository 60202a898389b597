"""Swaps a ported file's legacy includes for the headers that its new text needs."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from migrator.cpp.lex.conditions import is_marked
from migrator.cpp.lex.source import Directive, Source, lex_directives
from migrator.engine.compose.needs import (
    IF_PRESENT,
    include_lines,
    is_device_header,
    is_kernel_header,
)
from migrator.model.includes import is_legacy_header, is_pybind_header

_BRINGS_CUDA = re.compile(r"(ATen|c10|THC)/(.*/)?(cuda/|THC)")
_STANDARD = re.compile(r"[a-z_]+")
_DROPPED = "\ue002"


def legacy_includes(text: str, *, with_pybind: bool = False) -> list[Directive]:
    """ATen's includes. `with_pybind` adds pybind11's, for a module that becomes ops."""
    source = lex_directives(text)
    marked = [branch for branch in source.branches if is_marked(source, branch)]
    return [
        line
        for line in source.includes
        if is_legacy_header(line.header) or (with_pybind and is_pybind_header(line.header))
        if not any(branch.start <= line.start < branch.end for branch in marked)
    ]


def brings_cuda(text: str) -> bool:
    return any(_BRINGS_CUDA.match(include.header) for include in legacy_includes(text))


def place_includes(
    text: str,
    headers: Collection[str],
    local: Sequence[Sequence[str]],
    *,
    keep_legacy: bool,
    has_cuda: bool,
    drop_pybind: bool = False,
    guard_kernels: bool = False,
) -> str:
    """`headers` go in angle brackets where the legacy ones stood.

    `local` has the project's headers, which go in quotes, each with all the names that it may have.
    `guard_kernels` is for a file that a host compiler reads too.
    """
    source = lex_directives(text)
    present = {include.header for include in source.includes if include.depth == 0}
    anywhere = {line.header for line in source.includes}
    present.update(filter(is_kernel_header, anywhere))
    legacy = legacy_includes(text, with_pybind=drop_pybind)
    wanted = {name for name in headers if name.removesuffix(IF_PRESENT) not in present}
    edits = []
    # CUDA's headers take the place of the include that brought them, under the same #if.
    bringing = (
        [] if has_cuda else [include for include in legacy if _BRINGS_CUDA.match(include.header)]
    )
    bringer = min(bringing, key=lambda each: each.depth, default=None)
    for directive in [] if keep_legacy else legacy:
        device = set(filter(is_device_header, wanted)) if directive is bringer else set()
        wanted -= device
        lines = "".join(f"#include <{name}>\n" for name in sorted(device)) or _DROPPED
        edits.append((source.line_start(directive.start), source.line_end(directive.end), lines))
    position = _position(source, legacy)
    if group := _standard_group(source, position):
        for name in (name for name in wanted.copy() if _STANDARD.fullmatch(name)):
            wanted.remove(name)
            later = (source.line_start(line.start) for line in group if line.header > name)
            at = next(later, source.line_end(group[-1].end))
            edits.append((at, at, f"#include <{name}>\n"))
    placed = [name for name in wanted if has_cuda or not is_device_header(name)]
    block = include_lines(placed, guard_kernels=guard_kernels)
    absent = (x for x in local if x[-1] not in (anywhere if len(x) > 1 else present))
    if line := "".join(map(_first_that_exists, absent)):
        after = _first_local_include(source, position)
        if after:
            edits.append((after, after, line))
        else:
            block += f"\n{line}" if block else line
    if block and not any(start == position for start, _, _ in edits):
        block += "" if re.match(r"#\s*include|\n", text[position:]) else "\n"
    edits.sort()
    edits.insert(sum(start < position for start, _, _ in edits), (position, position, block))
    for start, end, new in reversed(edits):
        text = text[:start] + new + text[end:]
    return _tidy(text)


def _standard_group(source: Source, position: int) -> list[Directive]:
    """The file's first run of standard includes, unless a header or code may need more sooner."""
    code = source.code_start
    group: list[Directive] = []
    for line in (line for line in source.includes if line.start < code):
        is_quoted = line.run.kind(0) == "string"
        is_standard = not line.depth and not is_quoted and _STANDARD.fullmatch(line.header)
        if is_standard and (not group or source.line_end(group[-1].end) == line.start):
            group.append(line)
        elif group or (line.start >= position and is_quoted and not is_legacy_header(line.header)):
            break
    return group


def _first_that_exists(names: Sequence[str]) -> str:
    *tried, last = names
    tests = "#el".join(f'if __has_include("{name}")\n#include "{name}"\n' for name in tried)
    line = f'#include "{last}"\n'
    return f"#{tests}#else\n{line}#endif\n" if tried else line


def add_includes(text: str, headers: Collection[str]) -> str:
    """Puts the headers above the file's first include."""
    source = lex_directives(text)
    position = _position(source, source.includes[:1])
    return text[:position] + "".join(f"#include <{h}>\n" for h in sorted(headers)) + text[position:]


def _position(source: Source, legacy: list[Directive]) -> int:
    """The start of a line outside every conditional, no later than the first legacy include."""
    code = source.code_start
    first = next(iter(legacy or source.includes), None)
    if first is None or first.start > code:
        lead = [d for d in source.directives if d.start < code and _opens_file(source, d)]
        if lead:
            end = source.line_end(lead[-1].end)
            return end + source.text.startswith("\n", end)
        return source.line_start(
            min([code, *(directive.start for directive in source.directives[:1])])
        )
    if first.depth:
        opening = (d for d in source.directives if d.start < first.start and d.depth == 0)
        first = [directive for directive in opening if directive.name.startswith("if")][-1]
    return source.line_start(first.start)


def _opens_file(source: Source, directive: Directive) -> bool:
    return directive in source.guard or (directive.is_pragma_once and not directive.depth)


def _first_local_include(source: Source, position: int) -> int:
    """The line of the project's own first include after the position, or 0."""
    code = source.code_start
    found = [
        include
        for include in source.includes
        if include.depth == 0
        and position <= include.start < code
        and include.run.kind(0) == "string"
    ]
    own = [include for include in found if not is_legacy_header(include.header)]
    return source.line_start(own[0].start) if own else 0


def _tidy(text: str) -> str:
    """Drops the conditionals and blank lines that only legacy includes filled."""
    opening = rf"(?<![^\n{_DROPPED}])#[ \t]*if.*\n"
    emptied = rf"{opening}(?:{_DROPPED}*#[ \t]*el.*\n)*{_DROPPED}+#[ \t]*endif.*\n"
    while (shorter := re.sub(emptied, _DROPPED, text, flags=re.MULTILINE)) != text:
        text = shorter
    text = re.sub(rf"(\A|\n\n)(?:{_DROPPED}+\n)+", r"\1", text)
    return text.replace(_DROPPED, "")
