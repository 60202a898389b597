"""Qualifies a call of the project's own function if the stable ABI has one of the same name.

A call with a tensor argument also looks in the tensor's namespace. That was `at`, and is now
`torch::stable`, whose function of that name could be the better match.

Before:

    return subtract(a, b, 0.5);

After:

    return ::subtract(a, b, 0.5);
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from migrator.api import Call, Finding, Unit, fix, offered, on_call, replace, tabled_releases

_SUPPORT = Path(__file__).parents[1] / "support"
_TENSOR = re.compile(r"\bat::(Tensor|TensorBase|Generator)\b|\bc10::Device\b")
# These become classes of the support header, so its helpers are looked up too.
_HELPER_TYPE = re.compile(r"\b(c10::(Scalar|TensorOptions)|\w+Stream|\w+Guard|at::TensorArg)\b")


@on_call()
def own_function(call: Call, unit: Unit) -> Iterator[Finding]:
    callee = call.callee
    if call.form != "function" or callee.kind != "FUNCTION_DECL" or not callee.in_project:
        return
    if not _is_stable_function(call.name) and not _may_be_helper(call.name, unit.torch_include):
        return
    types = " ".join(argument.written.type.name for argument in call.args)
    has_rival = _HELPER_TYPE.search(types) or (
        _TENSOR.search(types) and _is_stable_function(call.name)
    )
    name = call.name_span
    if not has_rival or name is None or unit.text(name) != call.name or _is_hidden_friend(call):
        return
    # In `c ? a :f(x)`, a third colon would be misread.
    gap = " " * (unit.source(name.path).text[name.start - 1] == ":")
    yield fix(replace(name, f"{gap}::{callee.qualified}"))


@cache
def _is_stable_function(name: str) -> bool:
    """In any release, since the result may be built with newer headers than its target's."""
    surfaces = map(offered, tabled_releases())
    return any(surface.has(f"torch::stable::{name}") for surface in surfaces)


@cache
def _may_be_helper(name: str, torch_include: Path) -> bool:
    return name in _helper_names() or (torch_include / f"ATen/ops/{name}.h").is_file()


@cache
def _helper_names() -> frozenset[str]:
    return frozenset(file.stem for file in _SUPPORT.rglob("*.h"))


def _is_hidden_friend(call: Call) -> bool:
    """A friend that is defined in its class has no name to qualify."""
    return call.callee.cursor.lexical_parent.kind.name in ("CLASS_DECL", "STRUCT_DECL")
