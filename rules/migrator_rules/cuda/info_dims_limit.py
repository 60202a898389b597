"""Names the limit on a `TensorInfo`'s dimensions, whose macro came with ATen's header.

Before:

    int sizes[MAX_TENSORINFO_DIMS];

After:

    int sizes[stable_compat::kMaxInfoDims];
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, fix, on_macro, replace


@on_macro("MAX_TENSORINFO_DIMS")
def tensor_info_limit(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.name not in unit.defines:
        yield fix(replace(macro.anchor, "stable_compat::kMaxInfoDims"))
