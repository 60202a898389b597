"""Says which dtypes and device types stable code cannot read from a tensor.

`scalar_type()` and `device()` translate torch's numbers, and throw for one that the stable ABI has
no constant for. The two 8-bit and 4-bit float formats of torch 2.11 need that target.

Before:

    bool is_byte = packed.scalar_type() == at::kByte;

After:

    bool is_byte = packed.scalar_type() == torch::headeronly::ScalarType::Byte;  // reported
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from migrator.api import Call, Finding, Name, Unit, change, on_call, on_name
from migrator_rules.tensor.newer_target import needs_newer_target

_DTYPES = (
    "reading the dtype of a uint1-7, int1-7, bits or quantized tensor raises RuntimeError, as the "
    "stable ABI lacks those dtypes; pass such a tensor as `x.view(torch.uint8)`"
)
_DEVICES = (
    "`device()` raises RuntimeError for a tensor that is not on a CPU, CUDA, MPS, XPU, meta or "
    "PrivateUse1 device, as the stable ABI lacks the other types"
)
_SHIMS = {
    "Float8_e8m0fnu": "torch_dtype_float8_e8m0fnu",
    "Float4_e2m1fn_x2": "torch_dtype_float4_e2m1fn_x2",
}
_OTHER_DEVICES = ("FPGA", "HPU", "IPU", "Lazy", "MAIA", "Metal", "MTIA", "VE", "Vulkan", "XLA")


def _spellings(enum: str, names: Iterable[str]) -> list[str]:
    return [key for name in names for key in (f"k{name}", f"{enum}::{name}")]


@on_call("at::TensorBase::scalar_type", "at::TensorBase::dtype", "at::TensorBase::options")
def dtype_query(call: Call, unit: Unit) -> Iterator[Finding]:
    """It stands on the tensor, which remains when a factory's rule replaces `options()`."""
    tensor = call.receiver
    yield change(tensor if tensor and tensor.span else call, _DTYPES)


@on_name(*_spellings("ScalarType", _SHIMS))
def newer_dtype(name: Name, unit: Unit) -> Iterator[Finding]:
    shim = _SHIMS[name.parts[-1].removeprefix("k")]
    if not unit.surface.has(shim):
        yield needs_newer_target(name, f"the dtype `{name.parts[-1]}`", shim, unit)


@on_name(*_spellings("DeviceType", _OTHER_DEVICES))
def other_device(name: Name, unit: Unit) -> Iterator[Finding]:
    yield change(name, _DEVICES)
