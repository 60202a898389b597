"""Reads which ops a file registers, in legacy or stable form."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from migrator.core.span import Span
from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import lex_directives
from migrator.cpp.lex.tokens import Token, bare_code, code_tokens, string_value

PYTHON_MODULE = "STABLE_COMPAT_PYTHON_MODULE"
CONSTANT_PREFIX = "_constant_"  # of the op that gives a module's constant its value
_OP_MODULE = "STABLE_OP_MODULE"
MARKS = ("TORCH_LIBRARY", "PYBIND11_MODULE", _OP_MODULE, "RegisterOperators")
_BLOCK = re.compile(
    rf"\b((STABLE_)?TORCH_LIBRARY\w*|PYBIND11_MODULE|{_OP_MODULE}|RegisterOperators)\b"
)
_OP_NAME = re.compile(r"\s*(?:(\w+)::)?(\w+)")
_BOUND_BY_MACRO = re.compile(r'\bdef \( (?:"(\w*)" )?(?:# )?(\w+) (?:"(\w*)" )?,')
_BACKENDS = (("CPU", "cpu"), ("CUDA", "cuda"), ("HIP", "cuda"), ("MPS", "mps"))
_BY_SUFFIX = {".cu": "cuda", ".mm": "mps"}
_CLASS_BINDERS = ("class_", "classh", "bind_vector", "bind_map")
_TYPE_BINDERS = (*_CLASS_BINDERS, "enum_", "native_enum")
_DEVICE_KEY = re.compile(r"k(CPU|CUDA|HIP|MPS|Meta|XPU|XLA|HPU|MTIA|Lazy|PrivateUse1)")
_SCHEMA_WRAPPERS = ("TORCH_SELECTIVE_SCHEMA", "torch", "schema")


class Registration(NamedTuple):
    op: str  # "namespace::name", without an overload name
    backend: str  # "cpu", "cuda", "mps" or "any"
    kind: str  # "def", "impl", "pybind", or "class" for a bound class with all its methods
    has_kernel: bool  # False for a bare schema
    stable: bool
    path: str
    start: int  # the brackets of `m.impl(...)`, in the file as it was before the run
    end: int
    key: str = ""  # the dispatch key as written, such as "AutocastCUDA"; "" for a catch-all
    schema: str = ""  # the whole schema, if this is a definition that spells one out

    @property
    def name(self) -> str:
        return self.op.rpartition("::")[2]

    @property
    def span(self) -> Span:
        return Span(self.path, self.start, self.end)


class _Binder(NamedTuple):
    """A macro that binds a function under a name made from one of its arguments."""

    name: str
    position: int  # of that argument
    prefix: str
    suffix: str


class _Block(NamedTuple):
    """The library or module block that a registration belongs to."""

    path: str
    macro: str
    namespace: str
    backend: str
    key: str = ""
    binders: tuple[_Binder, ...] = ()


class Handover(NamedTuple):
    """A call that passes a block's `m` to a function, which may register more."""

    function: str
    block: _Block


def module_namespace(module: str, path: str) -> str:
    """The op namespace of a Python module; of its source, where the build does not name it."""
    name = re.sub(r"\W", "_", module or os.path.splitext(path)[0], flags=re.ASCII)
    return f"_{name}" if name[0].isdigit() else name


def read_registrations(path: str, text: str, module: str = "") -> Iterator[Registration]:
    """`module` is the extension that the file is built into, which names its pybind functions."""
    return (found for found in read_file(path, text, module) if isinstance(found, Registration))


