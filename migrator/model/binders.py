"""Reads a whole project's registrations, with those in the functions that a block hands `m` to."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from migrator.cpp.lex.run import Run
from migrator.cpp.lex.tokens import code_tokens
from migrator.model.registrations import MARKS, Handover, Registration, read_body, read_file

_HANDLE_TYPES = ("Module", "module", "module_", "Library", "StableLibrary")
_Lookup = Callable[[str], str]


def read_all(paths: Sequence[str], text_of: _Lookup, module_of: _Lookup) -> list[Registration]:
    found: list[Registration | Handover] = []
    for path in paths:
        text = text_of(path)
        if any(mark in text for mark in MARKS):
            found += _read_once(path, text, module_of(path) if "PYBIND11_MODULE" in text else "")
    followed: set[Handover] = set()
    for item in found:
        if isinstance(item, Handover) and item not in followed:
            followed.add(item)
            found += _follow(item, paths, text_of, module_of)
    return list(dict.fromkeys(item for item in found if isinstance(item, Registration)))


@lru_cache(maxsize=4096)
def _read_once(path: str, text: str, module: str) -> tuple[Registration | Handover, ...]:
    """Rules ask again for each op, and few files have changed in between."""
    return tuple(read_file(path, text, module))


def _follow(
    call: Handover, paths: Sequence[str], text_of: _Lookup, module_of: _Lookup
) -> Iterator[Registration | Handover]:
    bodies = [
        (path, *body)
        for path in paths
        if call.function in text_of(path) and module_of(path) in ("", module_of(call.block.path))
        for body in _definitions(call.function, text_of(path))
    ]
    bodies = [body for body in bodies if body[0] == call.block.path] or bodies
    if len(bodies) > 1 and call.block.macro.endswith("_IMPL"):
        return  # namesakes may each serve another backend
    for path, run, opener, handle in bodies:
        yield from read_body(call.block._replace(path=path), run, opener, handle)


def _definitions(function: str, text: str) -> Iterator[tuple[Run, int, str]]:
    """Of each function of that name that takes a module or library: its `{` and that parameter."""
    run = Run(code_tokens(text))
    for at, token in enumerate(run.tokens):
        opener = run.skip(at + 1) + 1 if token.text == function else 0
        if opener and run.text(at + 1) == "(" and run.text(opener) == "{":
            for first, last in run.split(at + 1):
                if any(run.text(index) in _HANDLE_TYPES for index in range(first, last)):
                    yield run, opener, run.text(last)
