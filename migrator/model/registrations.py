"""Reads which ops a file registers, in legacy or stable form."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.cpp.lex.run import Run
from migrator.cpp.lex.tokens import Token, bare_code, code_tokens, string_value

PYTHON_MODULE = "STABLE_COMPAT_PYTHON_MODULE"
CONSTANT_PREFIX = "_constant_"  # of the op that gives a module's constant its value
MARKS = ("TORCH_LIBRARY", "PYBIND11_MODULE", "RegisterOperators")
_BLOCK = re.compile(r"\b(STABLE_)?TORCH_LIBRARY\w*|\bPYBIND11_MODULE\b|\bRegisterOperators\b")
_OP_NAME = re.compile(r"\s*(?:(\w+)::)?(\w+)")
_BACKENDS = (("CPU", "cpu"), ("CUDA", "cuda"), ("HIP", "cuda"), ("MPS", "mps"))
_BY_SUFFIX = {".cu": "cuda", ".mm": "mps"}


class Registration(NamedTuple):
    op: str  # "namespace::name", without an overload name
    backend: str  # "cpu", "cuda", "mps" or "any"
    kind: str  # "def", "impl" or "pybind"
    has_kernel: bool  # False for a bare schema
    stable: bool
    path: str
    start: int  # the brackets of `m.impl(...)`, in the file as it was before the run
    end: int

    @property
    def name(self) -> str:
        return self.op.rpartition("::")[2]


class _Block(NamedTuple):
    path: str
    macro: str
    namespace: str
    backend: str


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
    return (each for each in read_file(path, text, module) if isinstance(each, Registration))


def read_file(path: str, text: str, module: str) -> Iterator[Registration | Handover]:
    code = bare_code(text)
    # A plain search finds the line far sooner than the pattern would.
    mark = min((at for each in MARKS if (at := code.find(each)) >= 0), default=len(code))
    first = _BLOCK.search(code, code.rfind("\n", 0, mark) + 1)
    if not first:
        return
    run = Run(code_tokens(text, first.start()))
    # A function that Python binds has no dispatch key, so its file tells its backend.
    is_module = "PYBIND11_MODULE" in code or PYTHON_MODULE in code
    by_file = _BY_SUFFIX.get(os.path.splitext(path)[1], "any") if is_module else "any"
    for index, token in enumerate(run.tokens):
        if token.kind == "name" and _BLOCK.fullmatch(token.text):
            block = _Block(path, token.text, module_namespace(module, path), by_file)
            is_object = token.text == "RegisterOperators"
            yield from (_read_object if is_object else _read_block)(block, run, index)


def _read_object(block: _Block, run: Run, index: int) -> Iterator[Registration]:
    block, last = block._replace(namespace="", backend="any"), index
    while run.text(last) not in (";", ""):
        last = run.skip(last) + 1
    yield from _read_calls(block, run, index, last)
    yield from _read_call(block, run, index + (run.kind(index + 1) == "name"))


def _read_block(block: _Block, run: Run, index: int) -> Iterator[Registration | Handover]:
    words = [run.text(first) for first, _ in run.split(index + 1)]
    body = run.partner.get(index + 1, index) + 1
    if len(words) < 2 or run.text(body) != "{":
        return
    if block.macro != "PYBIND11_MODULE":
        own = words[0] != "TORCH_EXTENSION_NAME"
        stem = os.path.splitext(os.path.basename(block.path))[0]
        block = block._replace(namespace=words[0] if own else stem)
        if len(words) == 3:
            block = block._replace(backend=_backend_of(words[1]))
        elif block.macro != "STABLE_TORCH_LIBRARY_FRAGMENT":
            block = block._replace(backend="any")
    yield from read_body(block, run, body, words[2 if len(words) == 3 else 1])


def read_body(
    block: _Block, run: Run, opener: int, handle: str
) -> Iterator[Registration | Handover]:
    last = run.skip(opener)
    yield from _read_calls(block, run, opener, last)
    for at in range(opener + 1, last):
        if run.text(at) == handle and run.text(at + 1) in (",", ")"):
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
    for at in range(first + 1, last):
        if run.text(at) in ("def", "impl", "op"):
            yield from _read_call(block, run, at)


def _read_call(block: _Block, run: Run, at: int) -> Iterator[Registration]:
    args = run.split(at + 1) if run.text(at + 1) == "(" else []
    named = _OP_NAME.match(_strings(run.tokens[args[0][0] : args[0][1] + 1])) if args else None
    if not named or named[2].startswith(CONSTANT_PREFIX):
        return
    is_pybind = block.macro == "PYBIND11_MODULE"
    kind = "pybind" if is_pybind else "impl" if run.text(at) == "impl" else "def"
    start, end = run.tokens[at + 1].start, run.tokens[run.skip(at + 1)].end
    has_kernel = len(args) > 1 and run.text(args[1][0]) != "{"
    backend = block.backend if is_pybind else _key_at(run, at, args) or block.backend
    op, stable = f"{named[1] or block.namespace}::{named[2]}", block.macro.startswith("STABLE")
    yield Registration(op, backend, kind, has_kernel, stable, block.path, start, end)


def _key_at(run: Run, at: int, args: list[tuple[int, int]]) -> str:
    """The backend that the call itself names: as an argument, or in `kernels_for(ns, "key")`."""
    if run.text(run.partner.get(at - 2, 0) - 1) == "kernels_for":
        return _backend_of(run.text(at - 3).strip('"'))
    rest = [token.text for token in run.tokens[args[0][1] + 1 : args[-1][1] + 1]]
    rest = rest[: rest.index("[")] if "[" in rest else rest  # a lambda's body is no key
    return next((name for word, name in _BACKENDS if word in rest or f"k{word}" in rest), "")


def _strings(tokens: list[Token]) -> str:
    return "".join(string_value(token.text) for token in tokens if token.kind == "string")
