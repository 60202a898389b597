"""Reads which ops a file registers, in legacy or stable form."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.lex.run import Run
from migrator.lex.tokens import Token, string_value, tokenize, without_comments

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


def read_registrations(path: str, text: str) -> Iterator[Registration]:
    code = without_comments(text)
    first = _BLOCK.search(code)
    if not first:
        return
    run = Run([token for token in tokenize(code, first.start()) if token.kind != "newline"])
    for index, token in enumerate(run.tokens):
        if token.kind == "name" and _BLOCK.fullmatch(token.text):
            yield from _read_block(path, run, index)


def _read_block(path: str, run: Run, index: int) -> Iterator[Registration]:
    macro = run.text(index)
    namespace, key, last = "", "", index
    if macro == "RegisterOperators":
        while run.text(last) not in (";", ""):
            last = run.skip(last) + 1
    else:
        words = [run.text(first) for first, _ in run.split(index + 1)]
        body = run.partner.get(index + 1, index) + 1
        if len(words) < 2 or run.text(body) != "{":
            return
        namespace, key = words[0], words[1] if len(words) == 3 else ""
        last = run.skip(body)
    stem, suffix = os.path.splitext(os.path.basename(path))
    if namespace == "TORCH_EXTENSION_NAME":
        namespace = stem
    backend = next((name for word, name in _BACKENDS if word in key), "any")
    if key.startswith(("Autograd", "Autocast")):
        backend = "any"
    for at in range(index + 1, last):
        registers = run.text(at) in ("def", "impl", "op")
        if registers and run.text(at + 1) == "(" and (args := run.split(at + 1)):
            yield from _read_call(path, run, at, args, macro, namespace, backend, suffix)
    if macro == "RegisterOperators":
        opener = index + 1 + (run.kind(index + 1) == "name")
        if run.text(opener) == "(" and (args := run.split(opener)):
            yield from _read_call(path, run, opener - 1, args, macro, "", "any", suffix)


def _read_call(
    path: str,
    run: Run,
    at: int,
    args: list[tuple[int, int]],
    macro: str,
    namespace: str,
    backend: str,
    suffix: str,
) -> Iterator[Registration]:
    named = _OP_NAME.match(_strings(run.tokens[args[0][0] : args[0][1] + 1]))
    if not named:
        return
    kind = "pybind" if macro == "PYBIND11_MODULE" else "impl" if run.text(at) == "impl" else "def"
    rest = [token.text for token in run.tokens[args[0][1] + 1 : args[-1][1] + 1]]
    if backend == "any":
        keys = (name for word, name in _BACKENDS if word in rest or f"k{word}" in rest)
        backend = next(keys, _BY_SUFFIX.get(suffix, "any") if kind == "pybind" else "any")
    has_kernel = len(args) > 1 and run.text(args[1][0]) != "{"
    start, end = run.tokens[at + 1].start, run.tokens[run.skip(at + 1)].end
    op = f"{named[1] or namespace}::{named[2]}"
    yield Registration(op, backend, kind, has_kernel, macro.startswith("STABLE"), path, start, end)


def _strings(tokens: list[Token]) -> str:
    return "".join(string_value(token.text) for token in tokens if token.kind == "string")
