"""Sets the current device for CUDA and for torch, which `cudaSetDevice` alone may not do.

Before:

    c10::cuda::set_device(0);
    c10::cuda::MaybeSetDevice(x.get_device());

After:

    STD_CUDA_CHECK(stable_compat::set_cuda_device(0));
    stable_compat::set_cuda_device(x.get_device_index());
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, change, fix, on_call, replace


@on_call("c10::cuda::set_device", "c10::cuda::SetDevice", "c10::cuda::MaybeSetDevice")
def set_device(call: Call, unit: Unit) -> Iterator[Finding]:
    if len(call.args) != 1:
        return
    text = f"stable_compat::set_cuda_device({call.args[0]})"
    yield fix(replace(call, f"STD_CUDA_CHECK({text})" if call.name == "set_device" else text))
    yield change(call, "the error for a negative device index is worded differently")
    if call.name == "MaybeSetDevice":
        yield change(call, "a device gets its CUDA context when it is set, not at its first use")
