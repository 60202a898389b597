"""Where each Metal library of a source file gets its shader from."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count, islice

from migrator.api import Call, CannotPort, Node, Span, Unit, lex, string_value
from migrator.api.metal import combine, embedded_shaders, headers
from migrator_rules.mps.reading.conditions import depends_on_the_build
from migrator_rules.mps.reading.flow import ValueFlow, flow_of, is_exported, per_unit
from migrator_rules.mps.reading.lookups import COMPILE, LIBRARIES, names_in
from migrator_rules.mps.reading.objc import Message, uncast
from migrator_rules.mps.reading.texts import (
    ANYTHING,
    FILE_CONTENTS,
    MAX_DEPTH,
    as_pattern,
    is_exact,
    texts,
)

LOADS = ("newLibraryWithURL:error:", "newLibraryWithFile:error:", "newLibraryWithData:error:")
LOADS_DEFAULT = "newDefaultLibrary"
LOADS_EMBEDDED = "embedded_metallib::createLibrary"  # kernel-builder's; see the stand-in header


@dataclass(frozen=True)
class Origin:
    """An expression that gives a library's source, or one that loads a `.metallib`.

    It has `literals` if its source is raw strings that can stay, or `parts` if its source moves to
    a header of its own. With neither, the source is known only at run time.
    """

    node: Node
    literals: tuple[Span, ...] = ()
    parts: Mapping[str, str] = field(default_factory=dict)  # shaders, by file; "" for no file
    is_precompiled: bool = False
    problem: str = ""  # why a `.metallib` has no parts


@per_unit
def origins_of(unit: Unit) -> list[Origin]:
    flow, found = flow_of(unit), []
    for node in flow.nodes:
        message, call = Message.of(node), node.call
        if message and message.selector == COMPILE:
            found += [_compiled(given, unit) for given in _given_at(message.args[0], flow)]
        elif message and message.selector in (*LOADS, LOADS_DEFAULT):
            found.append(_precompiled(node, message.args[:1], unit))
        elif call and call.qualified == LOADS_EMBEDDED:
            found.append(_precompiled(node, (), unit))
        elif call and _constructs_library(call):
            for given in _given_at(call.args[0], flow):
                found.append(_compiled(given, unit, always_moves=_is_own_literal(given, unit)))
    return found


def _constructs_library(call: Call) -> bool:
    is_library = call.form == "constructor" and call.type.name in LIBRARIES
    return is_library and len(call.args) == 1 and call.args[0].type.name not in LIBRARIES


def _is_own_literal(node: Node, unit: Unit) -> bool:
    return uncast(node).kind == "STRING_LITERAL" and node.file == unit.path


def _given_at(source: Node, flow: ValueFlow, depth: int = 0) -> list[Node]:
    """The expression, or the callers' arguments if it only converts a parameter."""
    inner = uncast(source)
    message, call = Message.of(inner), inner.call
    if message and message.selector == "stringWithUTF8String:":
        outer = _given_at(message.args[0], flow, depth)
        return [source] if outer == [message.args[0]] else outer
    if call and call.name == "c_str" and call.receiver:
        outer = _given_at(call.receiver, flow, depth)
        return [source] if outer == [call.receiver] else outer
    variable = flow.variable(inner)
    if variable is None or variable.kind != "PARM_DECL" or flow.writes(variable):
        return [source]
    values = flow.values(variable)
    if None in values or depth > MAX_DEPTH:
        return [source]
    return [found for value in filter(None, values) for found in _given_at(value, flow, depth + 1)]


@per_unit
def wanted_patterns(unit: Unit) -> tuple[str, ...]:
    """Regular expressions for the kernel names that the source can ask for."""
    flow = flow_of(unit)
    declared = (node for node in flow.nodes if node.kind in ("VAR_DECL", "FUNCTION_DECL"))
    for node in declared:
        type_name = node.result.name if node.kind == "FUNCTION_DECL" else node.type.name
        if re.search("MTLLibrary|MetalShaderLibrary", type_name) and is_exported(node):
            return (".*",)  # other sources may ask it for kernels too
    return tuple(sorted(map(as_pattern, names_in(flow, flow.nodes, {}))))


def _compiled(node: Node, unit: Unit, *, always_moves: bool = False) -> Origin:
    choices = texts(flow_of(unit), node, {}) - {""}
    literals = dict(_raw_strings(unit))
    if choices and choices <= literals.keys() and not always_moves:
        return Origin(node, literals=tuple(literals[text] for text in sorted(choices)))
    files = [FILE_CONTENTS.fullmatch(text) for text in choices]
    if choices and all(files):
        return _read_at_run_time(node, {found[1] for found in files if found}, unit)
    if len(choices) != 1 or node.span is None or depends_on_the_build(node, unit):
        return Origin(node)
    text = FILE_CONTENTS.sub(lambda found: _only_file(found[1], unit), choices.pop())
    return Origin(node, parts={"": text} if is_exact(text) else {})


