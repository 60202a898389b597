"""Writes the header that connects a module to Python, and includes it where it is needed.

`stable_pybind.h` holds the casters of a module that stays pybind11, and `stable_op_module.h` makes
a module of a library of ops. Both stand beside the support header, and apart from it because they
need Python's headers. Each holds only the parts that the project uses.

Before:

    #include <torch/extension.h>

After:

    #include "stable_op_module.h"
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from migrator.api import (
    Fact,
    Finding,
    Phase,
    Port,
    Rewrite,
    Source,
    Span,
    fix,
    lex,
    on_project,
    relative_include,
)

CASTERS, OP_MODULE = "stable_pybind", "stable_op_module"
# Torch's headers that bring pybind11, its casters for the standard library, and torch's own.
TORCH_PYTHON_HEADER = re.compile(
    r"torch/(extension|python)\.h"
    r"|torch/csrc/(api/include/torch/python|utils/pybind|Exceptions|jit/python/\w+"
    r"|autograd/python_\w+|utils/python_arg_parser)\.h"
)
_USES = {
    CASTERS: re.compile(r"py|pybind11|PYBIND11_\w+|Py[A-Z_]\w+"),
    OP_MODULE: re.compile(r"stable_op_module|STABLE_OP_MODULE\w*"),
}
_PARTS = Path(__file__).parent / "headers"


class HeaderUse(NamedTuple):
    """A fact: the code at `span` needs a header, and these of its optional parts."""

    span: Span
    header: str
    parts: tuple[str, ...] = ()


def needs_header(span: Span, header: str, parts: Iterable[str] = ()) -> Fact:
    """For a use that stays whatever the other rules do. A fix carries a `HeaderUse` itself."""
    return Fact(HeaderUse(span, header, tuple(sorted(parts))), span)


@on_project(Phase.SHIPPING)
def write_headers(port: Port) -> Iterator[Finding | Rewrite]:
    reached = {path for source in port.sources for path in port.project.closure(source)}
    uses: dict[tuple[str, str], list[HeaderUse]] = defaultdict(list)
    for use in port.facts(HeaderUse):
        is_own = use.span.path in reached and use.span.path in port.project.code
        if is_own and not (use.header == CASTERS and _stands_without_torch(port, use.span.path)):
            uses[posixpath.dirname(port.support.path_for(use.span.path)), use.header].append(use)
    texts: dict[str, str] = {}
    for (folder, header), own in uses.items():
        path = posixpath.join(folder, f"{header}.h")
        parts = sorted({part for use in own for part in use.parts})
        yield Rewrite(path, _header_text(port, path, header, parts))
        for user in sorted({use.span.path for use in own}):
            text = texts.get(user) or port.workspace.read(user)
            texts[user] = _with_include(text, relative_include(user, path), _USES[header])
            yield fix(at=min(use.span for use in own if use.span.path == user))
    yield from (Rewrite(path, text) for path, text in texts.items())


def _stands_without_torch(port: Port, path: str) -> bool:
    """A header that a source with no ATen code includes had no need of torch's casters."""
    includers = [] if path in port.sources else port.project.includers(path)
    return any(not port.project.is_legacy(source) for source in includers)


def _header_text(port: Port, path: str, header: str, parts: list[str]) -> str:
    def read(part: str) -> str:
        return port.support.renamed((_PARTS / header / f"{part}.h").read_text("ascii"))

    text = port.workspace.read_or_none(path) or read("base")
    for part in parts:
        if (mark := f"// part: {part}\n") not in text:
            text += f"\n{mark}{read(part)}"
    return text


def _with_include(text: str, name: str, use: re.Pattern[str]) -> str:
    """The include follows each one that brought Python, so it stands under the same `#if`."""
    source = lex(text)
    if any(include.header == name for include in source.includes):
        return text
    bringers = [
        include for include in source.includes if TORCH_PYTHON_HEADER.fullmatch(include.header)
    ]
    first_use = _first_use(source, use)
    earlier = [include for include in bringers if include.start < first_use]
    unconditional = [include for include in earlier if include.depth == 0]
    ends = {include.end for include in unconditional[:1] or earlier}
    places = {source.line_end(end) for end in ends} or {_place_for(source, first_use)}
    for place in sorted(places, reverse=True):
        text = f'{text[:place]}#include "{name}"\n{text[place:]}'
    return text


def _first_use(source: Source, use: re.Pattern[str]) -> int:
    tokens = (token for token in source.code.tokens if token.kind == "name")
    return next((token.start for token in tokens if use.fullmatch(token.text)), len(source.text))


def _place_for(source: Source, first_use: int) -> int:
    """For a file that got Python through another header: after its own leading includes.

    If all that it does with Python stands under one `#if`, the include goes there too.
    """
    code = source.code
    branches = [branch for branch in source.branches_at(first_use) if not source.is_guard(branch)]
    if branches:
        start, end = branches[0].start, branches[0].end
        later = (token.text for token in code.tokens if token.start > end)
        is_only_use = not any(use.fullmatch(word) for word in later for use in _USES.values())
        if is_only_use and code.balanced(0, code.index_at(start)):
            return source.line_end(start)
    leading = [
        directive
        for directive in source.directives
        if directive.start < source.code_start and directive.depth <= 0
    ]
    openers = [directive for directive in leading if directive.header or directive.is_pragma_once]
    last = openers[-1:] or source.guard[-1:]
    return source.line_end(last[0].end) if last else 0
