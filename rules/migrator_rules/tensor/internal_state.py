"""Answers what code asks of a tensor's identity, storage and autograd state.

The stable ABI has no method for any of these, so each helper derives its answer from what it has.

Before:

    if (!out.is_same(x) && !x.requires_grad()) bytes = x.storage().nbytes();

After:

    if (!stable_compat::is_same(out, x) && !stable_compat::needs_grad(x))
      bytes = stable_compat::Storage(x).nbytes();
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Unit, change, fix, keep, on_call, on_name, replace
from migrator_rules.tensor.newer_target import needs_newer_target
from migrator_rules.tensor.rename import respell

_STORAGE_METHODS = ("nbytes", "data", "mutable_data", "data_ptr", "device", "is_alias_of")
_ALIASING = "`is_alias_of` compares the addresses of storages, so an empty one aliases nothing"


@on_call("at::TensorBase::is_same")
def is_same(call: Call, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(call, f"stable_compat::is_same({call.receiver}, {call.args[0]})"))


@on_call("at::TensorBase::requires_grad")
def requires_grad(call: Call, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(call, f"stable_compat::needs_grad({call.receiver})"))
    yield change(
        call,
        "`requires_grad()` of a leaf is false where autograd is switched off: in inference mode, "
        "and in a kernel behind torch.library.register_autograd; pass it from Python there",
    )


@on_name("autograd::increment_version", "autograd::impl::bump_version")
def increment_version(name: Name, unit: Unit) -> Iterator[Finding]:
    if edit := respell(name, len(name.parts), "stable_compat::increment_version", unit):
        yield fix(edit)


@on_call("at::TensorBase::has_storage")
def has_storage(call: Call, unit: Unit) -> Iterator[Finding]:
    shim = "torch_has_storage"
    yield (
        keep(call)
        if unit.surface.has(shim)
        else needs_newer_target(call, "`has_storage()`", shim, unit)
    )


@on_call("at::TensorBase::is_alias_of")
def is_alias_of(call: Call, unit: Unit) -> Iterator[Finding]:
    one, other = (f"stable_compat::Storage({tensor})" for tensor in call.operands)
    yield fix(replace(call, f"{one}.is_alias_of({other})"))
    yield change(call, _ALIASING)


@on_name("Storage")
def storage_type(name: Name, unit: Unit) -> Iterator[Finding]:
    edit = respell(name, len(name.parts), "stable_compat::Storage", unit)
    if edit and unit.language != "objective-c++":
        yield fix(edit)


@on_call("at::TensorBase::storage")
def storage(call: Call, unit: Unit) -> Iterator[Finding]:
    """In Objective-C++ the storage is a Metal buffer, which the MPS rules port."""
    if unit.language != "objective-c++":
        yield fix(replace(call, f"stable_compat::Storage({call.receiver})"))


@on_call(*(f"c10::Storage::{name}" for name in (*_STORAGE_METHODS, "Storage")))
def storage_method(call: Call, unit: Unit) -> Iterator[Finding]:
    if unit.language != "objective-c++" and (call.receiver or call.converted):
        yield change(call, _ALIASING) if call.name == "is_alias_of" else keep(call)
