"""Keeps C++ that stands in a Python string building, and reports it.

`load_inline` compiles against the torch that runs it, so such code needs no stable ABI and is not
ported. Where it includes a header that is, it gets a copy of that header as it was. A project with
no other sources is blocked, and so is a source whose text is passed to `load_inline`. A template
from which the build generates C++ blocks the port of a header that it includes.

Before:

    SOURCE = '#include "rows.h"'

After:

    SOURCE = '#include "rows_legacy.h"'
"""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from migrator.api import (
    HEADERS,
    Finding,
    Phase,
    Port,
    Rewrite,
    Span,
    as_bytes,
    change,
    fix,
    manual,
    note,
    on_project,
)

_COMPILES_TEXT = re.compile(r"\b(load_inline|_compile_kernel)(\s*\(|\s+as\b)")
_WRITES_FILES = re.compile(r"\.write(_text|lines)?\s*\(")
_INCLUDE = re.compile(r"#\s*include\b[^\n]*")
_LEGACY = re.compile(r"\b(at|c10)::|\btorch::(?!stable|headeronly)|\bTORCH_CHECK|torch/extension")
_TEMPLATES = (".in", ".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template", ".pyx", ".pxd")
_BANNER = "// A copy on ATen's API, for the C++ that is compiled from Python strings.\n"


class _Mention(NamedTuple):
    """A file's name, inside a string of a Python file or anywhere in a template."""

    place: Span
    path: str
    is_included: bool


@on_project(Phase.INCLUDES)
def inline_calls(port: Port) -> Iterator[Finding]:
    project = port.project
    is_all_there_is = not port.sources and not project.ops
    for path in _compiling_files(port) if not port.request.ops else ():
        text = project.text(path)
        call = _COMPILES_TEXT.search(text)
        if call is None or ("torch::stable" in text and not _LEGACY.search(text)):
            continue
        place = Span(path, *call.span(1))
        why = f"the C++ that `{call[1]}` compiles is in strings, which are not ported"
        advice = "To port it, move it into .cpp or .cu files, build those, and run again."
        if is_all_there_is:
            yield manual(place, why, advice)
        elif not project.is_outside(path):
            yield note(place, why, f"It goes on working with the torch that runs it. {advice}")


@on_project(Phase.INCLUDES)
def shared_files(port: Port) -> Iterator[Finding | Rewrite]:
    changed = set(port.workspace.edited).intersection(port.project.code)
    compiling = _compiling_files(port) if changed else []
    headers: list[_Mention] = []
    for path in _embedding_files(port, compiling) if changed else ():
        text = port.project.text(path)
        is_inline = path in compiling or (compiling and not _WRITES_FILES.search(text))
        for mention in _mentions(port, path):
            if changed.isdisjoint(port.project.closure(mention.path)):
                continue
            is_header = mention.path.endswith(HEADERS)
            if not is_inline or not path.endswith(".py"):
                yield from (
                    _generated(port, mention)
                    if mention.is_included and _LEGACY.search(text)
                    else ()
                )
            elif is_header and (mention.is_included or path not in port.build.scripts):
                headers.append(mention)
            elif not is_header and (mention.is_included or _is_pasted(port, mention)):
                why = f"{path} passes this file's text to `load_inline`, which needs ATen's API"
                advice = "Build it with `cpp_extension.load`, or list it under `exclude`."
                yield manual(Span(mention.path, 0, 0), why, advice)
    if headers:
        yield from _with_legacy_copies(port, headers, changed)


def _compiling_files(port: Port) -> list[str]:
    scripts = (path for path in port.project.files if path.endswith(".py"))
    return [path for path in scripts if _COMPILES_TEXT.search(port.project.text(path))]


def _embedding_files(port: Port, compiling: list[str]) -> list[str]:
    paths = (path for path in port.project.files if path.endswith((".py", *_TEMPLATES)))
    return [x for x in paths if x in compiling or _INCLUDE.search(port.project.text(x))]


