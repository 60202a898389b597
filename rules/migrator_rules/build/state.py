"""The build as this run has left it so far."""

from __future__ import annotations

import re

from migrator.api import Port, Span, Workspace
from migrator.api.build import BuildInfo, read_build

_last_read: dict[tuple[object, ...], BuildInfo] = {}


def build_now(port: Port, workspace: Workspace | None = None) -> BuildInfo:
    """Each edit is checked by reading the build again, rather than taken to have worked."""
    workspace = workspace or port.workspace
    edits = [(x, workspace.read(x)) for x in port.build.scripts if x in workspace.edited]
    if not edits:
        return port.build
    key = (port.build, *edits)
    if key not in _last_read:
        _last_read.clear()
        _last_read[key] = read_build(workspace, port.project.code, port.request.build_dir)
    return _last_read[key]


def is_python(script: str) -> bool:
    return script.endswith(".py")


def in_comment(text: str, offset: int) -> bool:
    """Python and CMake both comment with `#`."""
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return "#" in re.sub(r"\"[^\"]*\"|'[^']*'", "", line)


def place_of(port: Port, script: str, text: str) -> Span:
    """Where the text first stands in the script as it was before the run, for a finding."""
    start = port.project.text(script).find(text)
    return Span(script, start, start + len(text)) if start >= 0 else Span(script, 0, 0)
