"""Reports how `parallel_for` differs once it runs inside libtorch.

Before:

    at::parallel_for(0, n, 1, [&](int64_t begin, int64_t end) { ... });

After:

    torch::stable::parallel_for(0, n, 1, [&](int64_t begin, int64_t end) { ... });
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Name, Unit, change, on_name


@on_name("parallel_for")
def parallel_for(name: Name, unit: Unit) -> Iterator[Finding]:
    yield change(
        name,
        "parallel_for uses torch's threads even if the extension is built without OpenMP, and an "
        "error thrown in its body keeps its message only on torch 2.13 or later",
    )
