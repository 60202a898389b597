"""Makes a tensor with another tensor's options through `new_zeros` or `new_empty`.

On the same device, `zeros_on` and `empty_on` call their C shims directly, which is faster than
torch's wrappers. `from_blob` and `torch::tensor`, which have no schema, go through helpers too.

Before:

    auto keep = at::zeros({n}, boxes.options().dtype(at::kLong));

After:

    auto keep = stable_compat::zeros_on(boxes, {n}, torch::headeronly::ScalarType::Long);
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, fix, keep, manual, on_call, replace
from migrator_rules.aten.calls import call_helper

_PLAIN_VALUES = ("c10::ScalarType", "caffe2::TypeMeta", "c10::Device", "c10::DeviceType")


@on_call("at::zeros", "at::empty", "torch::zeros", "torch::empty")
def port_like_another(call: Call, unit: Unit) -> Iterator[Finding]:
    options = call.argument("options")
    chain = _read_chain(options) if options and len(call.args) == 2 else None
    if not chain or not (whole := call.span):
        return
    if not all(each.span and whole.covers(each.span) for each in (*call.args, *chain.values())):
        return  # a macro supplies a part, so the general rule takes the call as it stands
    arguments = [chain["options"], call.args[0], chain.get("dtype"), None, chain.get("device")]
    while arguments[-1] is None:
        arguments.pop()
    listed = ", ".join("std::nullopt" if each is None else str(each) for each in arguments)
    moves = "device" in chain
    name = f"torch::stable::new_{call.name}" if moves else f"stable_compat::{call.name}_on"
    yield fix(replace(call, f"{name}({listed})"))


def _read_chain(options: Node) -> dict[str, Node] | None:
    """Of `x.options().dtype(d).device(v)`: x under "options", and each setter's value."""
    chain: dict[str, Node] = {}
    link = options.bare.call
    while link and link.receiver and link.name not in chain:
        if link.qualified == "at::TensorBase::options":
            return {**chain, "options": link.receiver}
        if link.name not in ("dtype", "device") or len(link.args) != 1:
            return None
        if link.args[0].bare.type.name not in _PLAIN_VALUES:
            return None  # an empty optional would clear the field, which new_zeros cannot
        chain[link.name] = link.args[0]
        link = link.receiver.bare.call
    return None


@on_call("at::from_blob", "torch::from_blob")
def port_from_blob(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.argument("storage_offset") or call.argument("target_device"):
        why = "this form of from_blob has no stable counterpart"
        yield manual(call, why, "Call torch::stable::from_blob, with the device in full.")
    elif not call.argument("deleter"):
        yield call_helper(call, "stable_compat::from_blob", call.args, unit)
    elif unit.surface.has("torch_from_blob"):
        yield call_helper(call, "stable_compat::from_owned_blob", call.args, unit)
    else:
        why = f"from_blob takes no deleter in torch {unit.target}"
        yield manual(call, why, "Pass --target 2.11 or later.")


@on_call("torch::tensor")
def port_literal(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.args[0].span and re.match(r"(\{\s*){3}|\{\s*\}", call.args[0].text):
        why = "only a number, a list or a list of lists can be ported here"
        yield manual(call, why, "Make a flat tensor and give it its shape with view().")
    else:
        yield call_helper(call, "stable_compat::tensor_from", call.args, unit)


@on_call("at::tensor")
def port_typed_literal(call: Call, unit: Unit) -> Iterator[Finding]:
    declared = call.callee.params[0].type
    element = declared.arguments[0] if declared.arguments else declared
    if element.is_integer or element.is_floating:
        name = "int64_t" if element.is_int64 else element.name
        yield call_helper(call, f"stable_compat::tensor_of<{name}>", call.args, unit)


@on_call("torch::detail::TensorDataContainer::TensorDataContainer")
def keep_literal_data(call: Call, unit: Unit) -> Iterator[Finding]:
    yield keep(call)
