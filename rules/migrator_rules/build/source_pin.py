"""Defines the target pin, `USE_CUDA` and `USE_MPS` at the top of a source whose build does not.

The pin makes ATen's headers an error, so while a library has legacy files, each ported source pins
itself. A header never does. A source also overrides a shared pin that is not its floor, as an MPS
source must. torch hides its CUDA and MPS shims unless their switch is defined; where the project's
own code tests that macro, it is defined only while torch's headers are read.

Before:

    #include <c10/util/Exception.h>

After:

    // Stable ABI of torch 2.11.
    #define TORCH_TARGET_VERSION 0x020b000000000000

    #include <torch/headeronly/util/Exception.h>
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Finding,
    Phase,
    Port,
    Release,
    Rewrite,
    Source,
    Span,
    fix,
    lex,
    lex_directives,
    offered,
    on_project,
    relative_include,
    tabled_releases,
)
from migrator.api.build import PIN_MACRO, Extension, is_kernel_builder
from migrator_rules.build.state import OWN_PIN, build_now, library_floor

_CUDA_SHIM = re.compile(r"(aoti_)?torch_\w*cuda\w*|STD_CUDA_\w+|CUDA(Stream)?GuardHandle")
_STABLE_NAME = re.compile(r"\btorch::stable::\w+|\b(?:aoti_)?torch_\w+")
_SHIMS = ("torch/csrc/inductor/aoti_torch/c/shim.h", "torch/csrc/stable/c/shim.h")


@on_project(Phase.PINS)
def pin_sources(port: Port) -> Iterator[Finding | Rewrite]:
    build = build_now(port)
    for path in dict.fromkeys([*port.sources, *port.project.sources]):
        if (
            path in port.unfinished
            or path in port.project.unreadable
            or not port.workspace.exists(path)
        ):
            continue
        builders, before = build.builders_of(path), port.workspace.read(path)
        floor = port.sources.get(path) or _floor_of_stable(port, path, builders)
        if floor is None:
            continue
        lines = "" if _build_pins(port, path, floor, builders) else _pin(floor, path, builders)
        if path in port.sources:
            lines += _switch(port, path, builders)
        elif not port.whole and lines and "#undef" not in lines:
            continue  # Its pin still holds, in whatever form an earlier run wrote it.
        if (after := _with_lines(before, lines)) != before:
            yield from (Rewrite(path, after), fix(at=Span(path, 0, 0)))


def _build_pins(port: Port, path: str, floor: Release, builders: list[Extension]) -> bool:
    """A higher pin will do if the library needs that release anyway."""
    pins = [(library.pin_for(path), library) for library in builders]
    return bool(pins) and all(
        pin == floor or (pin and floor < pin <= library_floor(port, library))
        for pin, library in pins
    )


def _pin(release: Release, path: str, builders: list[Extension]) -> str:
    # kernel-builder may pin a source in the builds of only some backends.
    overrides = any(x.pin_for(path) or is_kernel_builder(x.script) for x in builders)
    undefine = f"#undef {PIN_MACRO}\n" if overrides else ""
    return f"// Stable ABI of torch {release}.\n{undefine}#define {PIN_MACRO} {release.pin}\n"


def _floor_of_stable(port: Port, path: str, builders: list[Extension]) -> Release | None:
    """What a source that was stable already needs, now that its whole library is pinned."""
    text = port.workspace.read(path)
    pins = [pin for library in builders if (pin := library.pin_for(path))]
    if own := OWN_PIN.search(text):
        return max([Release.parse(own[1]), *pins])
    had_pin = all(library.pin_for(path) for library in port.build.builders_of(path))
    if not port.whole or not pins or had_pin or PIN_MACRO in text:
        return None
    texts = map(port.project.text, port.project.closure(path))
    names = {name for code in texts for name in _STABLE_NAME.findall(code)}
    later = [release for release in tabled_releases() if release >= min(pins)]
    firsts = (next((x for x in later if offered(x).has(name)), min(pins)) for name in names)
    return max(firsts, default=None)


def _switch(port: Port, path: str, builders: list[Extension]) -> str:
    macro = "USE_MPS" if path.endswith(".mm") else "USE_CUDA"
    defined = ({x.partition("=")[0] for x in library.defines_for(path)} for library in builders)
    if builders and all(macro in names for names in defined):
        return ""
    closure = port.project.includes.closure(port.workspace, path)
    support = list(filter(port.support.is_one, closure))
    texts = [port.workspace.read(file) for file in closure if file not in support]
    if not path.endswith((".cu", ".mm")) and not _calls_cuda(port, list(map(lex, texts)), support):
        return ""
    own = list(map(lex_directives, texts))
    if any(define.macro == macro and define.depth == 0 for define in own[0].macros):
        return ""
    inner = ""
    if any(_tests(source, macro) for source in own):
        inner = "".join(f"#include <{header}>\n" for header in _SHIMS)
        inner += "".join(f'#include "{relative_include(path, header)}"\n' for header in support)
        inner += f"#undef {macro}\n"
    elif builders and not any(macro in port.workspace.read(x.script) for x in builders):
        return f"#define {macro} 1\n"  # A later -D of the plain name agrees with it.
    return f"#ifndef {macro}\n#define {macro}\n{inner}#endif\n"


def _calls_cuda(port: Port, sources: list[Source], support: list[str]) -> bool:
    """Whether the code names a shim, a helper or a header that only `USE_CUDA` brings in."""
    if any(_CUDA_SHIM.fullmatch(name) for source in sources for name in source.names):
        return True
    if any("USE_CUDA) && __has_include" in source.text for source in sources):
        return True
    texts = (port.workspace.read(header) for header in support)
    blocks = [block for text in texts for block in text.split("// helper: ")[1:]]
    used = {name for source in sources for name in port.support.used_in(source.text)}
    used |= {name for source in sources for name in source.names if name.isupper()}
    for block in reversed(blocks * 2):  # A helper follows those that it uses, within one header.
        names = {re.split(r"\W", block, maxsplit=1)[0], *re.findall(r"#define (\w+)", block)}
        if names & used:
            if "USE_CUDA" in block:
                return True
            used |= port.support.used_in(block)
    return False


def _tests(source: Source, macro: str) -> bool:
    """Whether the project's own code depends on the macro."""
    asked = ({token.text for token in condition.run.tokens} for condition in source.conditions)
    return any(macro in names and "__has_include" not in names for names in asked)


def _with_lines(text: str, lines: str) -> str:
    """Above the first directive or code, and so below a licence. An earlier pin gives way."""
    if earlier := OWN_PIN.search(text):
        rest = text[earlier.end() :]
        return text[: earlier.start()] + lines + (rest if lines else rest.removeprefix("\n"))
    if not lines:
        return text
    source = lex(text)
    start = source.line_start(min([source.code_start, *(x.start for x in source.directives[:1])]))
    for comment in reversed(source.comments):
        # A comment that touches the first line belongs to it, unless it opens the file.
        cuts_it = comment.start < start < comment.end
        if cuts_it or (comment.end + 1 == start and "\n\n" in text[: comment.start]):
            start = source.line_start(comment.start)
    return f"{text[:start]}{lines}\n{text[start:]}"
