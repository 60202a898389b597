"""Finds the system headers that code uses and only got through ATen's includes."""

from __future__ import annotations

import re
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from migrator.core.finding import Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.parse.toolchain import STANDINS
from migrator.cpp.typed.node import Node
from migrator.cpp.typed.unit import Unit
from migrator.engine.compose.needs import IF_PRESENT, has_known_header

_OPENMP = str(STANDINS / "host/omp.h")
_REFERENCES = frozenset({"DECL_REF_EXPR", "TYPE_REF", "TEMPLATE_REF"})
_SYSTEM_FOLDER = re.compile(r".*/include/(?:[\w-]+-linux-\w+/)?(c\+\+/[^/]+/)?(.+)")
# How a private header of libstdc++ or glibc names the public one.
_PUBLIC_NAME = re.compile(r"@headername\{([\w./]+)|[Nn]ever (?:use|include) .*?<([\w./]+)> instead")
# torch's stable headers bring these with any standard library.
_ALWAYS_THERE = frozenset(
    {"stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "limits.h", "features.h", "wchar.h"}
    | {"exception", "initializer_list", "ios", "iosfwd", "istream", "iterator", "memory", "new"}
    | {"ostream", "sstream", "stdexcept", "string", "type_traits", "utility", "array"}
    | {"version", "sys/cdefs.h"}
)
_BROUGHT_BY_NVCC = frozenset({"math.h", "time.h", "assert.h", "ctype.h"})


def borrowed_headers(unit: Unit) -> Iterator[Finding]:
    """The unit must have been walked. A row in a rule pack's table goes first."""
    included = {line.header for path in unit.files for line in unit.source(path).includes}
    present = {_c_name(name) for name in included} | _ALWAYS_THERE
    if unit.language == "cuda":
        present |= _BROUGHT_BY_NVCC
    seen: set[tuple[str, str]] = set()
    for node in (*(x for x in unit.walk() if x.kind in _REFERENCES), *unit.macro_uses):
        target = node.declaration
        if target is None or target.in_project or unit.tree.torch_header(target.file):
            continue
        # What this parse read itself, and not from the precompiled header, is not ATen's doing.
        header = (
            ""
            if target.file in unit.tree.included() and target.file != _OPENMP
            else _public_header(target.file)
        )
        if not header or _c_name(header) in present or (node.file, header) in seen:
            continue
        place = _place(node, unit)
        if place and not has_known_header(_spelling(place, unit)):
            seen.add((node.file, header))
            name = header + IF_PRESENT * _may_be_absent(header, place, unit)
            yield Finding(Level.FIX, place, includes=(name,), rule="includes")


def _may_be_absent(header: str, place: Span, unit: Unit) -> bool:
    """A header that is not C++'s own may exist only where the branch that uses it is taken."""
    source = unit.source(place.path)
    is_conditional = not all(map(source.is_guard, source.branches_at(place.start)))
    return header == "omp.h" or (is_conditional and "." in header)


def _place(node: Node, unit: Unit) -> Span | None:
    place = node.anchor
    return place if place and place.path in unit.files else None


def _spelling(place: Span, unit: Unit) -> str:
    """The qualified name that ends at the place, with the parenthesis of a call."""
    run, last = unit.source(place.path).locate(place.start)
    words = (token.text for token in run.tokens[run.name_start(last) : last + 1])
    return "".join(words) + "(" * (run.text(last + 1) == "(")


def _c_name(header: str) -> str:
    """`<cstring>` as `<string.h>`."""
    is_wrapper = re.fullmatch(
        r"c(std\w+|assert|ctype|errno|fenv|float|inttypes|limits|locale|math|signal|string|time|wchar)",
        header,
    )
    return f"{header[1:]}.h" if is_wrapper else header


@cache
def _public_header(file: str) -> str:
    """The header to include for what a file of the C or C++ library declares; "" for any other."""
    if file.startswith(sysconfig.get_path("include")):
        return "Python.h"
    if file == _OPENMP:
        return "omp.h"
    found = _SYSTEM_FOLDER.fullmatch(file)
    if not found or not (found[1] or "/usr/include/" in file) or "cuda" in file:
        return ""
    name = found[2]
    if found[1] and name.startswith("__") and "/" in name:  # libc++ has a folder for each header
        return name[2:].partition("/")[0]
    if name.startswith(("asm", "linux/")):
        return "errno.h" if "errno" in name else "climits" if "limits" in name else ""
    if "/" in name and not name.startswith("sys/"):
        public = _PUBLIC_NAME.search(Path(file).read_text("latin-1")) if "bits/" in name else None
        header = (public[1] or public[2]) if public else ""
        # libstdc++ misspells some names of its extensions, which are no part of C++.
        return "" if header.startswith("ext/") else header
    return "" if name.startswith("_") else name