def read_file(path: str, text: str, module: str) -> Iterator[Registration | Handover]:
    code = bare_code(text)
    # A plain search finds the line far sooner than the pattern would.
    start = min((at for mark in MARKS if (at := code.find(mark)) >= 0), default=len(code))
    first = _BLOCK.search(code, code.rfind("\n", 0, start) + 1)
    if not first:
        return
    run = Run(code_tokens(text, first.start()))
    # A function that Python binds has no dispatch key, so its file tells its backend.
    is_module = any(mark in code for mark in ("PYBIND11_MODULE", _OP_MODULE, PYTHON_MODULE))
    by_file = _BY_SUFFIX.get(os.path.splitext(path)[1], "any") if is_module else "any"
    for index, token in enumerate(run.tokens):
        if token.kind == "name" and _BLOCK.fullmatch(token.text):
            block = _Block(path, token.text, module_namespace(module, path), by_file)
            if token.text == "PYBIND11_MODULE":
                block = block._replace(binders=tuple(_binders_in(text)))
            is_object = token.text == "RegisterOperators"
            yield from (_read_object if is_object else _read_block)(block, run, index)


def _binders_in(text: str) -> Iterator[_Binder]:
    for macro in lex_directives(text).macros:
        words = " ".join(token.text for token in macro.run.tokens)
        for prefix, parameter, suffix in _BOUND_BY_MACRO.findall(words):
            if parameter in macro.params:
                yield _Binder(macro.macro, macro.params.index(parameter), prefix, suffix)


def _read_object(block: _Block, run: Run, index: int) -> Iterator[Registration]:
    block = block._replace(namespace="", backend="any")
    yield from _read_calls(block, run, index, _statement_end(run, index))
    yield from _read_call(block, run, index + (run.kind(index + 1) == "name"))


def _read_block(block: _Block, run: Run, index: int) -> Iterator[Registration | Handover]:
    words = [run.text(first) for first, _ in run.split(index + 1)]
    body = run.partner.get(index + 1, index) + 1
    if len(words) < 2 or run.text(body) != "{":
        return
    handle = words[1]
    if block.macro == _OP_MODULE:
        block, handle = block._replace(namespace=words[1]), words[-1]
    elif block.macro != "PYBIND11_MODULE":
        stem = os.path.splitext(os.path.basename(block.path))[0]
        block = block._replace(namespace=stem if words[0] == "TORCH_EXTENSION_NAME" else words[0])
        if len(words) == 3:
            block, handle = block._replace(backend=_backend_of(words[1]), key=words[1]), words[2]
        elif block.macro != "STABLE_TORCH_LIBRARY_FRAGMENT":
            block = block._replace(backend="any")
    yield from read_body(block, run, body, handle)


def read_body(
    block: _Block, run: Run, opener: int, handle: str
) -> Iterator[Registration | Handover]:
    last = run.skip(opener)
    yield from _read_calls(block, run, opener, last)
    handles = {handle}
    for at in range(opener + 1, last):
        if run.text(at) == "def_submodule" and (variable := _assigned_variable(run, at)):
            handles.add(variable)
        if run.text(at) in handles and run.text(at + 1) in (",", ")"):
            bracket = at - 1
            while bracket > opener and run.text(bracket) != "(":
                bracket = min(run.partner.get(bracket, bracket), bracket) - 1
            name = run.opening_angle(bracket - 1) if run.text(bracket - 1) == ">" else bracket
            if name and bracket > opener and run.is_name(name - 1):
                yield Handover(run.text(name - 1), block)


def _backend_of(key: str) -> str:
    if key.startswith(("Autograd", "Autocast")):
        return "any"
    return next((name for word, name in _BACKENDS if word in key), "any")


def _read_calls(block: _Block, run: Run, first: int, last: int) -> Iterator[Registration]:
    """A `def` on a bound type adds a method, which belongs to the type and is no op."""
    type_variables: set[str] = set()
    at = first + 1
    while at < last:
        if run.text(at) in _TYPE_BINDERS and run.text(at + 1) == "<":
            after = (run.closing_angle(at + 1, sure=True) or at) + 1
            declared = run.text(after) if run.is_name(after) else ""
            type_variables.add(declared or _assigned_variable(run, at))
            end = _statement_end(run, after)
            if run.text(at) in _CLASS_BINDERS:
                yield from _read_class(block, run, after + bool(declared), end)
            at = end
        elif run.text(at) in type_variables and run.text(at + 1) == ".":
            at = _statement_end(run, at)
        elif run.text(at) in ("def", "impl", "op"):
            yield from _read_call(block, run, at)
        elif run.text(at + 1) == "(" and run.text(at - 1) != "define":
            yield from _read_macro(block, run, at)
        at += 1


