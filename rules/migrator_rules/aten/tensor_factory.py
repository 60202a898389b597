"""Makes a tensor with another tensor's options through `new_zeros` or `new_empty`.

With `--fast-calls`, helpers such as `empty_on` call the C shims directly, which is faster than
torch's wrappers. `from_blob`, `for_blob` and `torch::tensor` have no schema, and become helpers.

Before:

    auto keep = at::zeros({n}, boxes.options().dtype(at::kLong));

After:

    auto keep = torch::stable::new_zeros(boxes, {n}, torch::headeronly::ScalarType::Long);
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Name,
    Node,
    Unit,
    change,
    fix,
    keep,
    manual,
    on_call,
    on_name,
    replace,
)
from migrator_rules.aten import differences
from migrator_rules.aten.calls import call_op_helper
from migrator_rules.aten.sequencing import must_come_first

_PLAIN_VALUES = ("c10::ScalarType", "caffe2::TypeMeta", "c10::Device", "c10::DeviceType")
_MAKER_MEMBERS = (
    *("TensorMaker", "strides", "storage_offset", "deleter", "context"),
    *("target_device", "options", "make_tensor"),
)


@on_call("at::zeros", "at::empty", "torch::zeros", "torch::empty")
def port_like_another(call: Call, unit: Unit) -> Iterator[Finding]:
    options = call.argument("options")
    chain = _read_chain(options) if options and len(call.args) == 2 else None
    if not chain or not (whole := call.span):
        return
    if not all(
        operand.span and whole.covers(operand.span) for operand in (*call.args, *chain.values())
    ):
        return  # a macro supplies a part, so the general rule takes the call as it stands
    parts = [call.args[0], *chain.values()]
    if any(must_come_first(part, parts[:at], unit) for at, part in enumerate(parts)):
        return  # the general rule keeps the arguments in their order
    arguments = [chain["options"], call.args[0], chain.get("dtype"), None, chain.get("device")]
    while arguments[-1] is None:
        arguments.pop()
    listed = ", ".join(
        "std::nullopt" if argument is None else str(argument) for argument in arguments
    )
    is_fast = unit.fast_calls and "device" not in chain
    helper = "zeroed_on" if call.qualified == "at::zeros" else f"{call.name}_on"
    name = f"stable_compat::{helper}" if is_fast else f"torch::stable::new_{call.name}"
    yield fix(replace(call, f"{name}({listed})"))
    yield change(call, differences.INNER_ERROR)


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
    if call.argument("deleter") and not unit.surface.has("torch_from_blob"):
        yield _no_deleter(call, unit)
        return
    name = "from_owned_blob" if call.argument("deleter") else "from_blob"
    if call.argument("storage_offset") or call.argument("target_device"):
        name = "from_placed_blob"
    yield from call_op_helper(call, f"stable_compat::{name}", call.args, unit)
    if call.argument("target_device"):
        yield change(call, differences.TARGET_DEVICE)


@on_call("at::for_blob")
def port_for_blob(call: Call, unit: Unit) -> Iterator[Finding]:
    yield from call_op_helper(call, "stable_compat::for_blob", call.args, unit)


@on_name("TensorMaker")
def port_maker_type(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(name, "stable_compat::BlobMaker"))


@on_call(*(f"at::TensorMaker::{name}" for name in _MAKER_MEMBERS))
def keep_maker_member(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.name in ("deleter", "context") and not unit.surface.has("torch_from_blob"):
        yield _no_deleter(call, unit)
    elif call.name == "target_device":
        yield change(call, differences.TARGET_DEVICE)
    else:
        yield keep(call)


def _no_deleter(call: Call, unit: Unit) -> Finding:
    why = f"from_blob takes no deleter in torch {unit.target}"
    return manual(call, why, "Pass --target 2.11 or later.")


@on_call("torch::tensor")
def port_literal(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.args[0].span and re.match(r"(\{\s*){3}|\{\s*\}", call.args[0].text):
        why = "only a number, a list or a list of lists can be ported here"
        yield manual(call, why, "Make a flat tensor and give it its shape with view().")
    else:
        yield from call_op_helper(call, "stable_compat::tensor_from", call.args, unit)


@on_call("at::tensor")
def port_typed_literal(call: Call, unit: Unit) -> Iterator[Finding]:
    declared = call.callee.params[0].type
    element = declared.arguments[0] if declared.arguments else declared
    if element.is_integer or element.is_floating:
        name = "int64_t" if element.is_int64 else element.name
        yield from call_op_helper(call, f"stable_compat::tensor_of<{name}>", call.args, unit)


@on_call("torch::detail::TensorDataContainer::TensorDataContainer")
def keep_literal_data(call: Call, unit: Unit) -> Iterator[Finding]:
    yield keep(call)
