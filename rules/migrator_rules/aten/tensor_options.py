"""Replaces `TensorOptions` with a small value type that has the same setters.

Chains, variables and parameters keep their shape. Only the `torch::` factories obey
`requires_grad(true)`, so it is ported where it stands in the call of one.

Before:

    auto options = x.options().dtype(at::kLong).device(at::kCPU);

After:

    auto options = stable_compat::options_of(x)
                       .dtype(torch::headeronly::ScalarType::Long)
                       .device(torch::headeronly::DeviceType::CPU);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Unit, fix, keep, manual, on_call, on_name, replace
from migrator_rules.aten.calls import call_helper, form_of

_TYPE = "stable_compat::TensorOptions"
_OLD_TYPE = "at::DeprecatedTypeProperties"
_FIELDS = ("dtype", "device", "layout")
_SETTERS = (*_FIELDS, "device_index", "memory_format", "pinned_memory")
_GETTERS = (*_FIELDS, *(f"{name}_opt" for name in (*_FIELDS, "pinned_memory", "memory_format")))


@on_name("TensorOptions")
def port_type(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(name, _TYPE))


@on_call("at::TensorBase::options")
def port_options(call: Call, unit: Unit) -> Iterator[Finding]:
    yield call_helper(call, "stable_compat::options_of", call.operands, unit)


@on_call(f"{_OLD_TYPE}::operator*TensorOptions", f"{_OLD_TYPE}::options")
def port_type_as_options(call: Call, unit: Unit) -> Iterator[Finding]:
    """The old spellings `at::zeros(sizes, x.type())` and `at::zeros(sizes, at::CUDA(kInt))`."""
    typed = call.receiver.bare.call if call.receiver else None
    if typed and not call.args and (text := _as_options(typed)):
        yield fix(replace(call if call.name == "options" else typed, text), preference=2)


def _as_options(typed: Call) -> str | None:
    if typed.qualified == "at::Tensor::type":
        return f"stable_compat::options_of_type({typed.receiver})"
    if typed.qualified in ("at::CPU", "at::CUDA"):
        device = f"torch::headeronly::DeviceType::{typed.name}"
        return f"stable_compat::options_on({device}, {typed.args[0]})"
    inner = typed.receiver.bare.call if typed.receiver else None
    if inner and typed.qualified == f"{_OLD_TYPE}::toScalarType" and (text := _as_options(inner)):
        return f"{text}.dtype({typed.args[0]})"
    return None


@on_call(*(f"c10::{name}" for name in _SETTERS))
def port_chain_start(call: Call, unit: Unit) -> Iterator[Finding]:
    """`torch::dtype(kFloat)` and its like."""
    yield call_helper(call, f"{_TYPE}().{call.name}", call.args, unit)


@on_call("c10::get_default_dtype", "c10::get_default_dtype_as_scalartype")
def port_default_dtype(call: Call, unit: Unit) -> Iterator[Finding]:
    yield call_helper(call, "stable_compat::default_dtype", [], unit)


@on_call("c10::TensorOptions::*")
def keep_member(call: Call, unit: Unit) -> Iterator[Finding]:
    known = _SETTERS if call.args else _GETTERS
    if call.form == "constructor" or call.operator == "=" or call.name in known:
        yield keep(call)


@on_call("c10::TensorOptions::device_index")
def port_device_index(call: Call, unit: Unit) -> Iterator[Finding]:
    if not call.args:
        yield fix(replace(call, f"{call.receiver}.device().index()"))


@on_call("c10::TensorOptions::requires_grad", "c10::requires_grad")
def port_requires_grad(call: Call, unit: Unit) -> Iterator[Finding]:
    is_chain_start = call.receiver is None and not call.args  # its default is true
    wanted = call.args[0].bare.value if call.args else 1 if is_chain_start else None
    factory = _factory_given(call)
    if wanted == 0 or (wanted is not None and factory):
        yield fix(replace(call, f"{call.receiver}" if call.receiver else f"{_TYPE}()"))
    else:
        yield manual(
            call,
            "options cannot carry requires_grad through the stable ABI",
            "Set it to a constant in the call of a torch:: factory, or leave it out here and call "
            "set_requires_grad() on the new tensor.",
        )
    if wanted and factory:
        yield fix(replace(factory, f"stable_compat::new_leaf({factory}, /*requires_grad=*/true)"))


def _factory_given(setter: Call) -> Call | None:
    """The `torch::` factory whose options are the chain that `setter` is a link of."""
    for node in setter.node.ancestors():
        if node.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR", "MEMBER_REF_EXPR"):
            continue
        if not node.call or node.call.name == "requires_grad":
            return None
        if not node.call.qualified.startswith("c10::TensorOptions::"):
            return node.call if _is_torch_factory(node.call) else None
    return None


def _is_torch_factory(call: Call) -> bool:
    return call.qualified == f"torch::{call.name}" and call.argument("options") is not None


@on_call("torch::*sparse*", "torch::_to_copy")
def cut_history(call: Call, unit: Unit) -> Iterator[Finding]:
    """These ops pass gradients on to their inputs, but their `torch::` forms return a leaf."""
    if call.qualified == f"torch::{call.name}" and call.callee.is_legacy and form_of(call, unit):
        if not any(node.name == "requires_grad" for node in call.node.walk()):
            yield fix(replace(call, f"stable_compat::new_leaf({call}, /*requires_grad=*/false)"))
