"""Removes `using namespace` and namespace aliases for torch's namespaces.

The names that they brought in are spelled in full by the other rules.

Before:

    using namespace at;
    Tensor f(const Tensor& x) {

After:

    torch::stable::Tensor f(const torch::stable::Tensor& x) {
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Name, Unit, fix, on_name, remove


@on_name()
def using_namespace(name: Name, unit: Unit) -> Iterator[Finding]:
    if name.before in ("using namespace", "namespace alias") and not name.is_pybind:
        yield fix(remove(name.statement), preference=-1)
