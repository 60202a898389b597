"""The C++ side of a header that holds Metal source as a plain string."""

from __future__ import annotations

import posixpath
import re

from migrator.core.workspace import as_bytes, readable
from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import Source, lex
from migrator.metal.literal import embedded_shaders, raw_string
from migrator.model.includes import relative_include
from migrator.model.project import Project

SUFFIX = "_metal_shader"
MERGED = "mps_stable_kernels"


def is_shader_header(path: str) -> bool:
    return path.endswith(f"{SUFFIX}.h") or posixpath.basename(path) == f"{MERGED}.h"


def is_outside(path: str) -> bool:
    return path.startswith(("../", "/"))


def holder_index(run: Run, string: int) -> int:
    """The token that names the variable in `name = R"()"`, `name[] = R"()"` or `name(R"()")`."""
    return string - 4 if run.text(string - 2) == "]" else string - 2


def holder_name(text: str) -> str:
    """The variable that holds the header's first shader."""
    run, strings = lex(text).code, embedded_shaders(text)
    return run.text(holder_index(run, run.index_at(strings[0].start))) if strings else ""


def moved(text: str, old: str, new: str, project: Project) -> str:
    """A header's text for its new place, from which it still finds the project's other headers."""
    for line in lex(text).includes if posixpath.dirname(old) != posixpath.dirname(new) else ():
        if own := project.includes.resolve(project.workspace, old, readable(line.header), True):
            text = redirect(text, new, own, own)
    return text


def declaration(name: str, metal: str, delimiter: str) -> str:
    return declared(name, raw_string(metal, delimiter))


def declared(name: str, literal: str) -> str:
    """It is `static`, so that two extensions in one process can never share the wrong source."""
    return f"static constexpr char {name}[] = {literal};"


def guarded(text: str, name: str) -> str:
    """The header with an include guard that no other header has."""
    source = lex(text)
    if source.guard:
        return re.sub(rf"\b{source.guard[1].macro}\b", f"{name.upper()}_H", text)
    if any(line.is_pragma_once for line in source.directives):
        return text
    return "#pragma once\n\n" + text.lstrip("\n")


def redirect(text: str, includer: str, old: str, new: str) -> str:
    """The includer's text, including the header `new` where it included `old`."""
    for include in reversed(lex(text).includes):
        if posixpath.basename(include.header) == as_bytes(posixpath.basename(old)):
            line = f'#include "{relative_include(includer, new)}"'
            text = text[: include.start] + line + text[include.end :]
    return text


def comment_start(source: Source, start: int) -> int:
    """Where the comment lines directly above the offset begin; the offset if there are none."""
    for comment in reversed(source.comments):
        gap = source.text[comment.end : start]
        is_alone = not source.text[source.line_start(comment.start) : comment.start].strip()
        if comment.end < start and gap.isspace() and gap.count("\n") == 1 and is_alone:
            start = comment.start
    return start


def end_of_includes(text: str) -> int:
    """The offset of the line after the last unconditional `#include` above the file's code."""
    source = lex(text)
    above = [x for x in source.directives if x.start < source.code_start and x.depth == 0]
    includes = [line for line in above if line.header or line.is_pragma_once]
    last = (includes or source.guard)[-1:]
    return last[0].end + 1 if last else 0


def inserted(text: str, lines: str) -> str:
    """The file with a paragraph of lines after its includes."""
    at = end_of_includes(text)
    follows_its_like = lines.startswith('#include "') and text[:at].endswith('"\n')
    gap = "" if follows_its_like else "\n"
    return f"{text[:at]}{gap}{lines}\n{text[at:]}" if at else f"{lines}\n\n{text}"
