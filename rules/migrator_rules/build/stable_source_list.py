"""Adds ported files, with their hipified copies, to the build's list of stable sources.

New entries take the form of those that are there. A list may decide which library a file is built
into, so the build is read again after the edit. Files that could not be loaded from the other
library stay where they are, and pin themselves. A library that would be left with nothing to
build gets an empty placeholder source, since Python may still load it.

Before:

    stable_sources = ["version.cpp"]

After:

    stable_sources = ["version.cpp", "bins.cpp"]
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from migrator.api import (
    CannotPort,
    Finding,
    Operation,
    Phase,
    Port,
    Rewrite,
    as_bytes,
    fix,
    lex,
    note,
    on_project,
    rewrites_between,
)
from migrator.api.build import (
    PIN_MACRO,
    AddSource,
    BuildInfo,
    Extension,
    ListAsStable,
    in_order,
    is_list_name,
    is_python,
    kind_of,
    read_again,
)
from migrator_rules.build.state import OWN_PIN, build_now, compiled_sources, place_of

# Such a file gives its library its Python name, or takes its own name from it.
_NAMES_ITS_LIBRARY = re.compile(r"\bPyInit_|\bPYBIND11_MODULE\b|\bTORCH_EXTENSION_NAME\b")
_PLACEHOLDER = """\
// The sources of {name} have moved to the stable library. A library cannot be
// built from nothing, so this file stays until no code loads {name}.
"""


@on_project(Phase.INCLUDES)  # The other build rules need to know each file's library.
def join_lists(port: Port) -> Iterator[Finding | Rewrite | Operation]:
    for script in port.build.scripts:
        text = port.workspace.read(script)
        paths = _candidates(port, script) if is_list_name(text) else []
        name = next(filter(is_list_name, re.findall(r"\w+(?=\s*[=\n])", text)), "")
        place = place_of(port, script, name)
        held: dict[str, str] = {}
        try:
            while paths:
                edits, after = _edits(port, script, paths)
                stuck = dict(_cannot_move(port, after, paths))
                if not stuck:
                    yield from (*edits, fix(at=place)) if edits else ()
                    break
                held |= stuck
                paths = [path for path in paths if path not in stuck]
        except CannotPort as error:
            held |= dict.fromkeys(paths, error.why)
        for why in dict.fromkeys(held.values()):
            yield note(place, f"ported files stay out of {script}'s stable list: {why}")


def _candidates(port: Port, script: str) -> list[str]:
    """`migrate all` also takes the files that an earlier run had to leave where they were."""
    build = build_now(port)
    libraries = build.extensions if is_python(script) else build.cmake_targets
    built = {path for library in libraries for path in library.sources}
    paths = [path for path in built if _is_ported(port, path)]
    if is_python(script):
        paths = [x for x in paths if not _NAMES_ITS_LIBRARY.search(port.workspace.read(x))]
    return sorted(paths, key=in_order)


def _is_ported(port: Port, path: str) -> bool:
    if path in port.sources:
        return path not in port.unfinished
    return bool(OWN_PIN.search(port.project.text(path)))


def _edits(
    port: Port, script: str, paths: list[str]
) -> tuple[list[Rewrite | Operation], BuildInfo]:
    """The edits that list the files, and the build that results."""
    listing = ListAsStable(port.build, script, tuple(paths))
    moved = read_again(port.build, listing.tried(port.workspace))
    edits: list[Rewrite | Operation] = []
    trial = port.workspace.fork()
    for library in build_now(port).extensions:
        on_host = [path for path in compiled_sources(library) if kind_of(path) == "host"]
        left = next((x.sources for x in moved.extensions if x.key == library.key), frozenset())
        if (on_host and left.isdisjoint(on_host)) or not left:
            path = _placeholder_path(library, moved)
            text = as_bytes(_PLACEHOLDER.format(name=library.name))
            addition = AddSource(port.build, path, (on_host or compiled_sources(library))[0])
            trial.write(path, text)
            addition.apply(trial)
            edits += [Rewrite(path, text), addition]
    trial = listing.tried(trial)
    changes = rewrites_between(port.workspace, trial)
    return [*edits, listing] if changes else [], read_again(port.build, trial)


def _placeholder_path(library: Extension, moved: BuildInfo) -> str:
    """In the folder that the script's sources share, which no order of ports changes."""
    paths = [
        x for other in moved.extensions if other.script == library.script for x in other.sources
    ]
    folder = posixpath.commonpath([posixpath.dirname(path) for path in paths])
    return posixpath.join(folder, f"{library.name.rpartition('.')[2].strip('_')}_placeholder.cpp")


def _cannot_move(port: Port, after: BuildInfo, paths: list[str]) -> Iterator[tuple[str, str]]:
    """The files that would not work from their new library, each with the reason."""
    before = build_now(port)
    for path in paths:
        old, new = before.extension_of(path), after.extension_of(path)
        if old is None or new is None or old.key == new.key:
            continue
        lost = set(old.defines_for(path)) - set(new.defines_for(path))
        if lost := {define for define in lost if not define.startswith(PIN_MACRO)}:
            yield path, f"{new.name} is built without {min(lost)}"
        for other in sorted(old.sources - new.sources):
            if name := _shared_symbol(port, path, other) or _shared_symbol(port, other, path):
                yield path, f"{path} and {other}, which stays in {old.name}, share {name}"


def _shared_symbol(port: Port, definer: str, user: str) -> str | None:
    """A function or variable that one source defines for others, and that the second uses.

    A source that this run did not analyse is taken to share every name that it spells.
    """
    if definer in port.analyses and user in port.analyses:
        return min(port.analyses[user].links.needed & _exported(port, definer), default=None)
    if definer in port.analyses:
        keys, other = _exported(port, definer), user
    else:
        keys, other = port.analyses[user].links.needed if user in port.analyses else set(), definer
    names = {key.rpartition("::")[2] for key in keys}
    text = port.project.text(other)
    return min(names & lex(text).names, default=None) if any(x in text for x in names) else None


def _exported(port: Port, path: str) -> set[str]:
    """A header's inline function or template is left out, since each library has its own copy."""
    links = port.analyses[path].links
    copied = {x.key for x in links.symbols if x.copy_id and x.span.path != path and not x.has_state}
    return links.defined.keys() - copied
