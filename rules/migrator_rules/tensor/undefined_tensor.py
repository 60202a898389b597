"""Lets code ask an undefined tensor for its device type and its dtype, as ATen did.

The stable tensor throws for these. A tensor that is sure to be defined keeps the plain spelling.

Before:

    at::Tensor bias = maybe_bias.value_or(at::Tensor());
    bool fused = bias.is_cuda() || bias.scalar_type() == at::kHalf;

After:

    torch::stable::Tensor bias = maybe_bias.value_or(torch::stable::Tensor());
    bool fused = stable_compat::is_on(bias, torch::headeronly::DeviceType::CUDA) ||
        stable_compat::dtype_of(bias) == torch::headeronly::ScalarType::Half;
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, change, fix, on_call, replace
from migrator_rules.tensor.definedness import may_be_undefined
from migrator_rules.tensor.old_type import tensor_of_type

_FORMS = {
    "is_cpu": "stable_compat::is_on({}, torch::headeronly::DeviceType::CPU)",
    "is_cuda": "stable_compat::is_on({}, torch::headeronly::DeviceType::CUDA)",
    "scalar_type": "stable_compat::dtype_of({})",
    "scalarType": "stable_compat::dtype_of({})",
    "dtype": "stable_compat::dtype_of({})",
    "is_floating_point": "stable_compat::is_floating_type(stable_compat::dtype_of({}))",
    "is_complex": "stable_compat::is_complex_type(stable_compat::dtype_of({}))",
}


@on_call("at::DeprecatedTypeProperties::scalarType", "at::is_floating_point", "at::is_complex")
@on_call(*(f"at::TensorBase::{name}" for name in _FORMS))
def undefined_tensor(call: Call, unit: Unit) -> Iterator[Finding]:
    asked = call.operands[0] if call.operands else None
    tensor = tensor_of_type(asked) or asked
    # Where a macro splits the call, the plain spelling is all that can be written.
    if tensor and tensor.type.is_tensor and may_be_undefined(tensor, unit):
        if call.span and tensor.span:
            yield fix(replace(call, _FORMS[call.name].format(tensor)), preference=1)
        else:
            yield change(call, f"`{call.name}()` in a macro raises for an undefined tensor")


@on_call()
def passed_to_another_source(call: Call, unit: Unit) -> Iterator[Finding]:
    callee = call.callee
    takes_tensor = callee.in_project and any(x.type.is_tensor for x in callee.params)
    if takes_tensor and callee.kind == "FUNCTION_DECL" and callee.definition is None:
        if any(arg.type.is_tensor and may_be_undefined(arg, unit) for arg in call.args):
            yield change(
                call,
                "if a function in another source gets an undefined tensor and never tests "
                "`defined()`, asking for its device type or dtype raises RuntimeError there",
            )
