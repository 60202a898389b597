"""Audits a build with torch-abi-audit, and tells a leftover from a port that is under way."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from torch_abi_audit import inspect_extension
from torch_abi_audit.demangle import demangle_symbol
from torch_abi_audit.torch_abi import classify_symbols

from migrator.core.errors import MigrateError
from migrator.core.verification import LibraryAudit
from migrator.output.report.layout import some
from migrator.verify.build import Build

# Only code that still offers ops or functions in the legacy way needs these.
_LEGACY_ENTRY = re.compile(
    r"torch::Library::|c10::RegisterOperators|pybind11::|torch::detail::class_base"
)
_STABLE_ENTRY = re.compile(r"_?(aoti_)?torch_library_")


def audit(build: Build) -> tuple[list[LibraryAudit], list[str]]:
    """A row for each library, and the unstable symbols that are left in code which was ported."""
    rows, leftovers = [], []
    for library in build.libraries():
        report = inspect_extension(library)
        if report.error:
            raise MigrateError(f"torch-abi-audit cannot read {library}: {report.error}")
        unstable, shims = report.torch.unstable_symbols, report.torch.stable_shim_count
        abi = ("mixed" if shims else "legacy") if unstable else ("stable" if shims else "no torch")
        floor = report.torch.min_torch_version if abi == "stable" else None
        rows.append(LibraryAudit(build.name, build.shown(library), abi, len(unstable), floor))
        if abi == "mixed" and not any(map(_LEGACY_ENTRY.search, unstable)):
            leftovers.append(_leftover(build.shown(library), unstable))
    if not leftovers and any(row.abi == "mixed" for row in rows):
        leftovers += _in_ported_objects(build)
    return rows, leftovers


def _in_ported_objects(build: Build) -> Iterator[str]:
    """In a library that holds both forms, each source file must still be all of one."""
    for path in sorted(build.home.rglob("*.o")):
        symbols = _undefined_symbols(path)
        unstable = classify_symbols(symbols).unstable_symbols
        if unstable and any(map(_STABLE_ENTRY.match, symbols)):
            yield _leftover(build.shown(path), unstable)


def _undefined_symbols(path: Path) -> list[str]:
    """torch-abi-audit reads the dynamic symbol table, which an object file does not have."""
    names = subprocess.run(["nm", "-uj", path], capture_output=True, text=True).stdout.split()
    return [demangle_symbol(re.sub("^__Z", "_Z", name)) for name in names]


def _leftover(name: str, symbols: Sequence[str]) -> str:
    shown = some([f"`{symbol}`" for symbol in symbols], 3)
    return f"{name} is ported, but still needs unstable torch symbols: {shown}"
