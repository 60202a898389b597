"""Supplies the grid-stride loop macros, whose header is not part of the stable ABI.

Before:

    CUDA_KERNEL_LOOP(i, n) { out[i] = 0; }

After:

    STABLE_COMPAT_KERNEL_LOOP(i, n, int) { out[i] = 0; }
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, fix, on_macro, replace


@on_macro("CUDA_KERNEL_LOOP", "CUDA_KERNEL_LOOP_TYPE")
def kernel_loop(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) >= 2 and macro.name not in unit.defines:
        arguments = ", ".join([*map(str, macro.args), "int"][:3])
        edit = replace(macro.span, f"STABLE_COMPAT_KERNEL_LOOP({arguments})")
        yield fix(edit, helpers=["kernel_loop"])