def _mentions(port: Port, path: str) -> Iterator[_Mention]:
    """The project's C++ files whose names the file spells. Of namesakes, the nearest."""
    text = port.workspace.read(path)
    includes = [found.span() for found in _INCLUDE.finditer(text)]
    for start, end in _strings(text) if path.endswith(".py") else [(0, len(text))]:
        for word in re.compile(r"[\w./-]*\w\.\w+").finditer(text, start, end):
            name = "/".join(x for x in word[0].split("/") if x.strip("."))
            if files := [x for x in port.project.code if f"/{x}".endswith(f"/{name}")]:
                nearest = max(files, key=lambda x: len(posixpath.commonpath([x, path])))
                place = Span(path, word.end() - len(posixpath.basename(name)), word.end())
                yield _Mention(place, nearest, any(a <= place.start < b for a, b in includes))


def _strings(text: str) -> Iterator[tuple[int, int]]:
    """The range of each string of a Python file, less the docstrings."""
    try:
        module = ast.parse(text.encode("latin-1"))
    except (SyntaxError, ValueError):
        return
    lines = [0, *(found.end() for found in re.finditer("\n", text))]
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.JoinedStr | ast.Constant):
            last = lines[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
            yield lines[node.lineno - 1] + node.col_offset, last
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            pending += ast.iter_child_nodes(node)


def _is_pasted(port: Port, mention: _Mention) -> bool:
    """Whether the Python file reads the source's text, and does not pass its name to a builder."""
    text = port.project.text(mention.place.path)
    return bool(re.search(r"\.read(_text)?\s*\(", text)) and not re.search(
        r"\bload\s*\(\s*(name\b|[\"'])|Extension\(", text
    )


def _generated(port: Port, mention: _Mention) -> Iterator[Finding]:
    template = mention.place.path
    why = f"{template} holds C++ on ATen's API that includes {mention.path}, which the port changes"
    stem = posixpath.basename(template).partition(".")[0]
    scripts = port.build.scripts
    if template in scripts or any(stem in port.project.text(script) for script in scripts):
        advice = "Run the generator once, keep its output as sources, and port those."
        yield manual(Span(mention.path, 0, 0), why, advice)
    else:
        yield change(mention.place, f"{why}; port that text too before you generate code from it")


def _with_legacy_copies(
    port: Port, mentions: list[_Mention], changed: set[str]
) -> Iterator[Finding | Rewrite]:
    """Copy each changed header that the strings reach, and each header on the way to one."""
    project = port.project
    reached = {path for mention in mentions for path in project.closure(mention.path)}
    affected = {
        x for x in reached.intersection(project.code) if not changed.isdisjoint(project.closure(x))
    }
    copies = {path: _copy_name(port, path) for path in affected}
    for path, copy in copies.items():
        text = _including(port, path, copies)
        yield Rewrite(copy, text if copy == path else _BANNER + text)
    for script in {mention.place.path for mention in mentions}:
        text = port.workspace.read(script)
        own = [x for x in mentions if x.place.path == script and copies[x.path] != x.path]
        for place, header, _ in sorted(own, reverse=True):
            name = as_bytes(posixpath.basename(copies[header]))
            text = text[: place.start] + name + text[place.end :]
            at = Span(script, *[max(project.text(script).find(posixpath.basename(header)), 0)] * 2)
            why = (
                f"this code is not ported, so it now includes {name}, a copy of {header} as it was"
            )
            yield fix(at=at)
            yield change(at, f"{why}; ship the copy with it, and keep the two in step")
        yield Rewrite(script, text)


def _copy_name(port: Port, path: str) -> str:
    """A copy from an earlier run stays where it is."""
    if port.project.text(path).startswith(_BANNER):
        return path
    stem, suffix = posixpath.splitext(path)
    stem += "_legacy"
    while port.workspace.exists(stem + suffix) and not port.workspace.read(
        stem + suffix
    ).startswith(_BANNER):
        stem += "_"
    return stem + suffix


def _including(port: Port, path: str, copies: Mapping[str, str]) -> str:
    """The header's text before the port, with the copies in place of the headers that have one."""
    project = port.project

    def redirected(found: re.Match[str]) -> str:
        header = project.includes.resolve(project.workspace, path, found[3], found[2] == '"')
        if header is None or header not in copies:
            return found[0]
        return found[1] + posixpath.join(
            posixpath.dirname(found[3]), posixpath.basename(copies[header])
        )

    return re.sub(r'(#\s*include\s*([<"]))([^>"\n]+)', redirected, project.text(path))
