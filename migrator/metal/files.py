"""Reads a project's `.metal` files as the single strings that the MPS shim can compile."""

from __future__ import annotations

import posixpath

from migrator.core.workspace import readable
from migrator.cpp.lex.source import lex
from migrator.model.project import Project


def shader_files(project: Project) -> dict[str, str]:
    """Map each `.metal` file to its text, with the project's headers that it includes pasted in."""
    paths = (path for path in project.files if path.endswith(".metal"))
    return {path: _with_includes(path, project, (), set()) for path in paths}


def _with_includes(path: str, project: Project, open_: tuple[str, ...], pasted: set[str]) -> str:
    """`open_` are the files that are including this one; `pasted` the guarded ones seen so far."""
    source = lex(project.text(path))
    guard = [line for line in source.directives if line.is_pragma_once]
    if source.guard and open_:
        guard += [*source.guard, source.directives[-1]]
    if path in open_ or path in pasted:
        return ""
    if guard:
        pasted.add(path)
    parts, position = [], 0
    for line in source.directives:
        header = _resolve(readable(line.header), path, project) if line.header else None
        if header or line in guard:
            parts.append(source.text[position : line.start])
            parts.append(_with_includes(header, project, (*open_, path), pasted) if header else "")
            position = line.end + 1
    text = "".join([*parts, source.text[position:]])
    return text.strip("\n") + "\n"


def _resolve(name: str, includer: str, project: Project) -> str | None:
    """The file beside the includer, or else the only one in the project with that name."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))
    if beside in project.files:
        return beside
    found = [path for path in project.files if f"/{path}".endswith(f"/{name}")]
    return found[0] if len(found) == 1 else None