def _raw_strings(unit: Unit) -> Iterator[tuple[str, Span]]:
    for path in unit.files:
        for string in embedded_shaders(unit.source(path).text):
            yield string.source, Span(path, string.start, string.end)


def _files_named(path: str, unit: Unit) -> dict[str, str]:
    pattern = re.compile(as_pattern(path.rpartition("/")[2].replace(ANYTHING * 2, ANYTHING)))
    return {p: text for p, text in unit.shaders.items() if pattern.fullmatch(posixpath.basename(p))}


def _only_file(path: str, unit: Unit) -> str:
    named = _files_named(path, unit) if path.endswith(".metal") else {}
    return next(iter(named.values())) if len(named) == 1 else ANYTHING


def _read_at_run_time(node: Node, paths: set[str], unit: Unit) -> Origin:
    """The file stays a run-time input unless its name or its kernels' names tell which it is."""
    named = [_files_named(path, unit) for path in paths]
    parts = {path: text for files in named for path, text in files.items()}
    patterns = wanted_patterns(unit)
    is_told = all(path.endswith(".metal") for path in paths) or (
        ".*" not in patterns and _names_a_kernel(parts, patterns)
    )
    is_sound = all(named) and is_told and node.span and not _problem(parts, patterns)
    return Origin(node, parts=parts if is_sound else {})


def _names_a_kernel(parts: Mapping[str, str], patterns: tuple[str, ...]) -> bool:
    words = (
        string_value(token.text) if token.kind == "string" else token.text
        for text in parts.values()
        for run in lex(text).runs
        for token in run.tokens
    )
    return any(re.fullmatch("|".join(patterns), word) for word in words if patterns)


def _precompiled(node: Node, location: tuple[Node, ...], unit: Unit) -> Origin:
    """Kernel names tell its sources. If they leave a doubt, the `.metallib`'s own name decides."""
    if not unit.shaders:
        return Origin(node, is_precompiled=True, problem="the project has no .metal file")
    paths = {path for place in location for path in texts(flow_of(unit), place, {})}
    named = [_files_named(p.removesuffix("lib"), unit) for p in paths if p.endswith(".metallib")]
    problem = _problem(unit.shaders, wanted_patterns(unit))
    if not problem:
        return Origin(node, parts=unit.shaders, is_precompiled=True)
    if len(named) == 1 and len(named[0]) == 1 and not _problem(named[0], wanted_patterns(unit)):
        return Origin(node, parts=named[0], is_precompiled=True)
    return Origin(node, is_precompiled=True, problem=problem)


def _problem(parts: Mapping[str, str], patterns: tuple[str, ...]) -> str:
    try:
        combine(parts, patterns)
    except CannotPort as error:
        return error.why
    return ""


def source_texts(unit: Unit) -> list[str] | None:
    """The shaders that the file compiles, or None if one of them is known only at run time."""
    found: list[str] = []
    for origin in origins_of(unit):
        if not origin.literals and not origin.parts:
            return None
        found += [
            *(string_value(unit.text(span)) for span in origin.literals),
            *origin.parts.values(),
        ]
    return list(dict.fromkeys(found))


def header_name(unit: Unit, path: str, number: int = 1) -> str:
    """The variable for a shader that the file `path` compiles: after the op, or else that file."""
    stem = posixpath.splitext(posixpath.basename(path))[0]
    stem = re.sub(r"(_(kernels?|mps|metal))+$", "", stem) or stem
    if path == unit.path and len(unit.ops) == 1:
        stem = unit.ops[0].rpartition("::")[2]
    stem = re.sub(r"\W|^(?=\d)", "_", stem, flags=re.ASCII)
    names = (f"{stem}{f'_{n}' * (n > 1)}{headers.SUFFIX}" for n in count(1))
    free = (name for name in names if all(name not in unit.source(p).names for p in unit.files))
    return next(islice(free, number - 1, None))


def name_of(origin: Origin, unit: Unit) -> str:
    """The variable that will hold the origin's source. Equal sources in one file share it."""
    path = origin.node.file
    others = (other for other in origins_of(unit) if other.parts and other.node.file == path)
    distinct = list(dict.fromkeys(tuple(other.parts.items()) for other in others))
    return header_name(unit, path, distinct.index(tuple(origin.parts.items())) + 1)
