"""Merges a project's per-op shader headers into one, once no MPS op needs the legacy library."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass

from migrator.discover.files import language_of
from migrator.discover.project import Project
from migrator.errors import MigrateError
from migrator.lex.run import Run
from migrator.lex.source import lex
from migrator.shaders import headers
from migrator.shaders.literal import Embedded, embedded_shaders
from migrator.shaders.merge import merge
from migrator.shaders.shader import read_shader
from migrator.workspace import Workspace, readable


@dataclass(frozen=True)
class _Header:
    path: str
    text: str
    string: Embedded
    name: str
    namespace: tuple[str, ...]
    start: int  # of the string's declaration
    end: int
    rest: tuple[str, ...]  # the tokens of all else that it declares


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
    users = {
        path: included
        for path in project.code
        if (included := list(filter(headers.is_shader_header, _includes(project, path))))
    }
    found = [
        _read(path, workspace) for path in sorted({p for each in users.values() for p in each})
    ]
    lines = []
    if any(each.name != headers.MERGED for each in found):
        target = _write_merged(found, users, project, workspace)
        lines += [
            f"merged {each.path} into {target.path}" for each in found if each.path != target.path
        ]
        lines += [
            f"left {e.path}, which is outside the project" for e in found if _is_outside(e.path)
        ]
    return workspace, lines + (_remove_emptied(project, workspace) if found else [])


def _includes(project: Project, path: str) -> list[str]:
    text = project.text(path)
    if headers.SUFFIX not in text and headers.MERGED not in text:
        return []
    names = (readable(each.header) for each in lex(text).includes)
    found = (project.includes.resolve(project.workspace, path, name, True) for name in names)
    return [each for each in found if each]


def _is_outside(path: str) -> bool:
    return path.startswith(("../", "/"))


def _read(path: str, workspace: Workspace) -> _Header:
    text = workspace.read(path)
    strings, run = embedded_shaders(text), lex(text).code
    at = run.index_at(strings[0].start) if len(strings) == 1 else 0
    if run.text(at - 1) != "=" or run.text(at + 1) != ";":
        raise MigrateError(
            f"{path} is not one variable that holds one raw string of Metal source; "
            "make it so, or rename the file to leave it out"
        )
    named = at - 4 if run.text(at - 2) == "]" else at - 2
    first = next((i + 1 for i in range(named, -1, -1) if run.text(i) in (";", "{", "}")), 0)
    namespaces, rest = _outline(run, first, at + 1)
    span = run.tokens[first].start, run.tokens[at + 1].end
    return _Header(path, text, strings[0], run.text(named), namespaces, *span, rest)


def _outline(run: Run, first: int, last: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The namespaces round a declaration, and the other declarations' tokens."""
    namespaces: list[str] = []
    skipped = set(range(first, last + 1))
    for index in range(len(run)):
        opener = next((i for i in range(index, len(run)) if run.text(i) in ("{", ";")), index)
        if run.text(index) == "namespace" and run.text(opener) == "{":
            close = run.partner.get(opener, len(run))
            skipped |= {*range(index, opener + 1), close}
            if opener < first < close:
                namespaces += (run.text(i) for i in range(index + 1, opener) if run.is_name(i))
    return tuple(namespaces), tuple(run.text(i) for i in range(len(run)) if i not in skipped)


def _write_merged(
    found: list[_Header], users: dict[str, list[str]], project: Project, workspace: Workspace
) -> _Header:
    """The fullest of the headers lends the merged one its C++."""
    model = max(found, key=lambda each: (len(each.rest), len(each.namespace)))
    for other in found:
        if other.rest and (other.rest, other.namespace) != (model.rest, model.namespace):
            raise MigrateError(
                f"{other.path} and {model.path} declare different things beside their shaders; "
                "move those declarations to a header of their own"
            )
    inside = [each.path for each in found if not _is_outside(each.path)] or list(users)
    folder = project.request.shader_dir or posixpath.commonpath(map(posixpath.dirname, inside))
    path = posixpath.normpath(posixpath.join(folder, f"{headers.MERGED}.h"))
    if workspace.exists(path) and path not in inside:
        raise MigrateError(f"{path} exists and nothing includes it; remove it or rename it")
    metal = merge({each.path: each.string.source for each in found})
    declared = headers.declaration(headers.MERGED, metal, model.string.delimiter)
    text = headers.guarded(
        model.text[: model.start] + declared + model.text[model.end :], headers.MERGED
    )
    for each in found:
        if not _is_outside(each.path):
            workspace.remove(each.path)
    for included in lex(text).includes:
        own = project.includes.resolve(workspace, model.path, readable(included.header), True)
        text = headers.redirect(text, path, own, own) if own else text
    workspace.write(path, text)
    merged = _read(path, workspace)
    for source in project.code:
        _repoint(source, found, merged, project, workspace)
    return merged


def _repoint(
    source: str, found: list[_Header], merged: _Header, project: Project, workspace: Workspace
) -> None:
    text = project.text(source)
    mentioned = [
        each for each in found if each.name in text or posixpath.basename(each.path) in text
    ]
    if not mentioned or headers.is_shader_header(source):
        return
    for old in (each for each in mentioned if each.path in project.closure(source)):
        text = headers.redirect(text, source, old.path, merged.path)
        spots = [(r, i) for r in lex(text).runs for i in range(len(r)) if r.text(i) == old.name]
        for run, index in sorted(spots, key=lambda spot: -spot[0].tokens[spot[1]].start):
            first, name = index, merged.name
            if old.namespace != merged.namespace:
                first, name = run.name_start(index), "::".join(("", *merged.namespace, name))
            text = text[: run.tokens[first].start] + name + text[run.tokens[index].end :]
    workspace.write(source, text)


def _remove_emptied(project: Project, workspace: Workspace) -> list[str]:
    lines = []
    for path in project.code:
        text = project.text(path)
        if (
            language_of(path)
            or "MetalShaderLibrary" not in text
            or "MetalShaderLibrary" not in lex(text).names
        ):
            continue
        shaders = [read_shader(each.source) for each in embedded_shaders(text)]
        if not shaders or project.includers(path):
            continue
        if all(shader and not shader.kernels for shader in shaders):
            workspace.remove(path)
            lines.append(f"removed {path}, which has no kernel left")
        else:
            lines.append(f"kept {path}: nothing includes it, but it still has kernels")
    return lines
