"""Keeps what `parallel_for` and `parallel_reduce` did in the extension's own build.

ATen's run on one thread unless the extension is compiled with OpenMP, and they pass on what the
body throws. `torch::stable::parallel_for` always uses threads, so a loop that was never safe for
them would race, and it loses the exception. The helpers call it only in a build with OpenMP.

Before:

    at::parallel_for(0, n, 1, [&](int64_t begin, int64_t end) { ... });

After:

    stable_compat::parallel_for(0, n, 1, [&](int64_t begin, int64_t end) { ... });
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Name, Unit, fix, on_name
from migrator_rules.tensor.rename import respell


@on_name("parallel_for", "parallel_reduce")
def parallel_for(name: Name, unit: Unit) -> Iterator[Finding]:
    if edit := respell(name, len(name.parts), f"stable_compat::{name.key}", unit):
        yield fix(edit)
