"""What the build rules share: the build as edited so far, and each source's oldest torch."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    HEADERS,
    CannotPort,
    Finding,
    Port,
    Release,
    Span,
    fix,
    note,
    rewrites_between,
)
from migrator.api.build import PIN_MACRO, BuildEdit, BuildInfo, Extension, kind_of, read_again

# The lines by which a source pins itself.
OWN_PIN = re.compile(
    rf"// Stable ABI of torch (\d+\.\d+)\.\n(?:#undef {PIN_MACRO}\n)?#define {PIN_MACRO} \w+\n"
)


def build_now(port: Port) -> BuildInfo:
    return read_again(port.build, port.workspace)


def propose(
    port: Port, edit: BuildEdit, near: str, otherwise: str, *findings: Finding
) -> Iterator[Finding | BuildEdit]:
    """Yield the edit and `findings` if it changes anything, or a note if it cannot be made.

    The report shows it at the text `near` in the script. The note starts with `otherwise`.
    """
    place = place_of(port, edit.script, near)
    try:
        edited = edit.tried(port.workspace)
    except CannotPort as error:
        yield note(place, f"{otherwise}: {error.why}", error.advice)
        return
    if rewrites_between(port.workspace, edited):
        yield edit
        yield from (fix(at=place), *findings)


def place_of(port: Port, script: str, text: str) -> Span:
    """Where the text first occurs in the script as it was before the run, for a finding."""
    start = port.project.text(script).find(text)
    return Span(script, start, start + len(text)) if start >= 0 else Span(script, 0, 0)


def compiled_sources(library: Extension) -> list[str]:
    return sorted(path for path in library.sources if not path.endswith(HEADERS))


def release_of(port: Port, path: str) -> Release:
    """The floor of a source that this run ports, or that an earlier run ported."""
    own = None if path in port.sources else OWN_PIN.search(port.workspace.read(path))
    return Release.parse(own[1]) if own else port.floor_of(path)


def library_floor(port: Port, library: Extension) -> Release:
    """The oldest torch that any build of the library loads on. Every build has the host sources."""
    paths = compiled_sources(library)
    on_host = [release_of(port, path) for path in paths if kind_of(path) == "host"]
    return max(on_host) if on_host else min(release_of(port, path) for path in paths)
