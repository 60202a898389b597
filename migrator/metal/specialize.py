"""Rewrites a shader to take its function constants and threadgroup memory sizes from macros.

The MPS shim can set neither. The ported host code puts the macros before the source, and compiles
the result once for each set of values.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.core.errors import CannotPort
from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import Source, lex

_CONSTANT_DEFAULTS = """\
// The host defines these for each set of function constants.
#ifndef FUNCTION_CONSTANT
#define FUNCTION_CONSTANT(T, index) (T)0
#define HAS_FUNCTION_CONSTANT(index) false
#endif
"""
_MEMORY_DEFAULTS = """\
// The host defines this for each size of threadgroup memory.
#ifndef THREADGROUP_BYTES
#define THREADGROUP_BYTES(index) 16
#endif
"""
_Replacement = tuple[int, int, str]  # a range of the source, and its new text


def specializable(text: str) -> str:
    """The shader after the rewrite; the same text if it has nothing that the host sizes or sets."""
    for rewrite, defaults in ((_constants, _CONSTANT_DEFAULTS), (_memory, _MEMORY_DEFAULTS)):
        replacements = sorted(rewrite(lex(text)), reverse=True)
        for start, end, new in replacements:
            text = text[:start] + new + text[end:]
        text = f"\n{defaults}\n{text.lstrip()}" if replacements else text
    if any(_attributes(lex(text), "threadgroup")):
        raise CannotPort("a macro supplies a kernel's threadgroup parameter")
    return text


def constant_indices(text: str) -> dict[str, str]:
    """Map the name of each function constant to its index, as the shader spells it."""
    source = lex(text)
    declared = (
        (run, at) for run, at in _attributes(source, "function_constant") if _declares(run, at)
    )
    return {run.text(at - 3): _operand(source, run, at) for run, at in declared}


def _attributes(source: Source, name: str) -> Iterator[tuple[Run, int]]:
    """Each `name(...)` that stands in an attribute list."""
    for run in source.runs if name in source.names else ():
        for at in range(len(run)):
            if (run.text(at), run.text(at + 1)) == (name, "(") and run.text(at - 1) in ("[", ","):
                yield run, at


def _spelled(source: Source, run: Run, first: int, last: int) -> str:
    text = source.text[run.tokens[first].start : run.tokens[last].end]
    return " ".join(text.replace("\\\n", " ").split())


def _operand(source: Source, run: Run, attribute: int) -> str:
    return _spelled(source, run, attribute + 2, run.skip(attribute + 1) - 1)


def _declares(run: Run, attribute: int) -> bool:
    """Whether the attribute is the whole list of `T name [[...]];`, and not a parameter's."""
    close = run.skip(attribute + 1)
    return run.text(attribute - 2) == "[" and run.text(close + 3) in (";", "")


def _constants(source: Source) -> Iterator[_Replacement]:
    indices = constant_indices(source.text)
    for run, at in _attributes(source, "function_constant"):
        yield _constant(source, run, at) if _declares(run, at) else _optional_parameter(run, at)
    for run in source.runs if indices else ():
        for at in (i for i in range(len(run)) if run.text(i) == "is_function_constant_defined"):
            if (name := run.text(at + 2)) not in indices:
                raise CannotPort(f"a macro declares the function constant `{name}`")
            test = f"HAS_FUNCTION_CONSTANT({indices[name]})"
            yield run.tokens[run.name_start(at)].start, run.tokens[at + 3].end, test


def _constant(source: Source, run: Run, attribute: int) -> _Replacement:
    name = first = attribute - 3
    while run.kind(first) == "name" and run.text(first) != "constant":
        first -= 1
    if run.text(first) != "constant" or name - first < 2:
        raise CannotPort(f"`{run.text(name)}` is not declared as `constant T name [[...]]`")
    type_name = _spelled(source, run, first + 1, name - 1)
    value = f" = FUNCTION_CONSTANT({type_name}, {_operand(source, run, attribute)})"
    return run.tokens[name].end, run.tokens[run.partner[attribute - 2]].end, value


