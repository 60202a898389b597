"""Opens the stable form of each library block, and unwraps the selective-build macros.

Before:

    TORCH_LIBRARY_FRAGMENT(fixture, m) {
      m.def(TORCH_SELECTIVE_SCHEMA("fixture::pad(Tensor x, SymInt n) -> Tensor"));
    }

After:

    STABLE_TORCH_LIBRARY_FRAGMENT(fixture, m) {
      m.def("fixture::pad(Tensor x, SymInt n) -> Tensor");
    }
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Macro,
    Name,
    Unit,
    fix,
    manual,
    on_call,
    on_macro,
    on_name,
    replace,
)

LIBRARY = "torch::stable::detail::StableLibrary"


@on_macro("TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT", "TORCH_LIBRARY_IMPL")
def library(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.called:
        yield fix(replace(macro.anchor, f"STABLE_{macro.name}"))


@on_macro("TORCH_SELECTIVE_NAME", "TORCH_SELECTIVE_SCHEMA")
def selective(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) == 1:
        yield fix(replace(macro, f"{macro.args[0]}"))


@on_name("Library")
def library_type(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(name, LIBRARY))


@on_call("torch::Library::fallback")
def fallback(call: Call, unit: Unit) -> Iterator[Finding]:
    why = "the stable ABI has no form of a fallback for every op"
    yield manual(call.anchor or call, why, "Register it with torch.library.Library.fallback.")
