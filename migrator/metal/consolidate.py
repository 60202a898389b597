"""Merges a project's per-op shader headers into one, once no MPS op needs the legacy library."""

from __future__ import annotations

import posixpath

from migrator.core.errors import MigrateError
from migrator.core.workspace import Workspace, readable
from migrator.cpp.lex.source import lex
from migrator.metal import headers
from migrator.metal.header_file import HeaderFile
from migrator.metal.literal import embedded_shaders
from migrator.metal.merge import merge
from migrator.metal.shader import read_shader
from migrator.model.files import language_of
from migrator.model.project import Project


def unported(project: Project) -> list[str]:
    """The MPS ops that are still legacy; for a legacy source that registers none, its path."""
    waiting = {path for path in project.legacy_sources if language_of(path) == "objective-c++"}
    names = []
    for op in project.ops:
        on_mps = {r.path for r in op.registrations if r.backend == "mps" or r.path in waiting}
        if any(map(project.is_legacy, on_mps)):
            names.append(op.name)
    return names or sorted(waiting)


def consolidate(project: Project) -> tuple[Workspace, list[str]]:
    """The project after the merge, and lines that say what was done."""
    workspace = project.workspace.fork()
    included = {path: _includes(project, path) for path in project.code}
    paths = sorted({path for names in included.values() for path in names})
    found = [HeaderFile.read(path, workspace.read(path)) for path in paths]
    lines = []
    if any(path.endswith(f"{headers.SUFFIX}.h") for path in paths):
        users = [path for path, included_headers in included.items() if included_headers]
        target = _write_merged(found, users, project, workspace).path
        lines += [f"merged {path} into {target}" for path in paths if path != target]
        outside = filter(headers.is_outside, paths)
        lines += [f"left {path}, which is outside the project" for path in outside]
    return workspace, lines + (_remove_emptied(found, project, workspace) if found else [])


def _includes(project: Project, path: str) -> list[str]:
    """The shader headers that the file itself includes."""
    text = project.text(path)
    if headers.SUFFIX not in text and headers.MERGED not in text:
        return []
    names = (readable(line.header) for line in lex(text).includes)
    found = (project.includes.resolve(project.workspace, path, name, True) for name in names)
    return [header for header in found if header and headers.is_shader_header(header)]


def _write_merged(
    found: list[HeaderFile], users: list[str], project: Project, workspace: Workspace
) -> HeaderFile:
    """The fullest of the headers lends the merged one its C++."""
    model = max(found, key=lambda each: (len(each.rest), len(each.namespace)))
    for other in (header for header in found if not model.can_stand_for(header)):
        raise MigrateError(
            f"{other.path} and {model.path} declare different things beside their shaders; "
            "move those declarations to a header of their own"
        )
    inside = [header.path for header in found if not headers.is_outside(header.path)]
    folders = map(posixpath.dirname, inside or users)
    chosen = project.request.shader_dir
    is_exported = bool(chosen) and headers.is_outside(f"{chosen}/")
    folder = chosen if chosen and not is_exported else posixpath.commonpath(folders)
    path = posixpath.normpath(posixpath.join(folder, f"{headers.MERGED}.h"))
    if workspace.exists(path) and path not in inside:
        raise MigrateError(f"{path} exists and nothing includes it; remove it or rename it")
    text = model.holding(merge({header.path: header.string.source for header in found}))
    text = headers.guarded(headers.moved(text, model.path, path, project), headers.MERGED)
    for old_path in inside:
        workspace.remove(old_path)
    workspace.write(path, text)
    if is_exported:  # a package cannot ship what lies outside it, so that folder gets a copy
        workspace.write(posixpath.normpath(f"{chosen}/{headers.MERGED}.h"), text)
    merged = HeaderFile.read(path, text)
    for source in project.code:
        _repoint(source, found, merged, project, workspace)
    return merged


def _repoint(
    source: str, found: list[HeaderFile], merged: HeaderFile, project: Project, workspace: Workspace
) -> None:
    text = project.text(source)
    mentioned = [
        header for header in found if header.name in text or posixpath.basename(header.path) in text
    ]
    if not mentioned or headers.is_shader_header(source):
        return
    for old in (header for header in mentioned if header.path in project.closure(source)):
        text = headers.redirect(text, source, old.path, merged.path)
        spots = [(r, i) for r in lex(text).runs for i in range(len(r)) if r.text(i) == old.name]
        for run, index in sorted(spots, key=lambda spot: -spot[0].tokens[spot[1]].start):
            first, name = index, merged.name
            if old.namespace != merged.namespace:
                first, name = run.name_start(index), "::".join(("", *merged.namespace, name))
            text = text[: run.tokens[first].start] + name + text[run.tokens[index].end :]
    workspace.write(source, text)


def _remove_emptied(found: list[HeaderFile], project: Project, workspace: Workspace) -> list[str]:
    """The legacy headers that the kernels were taken from."""
    marks = {"MetalShaderLibrary", *(header.name for header in found)}
    lines = []
    for path in project.code:
        text = project.text(path)
        if language_of(path) or headers.is_shader_header(path) or not any(m in text for m in marks):
            continue
        shaders = [read_shader(string.source) for string in embedded_shaders(text)]
        if not shaders or not marks & lex(text).names or project.includers(path):
            continue
        if all(shader and not shader.kernels for shader in shaders):
            workspace.remove(path)
            lines.append(f"removed {path}, which has no kernel left")
        else:
            lines.append(f"kept {path}: nothing includes it, but it still has kernels")
    return lines