def _optional_parameter(run: Run, attribute: int) -> _Replacement:
    """The parameter is now always there. The kernel reads it only where it did before."""
    opener = attribute
    while opener >= 0 and not (run.text(opener) == "(" and run.skip(opener) > attribute):
        opener -= 1
    if opener < 0:
        raise CannotPort("a function constant decides something other than a kernel's parameter")
    parameters = "".join(run.text(i) for i in range(opener, run.skip(opener)))
    indices = re.findall(r"[\[,]buffer\((\w+)\)", parameters)
    if len(set(indices)) < len(indices):
        raise CannotPort("function constants choose between two parameters of one buffer index")
    first, last = attribute, run.skip(attribute + 1)
    if run.text(first - 1) == ",":
        first -= 1
    elif run.text(last + 1) == ",":
        last += 1
    else:
        first, last = first - 2, last + 2
    return run.tokens[first].start, run.tokens[last].end, ""


def _memory(source: Source) -> Iterator[_Replacement]:
    """Each threadgroup parameter of a kernel becomes an array at the top of its body."""
    for run, opener in _kernel_parameter_lists(source):
        parameters = run.split(opener)
        sized = [span for span in parameters if _is_threadgroup(run, *span)]
        for first, last in sized:
            is_followed = any(other[0] > last and other not in sized for other in parameters)
            yield from _removal(source, run, first, last, is_followed=is_followed)
        brace = run.skip(opener) + 1
        if sized and run.text(brace) == "{":
            gap = "\n" + source.indent(run.tokens[brace + 1].start) if run is source.code else " "
            lines = (line for item in enumerate(sized) for line in _array(source, run, *item))
            end = run.tokens[brace].end
            yield end, end, "".join(gap + line for line in lines)


def _kernel_parameter_lists(source: Source) -> Iterator[tuple[Run, int]]:
    """The `(` of each kernel's definition, declaration or explicit instantiation."""
    for run in source.runs if "threadgroup" in source.names else ():
        for start in (i for i in range(len(run)) if run.text(i) == "kernel"):
            at = start + 1
            while run.text(at) in ("]", "["):
                at = run.skip(at) + 1
            if run.text(at) != "void":
                continue
            while run.text(at) not in ("(", ";", ""):
                at = (run.closing_angle(at, sure=True) or at) + 1
            if run.text(at) == "(" and run.text(run.skip(at) + 1) == "(":
                at = run.skip(at) + 1  # a macro gives the name
            if run.text(at) == "(":
                yield run, at


def _is_threadgroup(run: Run, first: int, last: int) -> bool:
    return any(run.text(at) == "threadgroup" for at in range(first, last + 1))


def _removal(
    source: Source, run: Run, first: int, last: int, *, is_followed: bool
) -> Iterator[_Replacement]:
    """A parameter with one comma, and the space up to its neighbour unless a comment is there."""
    comma = last + 1 if is_followed else first - 1
    has_comma = run.text(comma) == ","
    start = run.tokens[first].start if is_followed or not has_comma else run.tokens[comma].start
    end = run.tokens[comma + 1].start if is_followed else run.tokens[last].end
    if not re.search("/[/*]|#", source.text[start:end]):
        yield start, end, ""
        return
    yield run.tokens[first].start, run.tokens[last].end, ""
    if has_comma:
        yield run.tokens[comma].start, run.tokens[comma].end, ""


def _array(source: Source, run: Run, position: int, parameter: tuple[int, int]) -> list[str]:
    first, name = parameter
    index = str(position)
    if run.text(name) == "]":
        opener = run.partner[name]
        index, name = _operand(source, run, opener + 2), opener - 1
    declared, storage = _spelled(source, run, first, name - 1), f"threadgroup_memory_{position}"
    if not re.search("[*&]", declared) or not run.is_name(name):
        raise CannotPort("a threadgroup parameter is neither a pointer nor a reference")
    pointer = re.split("[*&]", declared)[0].strip() + "*"
    value = f"{'*' * declared.endswith('&')}({pointer}){storage}"
    return [
        f"threadgroup uint4 {storage}[THREADGROUP_BYTES({index}) / sizeof(uint4)];",
        f"{declared} {run.text(name)} = {value};",
    ]
