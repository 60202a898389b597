"""Ports `gpuAtomicAdd` and its kin, and `atomicAdd` on the types that ATen added it for.

From torch 2.14 they keep their names and come from a header-only file. For an older target they
become helpers. `fastAtomicAdd` is a plain rename, and brings only the overloads that it needs.

Before:

    gpuAtomicAdd(out, value);

After:

    stable_compat::atomic_add(out, value);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Macro, Span, Unit, fix, on_call, on_macro, replace

_NATIVE = "torch/headeronly/cuda/Atomic.h"
_HELPERS = {
    "atomicAdd": "atomic_add",
    "gpuAtomicAdd": "atomic_add",
    "gpuAtomicAddNoReturn": "atomic_add",
    "gpuAtomicMax": "atomic_max",
    "gpuAtomicMin": "atomic_min",
    "gpuAtomicMul": "atomic_multiply",
}


def _ported(name: str, place: Span, unit: Unit) -> Finding:
    if unit.surface.has_header(_NATIVE):
        return fix(at=place, includes=[f"<{_NATIVE}>"])
    return fix(replace(place, f"stable_compat::{_HELPERS[name]}"))


@on_macro(*(name for name in _HELPERS if name.startswith("gpu")))
def gpu_atomic(macro: Macro, unit: Unit) -> Iterator[Finding]:
    is_own = (
        macro.anchor.path,
        macro.anchor.end,
    ) in unit.coverage.own or macro.name in unit.defines
    declared_here = any(root.name == macro.name for root in unit.roots)
    if macro.called and not is_own and not declared_here:
        yield _ported(macro.name, macro.anchor, unit)


@on_call(*_HELPERS)
def typed_atomic(call: Call, unit: Unit) -> Iterator[Finding]:
    if unit.tree.torch_header(call.callee.file) and call.name_span:
        yield _ported(call.name, call.name_span, unit)


@on_call("at::native::fastAtomicAdd", "torch::headeronly::fastAtomicAdd")
def fast_atomic(call: Call, unit: Unit) -> Iterator[Finding]:
    """Another source, or another `#if` branch, may instantiate a template with other types."""
    has_branches = any(line.name == "endif" for line in unit.source(unit.path).directives)
    sees_all = call.node.file == unit.path and not has_branches
    element = call.callee.params[0].type.pointee
    if element and sees_all and not unit.surface.has("torch::headeronly::fastAtomicAdd"):
        kind = "integer" if element.is_integer or element.is_bool else "real"
        kind = "complex" if "complex" in element.name else kind
        yield fix(at=call, helpers=[f"fast_atomic_add.{kind}"])