def _read_macro(block: _Block, run: Run, at: int) -> Iterator[Registration]:
    for binder in (binder for binder in block.binders if binder.name == run.text(at)):
        place = block.path, run.tokens[at + 1].start, run.tokens[run.skip(at + 1)].end
        for first, last in run.split(at + 1)[binder.position :][:1]:
            name = binder.prefix + run.text(first).strip('"') + binder.suffix
            if first == last and name.isidentifier():
                op = f"{block.namespace}::{name}"
                yield Registration(op, block.backend, "pybind", True, False, *place)


def _statement_end(run: Run, at: int) -> int:
    while run.text(at) not in (";", "}", ""):
        at = run.skip(at) + 1
    return at


def _assigned_variable(run: Run, at: int) -> str:
    """The `x` of `x = a::b.c`, given the place of the last name; "" if nothing is assigned."""
    start = run.postfix_start(at)
    return run.text(start - 2) if run.text(start - 1) == "=" else ""


def _read_class(block: _Block, run: Run, opener: int, end: int) -> Iterator[Registration]:
    """The range runs over the whole statement, so it holds the methods that are chained to it."""
    arguments = run.tokens[opener : run.skip(opener)] if run.text(opener) in ("(", "{") else []
    names = [string_value(token.text) for token in arguments if token.kind == "string"]
    if names:
        op, stable = f"{block.namespace}::{names[0]}", block.macro.startswith("STABLE")
        place = block.path, run.tokens[opener].start, run.tokens[end - 1].end
        yield Registration(op, block.backend, "class", True, stable, *place)


def _read_call(block: _Block, run: Run, at: int) -> Iterator[Registration]:
    args = run.split(at + 1) if run.text(at + 1) == "(" else []
    first = run.tokens[args[0][0] : args[0][1] + 1] if args else []
    text = "".join(string_value(token.text) for token in first if token.kind == "string")
    named = _OP_NAME.match(text)
    if not named or named[2].startswith(CONSTANT_PREFIX):
        return
    is_pybind = block.macro == "PYBIND11_MODULE"
    kind = "pybind" if is_pybind else "impl" if run.text(at) == "impl" else "def"
    has_kernel = len(args) > 1 and run.text(args[1][0]) != "{"
    own_key = "" if is_pybind or not has_kernel else _key_at(run, at, args)
    yield Registration(
        f"{named[1] or block.namespace}::{named[2]}",
        _backend_of(own_key) if own_key else block.backend,
        kind,
        has_kernel,
        block.macro.startswith("STABLE"),
        block.path,
        run.tokens[at + 1].start,
        run.tokens[run.skip(at + 1)].end,
        own_key or block.key,
        text if kind == "def" and "(" in text and _is_literal(first) else "",
    )


def _is_literal(tokens: list[Token]) -> bool:
    """False if a macro or a variable supplies a part of the text."""
    schema = takewhile(lambda token: token.text != ",", tokens)
    return all(token.kind != "name" or token.text in _SCHEMA_WRAPPERS for token in schema)


def _key_at(run: Run, at: int, args: list[tuple[int, int]]) -> str:
    """The key that the call itself names: as an argument, or in `kernels_for(ns, "key")`."""
    if run.text(run.partner.get(at - 2, 0) - 1) == "kernels_for":
        return run.text(at - 3).strip('"')
    if run.text(at) == "impl" and len(args) == 3 and run.kind(args[1][0]) == "string":
        return string_value(run.text(args[1][0]))
    for index in range(args[0][1] + 1, args[-1][1] + 1):
        if run.text(index) == "[":
            break  # a lambda's body names no key
        if run.text(index - 2) in ("DispatchKey", "DeviceType"):
            return run.text(index)
        if device := _DEVICE_KEY.fullmatch(run.text(index)):
            return device[1]
    return ""
