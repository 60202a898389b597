"""Ports `gpuAtomicAdd` and its kin, and `atomicAdd` on the types that ATen added it for.

From torch 2.14 they keep their names and come from a header-only file. For an older target they
become helpers. `fastAtomicAdd` is a plain rename.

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
