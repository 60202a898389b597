"""Under `migrate all`, pins the target for every extension and CMake library.

It applies once no legacy source is left. The pin then also keeps legacy headers out of new files.

Before:

    CppExtension("demo._C", sources)

After:

    CppExtension(
        "demo._C",
        sources,
        define_macros=[("TORCH_TARGET_VERSION", "0x020b000000000000")],
    )
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from migrator.api import (
    Finding,
    MigrateError,
    Port,
    Release,
    backend_of,
    fix,
    floor_of,
    note,
    on_project,
)
from migrator.api.build import PIN_MACRO, Extension, Site, commands
from migrator.api.python import PythonFile, keyword
from migrator_rules.build.setup_calls import calls_at, values_of
from migrator_rules.build.state import build_now, is_python, place_of


@on_project(order=86)
def pin_every_library(port: Port) -> Iterator[Finding]:
    if not port.whole:
        return
    build = build_now(port)
    libraries = dict.fromkeys(build.extensions + build.cmake_targets)
    # One call may declare several libraries, and the pin would break a legacy one among them.
    barred = {site for each in libraries if _has_legacy(port, each) for site in each.sites}
    sites = {site for each in libraries if _wants_pin(port, each) for site in each.sites} - barred
    for script in sorted({site.script for site in sites}):
        here = sorted(site for site in sites if site.script == script)
        built = [path for x in libraries if set(x.sites) & set(here) for path in _compiled(x)]
        floor = min(floor_of(port.project, backend_of(path)).release for path in built)
        yield from (_pin_python if is_python(script) else _pin_cmake)(port, here, floor)


def _compiled(library: Extension) -> list[str]:
    return [path for path in library.sources if not path.endswith((".h", ".hpp", ".cuh"))]


def _has_legacy(port: Port, library: Extension) -> bool:
    kept = (path for path in _compiled(library) if path not in port.sources)
    return library.foreign or any(map(port.project.is_legacy, kept))


def _wants_pin(port: Port, library: Extension) -> bool:
    unpinned = (path for path in _compiled(library) if not library.pin_for(path))
    external = port.project.includes.external
    return any(x.startswith("torch/") for path in unpinned for x in external(port.workspace, path))


def _pin_python(port: Port, sites: list[Site], floor: Release) -> Iterator[Finding]:
    macro = f'("{PIN_MACRO}", "{floor.pin}")'
    try:
        file = PythonFile(port.workspace, sites[0].script)
        places = [file.span(call) for call in calls_at(file, sites) if _define(file, call, macro)]
        file.save()
    except MigrateError as error:
        text = f"each source pins itself, because {error}"
        yield note(place_of(port, sites[0].script, ""), text)
        return
    yield from (fix(at=place) for place in places)


def _define(file: PythonFile, call: ast.Call, macro: str) -> bool:
    """Macros in `define_macros` reach nvcc and hipcc as well as the host compiler."""
    macros = keyword(call, "define_macros")
    if isinstance(macros, ast.List):
        file.add(macros, macro)
    elif macros is not None:
        own = file.source(macros)
        own = own if _is_always_a_list(file, macros) else f"({own} or [])"
        file.replace(macros, f"[*{own}, {macro}]")
    elif all(each.arg for each in call.keywords) and len(call.args) < 4:
        file.add(call, f"define_macros=[{macro}]")
    else:
        return False
    return True


def _is_always_a_list(file: PythonFile, value: ast.expr) -> bool:
    """`define_macros` may also be None."""
    values = values_of(file, value)
    return bool(values) and all(isinstance(each, ast.List) for each in values)


def _pin_cmake(port: Port, sites: list[Site], floor: Release) -> Iterator[Finding]:
    script = sites[0].script
    text = port.workspace.read(script)
    for command in reversed(commands(text)):
        lines = [text.count("\n", 0, at) + 1 for at in (command.start, command.end)]
        # FindCUDA's own commands do not hand a target's definitions to nvcc.
        if Site(script, *lines) in sites and not command.name.startswith(("cuda_", "hip_")):
            indent = text[text.rfind("\n", 0, command.start) + 1 : command.start]
            target = text[command.arguments[0].start : command.arguments[0].end]
            end = (text + "\n").index("\n", command.end)
            line = f"target_compile_definitions({target} PRIVATE {PIN_MACRO}={floor.pin})"
            yield fix(at=place_of(port, script, text[command.start : command.arguments[0].end]))
            text = f"{text[:end]}\n{indent if indent.isspace() else ''}{line}{text[end:]}"
    port.workspace.write(script, text)
