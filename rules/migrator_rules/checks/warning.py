"""Sends `TORCH_WARN` and `TORCH_WARN_ONCE` through torch's C shim, so Python still gets a warning.

Before:

    TORCH_WARN("slow path for ", x.sizes());

After:

    STABLE_COMPAT_WARN("slow path for ", stable_compat::show(x.sizes()));
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, change, fix, on_macro, replace


@on_macro("TORCH_WARN", "TORCH_WARN_ONCE")
def warning(macro: Macro, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(macro.anchor, macro.name.replace("TORCH", "STABLE_COMPAT")), helpers=["warn"])
    if macro.name.endswith("ONCE"):
        yield change(macro, "a warning given once ignores torch.set_warn_always")
