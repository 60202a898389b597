"""Uses torch's own stable `DeviceGuard` wherever the device is known to be a CUDA one.

`CUDAGuard` refuses a CPU tensor, and the stable guard would let it through to the kernel. So unless
an earlier check rules that out, the guard becomes a helper class that refuses it too.

Before:

    TORCH_CHECK(x.is_cuda(), "x must be on a GPU");
    const at::cuda::OptionalCUDAGuard guard(at::device_of(x));

After:

    STD_TORCH_CHECK(x.is_cuda(), "x must be on a GPU");
    const torch::stable::accelerator::DeviceGuard guard(x.get_device_index());
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Span, Unit, fix, on_call, replace, span_of


@on_call("c10::cuda::CUDAGuard::CUDAGuard", "c10::cuda::OptionalCUDAGuard::OptionalCUDAGuard")
def device_guard(call: Call, unit: Unit) -> Iterator[Finding]:
    variable = call.node.outermost.parent
    if not variable or variable.kind != "VAR_DECL" or len(call.args) != 1 or not call.brackets:
        return
    spelled = next((each for each in variable.children if each.kind == "TYPE_REF"), None)
    tensor = _tensor_of(call.args[0])
    if spelled and spelled.span and tensor and _is_checked(tensor, variable, unit):
        if not _is_used(variable):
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


def _is_checked(tensor: Node, guard: Node, unit: Unit) -> bool:
    """Whether a check at the top of the function says so, for a tensor that cannot change."""
    function = guard.function
    body = function.children[-1].span if function else None
    if body is None or guard.anchor is None or not tensor.bare.type.is_const:
        return False
    source = unit.source(body.path)
    accepted = (f"{tensor.text}.is_cuda()", f"{tensor.text}.device().is_cuda()")
    for check in unit.macros_in(Span(body.path, body.start, guard.anchor.start), "TORCH_CHECK"):
        run, index = source.locate(check.span.start)
        opener = run.index_at(body.start)
        is_statement = run.text(index - 1) in ("{", ";", "}") and run.balanced(
            opener + 1, index - 1
        )
        if is_statement and check.args and check.args[0].text in accepted:
            return True
    return False


def _is_used(variable: Node) -> bool:
    nodes = variable.function.walk() if variable.function else ()
    return any(node.kind == "DECL_REF_EXPR" and node.declaration == variable for node in nodes)
