"""Compiles the sources of a `.metallib` at run time, and takes its step out of the build.

The shim cannot load a precompiled library. The kernels' names tell which `.metal` files of the
project it was made from, and `mps-shader-header` puts those kernels in a header.

Before:

    library = [device newLibraryWithURL:url error:&error];

After:

    library = stable_compat::mps_new_library(scale_metal_shader, &error);
"""

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    CannotPort,
    Fact,
    Finding,
    Node,
    Phase,
    Port,
    Rewrite,
    Span,
    Unit,
    change,
    fix,
    manual,
    note,
    on_call,
    on_project,
    on_text,
    remove,
    replace,
    span_of,
)
from migrator.api.metal import build_step
from migrator_rules.mps.moves import LoadedMetallib
from migrator_rules.mps.reading.dead_code import lasting_effects
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import Message, is_nil
from migrator_rules.mps.reading.sources import (
    LOADS,
    LOADS_DEFAULT,
    LOADS_EMBEDDED,
    name_of,
    origins_of,
)
from migrator_rules.mps.reading.statements import following
from migrator_rules.mps.reading.triggers import on_message

_COMPILED = (
    "the .metallib is no longer loaded: its sources are compiled on first use, with torch's "
    "options (precise math unless PYTORCH_MPS_FAST_MATH=1), so last bits may differ"
)
_ADVICE = "Add the library's .metal sources to the project, each kernel in one file."
_GENERATED_HEADER = "EMBEDDED_METALLIB_HEADER"
_TESTS_FOR_FILES = re.compile(r"\b(fileExistsAtPath|exists|is_?file|access|stat|ifstream|fopen)\b")


@on_message(*LOADS, LOADS_DEFAULT)
def load(message: Message, unit: Unit) -> Iterator[Finding | Fact]:
    yield from _load(message.node, [message.receiver, *message.args[:1]], message.args[1:], unit)


@on_call(LOADS_EMBEDDED)
def load_embedded(call: Call, unit: Unit) -> Iterator[Finding | Fact]:
    yield from _load(call.node, call.args[:1], tuple(call.args[1:]), unit)


def _load(
    node: Node, dropped: list[Node], error: tuple[Node, ...], unit: Unit
) -> Iterator[Finding | Fact]:
    origin = next(origin for origin in origins_of(unit) if origin.node == node)
    if origin.problem:
        why = f"the MPS shim cannot load a .metallib, and it cannot be rebuilt: {origin.problem}"
        yield manual(node, why, _ADVICE)
        return
    operands = [name_of(origin, unit), *(str(arg) for arg in error if not is_nil(arg))]
    kept = [e for operand in dropped for e in lasting_effects(operand, flow_of(unit))]
    call = f"stable_compat::mps_new_library({', '.join(operands)})"
    yield fix(replace(node, following(kept, call)))
    yield change(node, _COMPILED)
    yield Fact(LoadedMetallib(unit.path, span_of(node)), span_of(node))


@on_text()
def generated_header(unit: Unit) -> Iterator[Finding]:
    """Removes the `#ifdef` that includes kernel-builder's copy of the library, or else fails."""
    block = (
        rf"#\s*ifdef {_GENERATED_HEADER}\s*#\s*include {_GENERATED_HEADER}\s*"
        r"(#\s*else\s*#\s*error.*\s*)?#\s*endif.*"
    )
    for path in unit.files if unit.language == "objective-c++" else ():
        for found in re.finditer(block, unit.source(path).text):
            yield fix(remove(Span(path, *found.span())))


@on_project(Phase.SHADERS)
def build_scripts(port: Port) -> Iterator[Finding | Rewrite]:
    loads, project = port.facts(LoadedMetallib), port.project
    if not loads:
        return
    scripts = [
        path for path in project.files if re.search(r"\.(py|sh|cmake)$|Makefile|CMakeL", path)
    ]
    for path in (path for path in scripts if build_step.runs_metal_compiler(project.text(path))):
        text = port.workspace.read(path)
        start = project.text(path).index("xcrun")
        place = Span(path, start, start)
        if build_step.passes_macros(text):
            why = f"{path} compiles the shaders with -D, which their embedded source would lack"
            advice = "Move the definitions into the .metal files."
            yield from (manual(load.place, why, advice) for load in loads)
        elif not _is_still_loaded(port):
            try:
                _check_removable(path, scripts, port)
                yield Rewrite(path, build_step.without_metallib_step(text))
                yield fix(at=place)
            except CannotPort as error:
                text = f"the .metallib is no longer loaded, but its build step stays: {error.why}"
                yield note(place, text, "Remove the step, and any test for the file.")


def _is_still_loaded(port: Port) -> bool:
    project = port.project
    waiting = set(project.legacy_sources) - (set(port.sources) - port.unfinished)
    files = {path for source in waiting for path in project.closure(source)}
    return any(re.search("new(Default)?Library|metallib", project.text(path)) for path in files)


def _check_removable(script: str, scripts: list[str], port: Port) -> None:
    project = port.project
    if script not in project.build.scripts or not script.endswith(".py"):
        raise CannotPort("only a setup.py is edited")
    python = [path for path in scripts if path.endswith(".py") and path != script]
    for path in (*python, *project.code):
        text = port.workspace.read(path)
        is_related = "metallib" in text.lower() or "xcrun" in text
        if is_related and _TESTS_FOR_FILES.search(text):
            raise CannotPort(f"{path} may test whether the file exists")
