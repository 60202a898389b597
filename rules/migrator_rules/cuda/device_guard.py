"""Uses torch's own stable `DeviceGuard` wherever the device is known to be a CUDA one.

`CUDAGuard` refuses a CPU tensor, and the stable guard would let it through to the kernel. So unless
an earlier check or the kernel's registration rules that out, the guard becomes a helper class that
refuses it too.

Before:

    TORCH_CHECK(x.is_cuda(), "x must be on a GPU");
    const at::cuda::OptionalCUDAGuard guard(at::device_of(x));

After:

    STD_TORCH_CHECK(x.is_cuda(), "x must be on a GPU");
    const torch::stable::accelerator::DeviceGuard guard(x.get_device_index());
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, fix, on_call, replace, span_of
from migrator_rules.tensor.definedness import definedness
from migrator_rules.tensor.old_type import tensor_of_type
from migrator_rules.tensor.syntax import known_truths


@on_call("c10::cuda::CUDAGuard::CUDAGuard", "c10::cuda::OptionalCUDAGuard::OptionalCUDAGuard")
def device_guard(call: Call, unit: Unit) -> Iterator[Finding]:
    variable = call.node.outermost.parent
    if not variable or variable.kind != "VAR_DECL" or len(call.args) != 1 or not call.brackets:
        return
    spelled = next((child for child in variable.children if child.kind == "TYPE_REF"), None)
    tensor = _tensor_of(call.args[0])
    if spelled and spelled.span and tensor and _is_on_cuda(tensor, variable, unit):
        if not _is_used(variable) and not unit.source(spelled.span.path).directive_at(
            spelled.span.start
        ):
            yield fix(
                replace(spelled.span, "torch::stable::accelerator::DeviceGuard"),
                replace(span_of(call.args[0]), f"{tensor}.get_device_index()"),
                preference=1,
            )


def _tensor_of(device: Node) -> Node | None:
    call = device.bare.call
    if call and call.name in ("device", "get_device", "device_of") and len(call.operands) == 1:
        tensor = call.operands[0]
        if tensor.bare.kind == "DECL_REF_EXPR" and tensor.bare.type.is_tensor:
            return tensor
    return None


def _is_on_cuda(tensor: Node, guard: Node, unit: Unit) -> bool:
    """Whether a check or the dispatcher has made sure of it, for a tensor that cannot change."""
    variable = tensor.bare.declaration
    if variable is None or not definedness(unit).keeps_its_value(variable):
        return False
    tested = (_tested_for_cuda(truth) for truth in known_truths(guard))
    is_checked = any(operand and operand.bare.declaration == variable for operand in tested)
    return is_checked or _decides_dispatch(variable, guard.function, unit)


def _tested_for_cuda(condition: Node) -> Node | None:
    """`x`, of `x.is_cuda()`, `x.device().is_cuda()` or `x.type().is_cuda()`."""
    call = condition.call
    if call is None or call.name != "is_cuda" or call.receiver is None:
        return None
    return tensor_of_type(call.receiver) or _tensor_of(call.receiver) or call.receiver


def _decides_dispatch(variable: Node, function: Node | None, unit: Unit) -> bool:
    """Whether it is the only tensor of a function that nothing uses but a CUDA registration."""
    if function is None or function.cursor.linkage.name == "EXTERNAL":
        return False
    if [param for param in function.params if "at::Tensor" in param.type.name] != [variable]:
        return False
    blocks = unit.macros_of(unit.path, "TORCH_LIBRARY_IMPL")
    bodies = [x.body for x in blocks if x.body and len(x.args) > 1 and x.args[1].text == "CUDA"]
    uses = [x.anchor for path in unit.files for x in unit.macros_of(path, function.name)]
    others = [use for use in uses if use != function.anchor]
    return bool(others) and all(any(body.covers(use) for body in bodies) for use in others)


def _is_used(variable: Node) -> bool:
    nodes = variable.function.walk() if variable.function else ()
    return any(node.kind == "DECL_REF_EXPR" and node.declaration == variable for node in nodes)
