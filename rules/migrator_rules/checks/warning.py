"""Sends `TORCH_WARN` and `TORCH_WARN_ONCE` through torch's C shim, so Python still gets a warning.

Before:

    TORCH_WARN("slow path for ", x.sizes());

After:

    STABLE_COMPAT_WARN("slow path for ", stable_compat::show(x.sizes()));
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, change, fix, on_macro, replace


@on_macro("TORCH_WARN", "TORCH_WARN_ONCE", "TORCH_WARN_DEPRECATION")
def warning(macro: Macro, unit: Unit) -> Iterator[Finding]:
    name = macro.name.removesuffix("_DEPRECATION").replace("TORCH", "STABLE_COMPAT")
    yield fix(replace(macro.anchor, name), helpers=["warn"])
    if macro.name.endswith("DEPRECATION"):
        yield change(macro, "a DeprecationWarning becomes a UserWarning")
    if macro.name.endswith("ONCE"):
        yield change(macro, "a warning given once ignores torch.set_warn_always")
