"""Spares the re-check from compiling the same support header once for every source.

The bodies of its plain functions take half of a small source's parse, and a call needs only their
declarations. So they are compiled once for each setting that could change their meaning.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache

from migrator.build.support.format import format_of
from migrator.cpp.lex.outline import Declaration, declarations
from migrator.cpp.lex.source import lex, lex_directives
from migrator.cpp.parse.job import Job

# With one of these in its head, a function's body matters to its callers.
_NEEDED = re.compile(r"\b(template|constexpr|consteval|auto|__global__|__device__|\w*_DEVICE)\b")
# Any other header may define a macro or an overload that breaks a helper, as <complex.h> does.
_HARMLESS_HEADER = re.compile(
    r"torch/.*|(?!ccomplex|ctgmath)[a-z_]+|(assert|float|limits|math|stdint|stdio|stdlib|string)\.h"
)
_HEAD_ENDS = ((")",), ("const",), ("noexcept",))


def setting_of(job: Job) -> Hashable:
    """Equal for two jobs that compile their support headers alike."""
    support = _support_headers(job)
    names = {name for text in support.values() for name in lex(text).names}
    others = [lex_directives(text) for path, text in job.texts.items() if path not in support]
    macros = {
        source.text[line.start : line.end]
        for source in others
        for line in source.directives
        if (line.macro or (line.name == "undef" and line.run.text(0))) in names
    }
    own = {path.rpartition("/")[2] for path in job.texts}
    included = {line.header for source in others for line in source.includes}
    foreign = (x for x in included.difference(job.missing) if x.rpartition("/")[2] not in own)
    libraries = (name for name in foreign if not _HARMLESS_HEADER.fullmatch(name))
    parses = job.header, job.flags, tuple(job.known_errors)
    return *parses, tuple(support.items()), frozenset(macros), frozenset(libraries)


def without_helper_bodies(job: Job) -> Job:
    texts = {path: _without_bodies(text) for path, text in _support_headers(job).items()}
    return dataclasses.replace(job, texts={**job.texts, **texts})


def _support_headers(job: Job) -> dict[str, str]:
    return {path: text for path, text in job.texts.items() if format_of(text)}


@lru_cache(maxsize=8)
def _without_bodies(text: str) -> str:
    """Offsets and lines stay. So does a body with a directive, which may reach beyond it."""
    parts, position = [], 0
    for function in _plain_functions(declarations(lex(text))):
        body = text[function.body : function.end]
        if "#" not in body and body.endswith("}"):
            parts += [text[position : function.body + 1], re.sub(r"[^\n]", " ", body[1:-1])]
            position = function.end - 1
    return "".join([*parts, text[position:]])


def _plain_functions(among: Iterable[Declaration]) -> Iterator[Declaration]:
    for declaration in among:
        if not _NEEDED.search(" ".join(declaration.head)):
            if declaration.body < declaration.end and declaration.head[-1:] in _HEAD_ENDS:
                yield declaration
            yield from _plain_functions(declaration.members)
