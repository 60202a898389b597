"""Calls the CUDA runtime directly where torch only wrapped it.

Before:

    c10::cuda::device_synchronize();

After:

    STD_CUDA_CHECK(cudaDeviceSynchronize());
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, fix, on_call, replace

# Each with the number of operands that it takes in that meaning.
_RUNTIME = {
    "c10::cuda::stream_synchronize": ("cudaStreamSynchronize", 1),
    "c10::cuda::device_synchronize": ("cudaDeviceSynchronize", 0),
    "torch::cuda::synchronize": ("cudaDeviceSynchronize", 0),
}


@on_call(*_RUNTIME)
def runtime_call(call: Call, unit: Unit) -> Iterator[Finding]:
    name, count = _RUNTIME[call.qualified]
    if len(call.operands) == count:
        yield fix(replace(call, f"STD_CUDA_CHECK({name}({', '.join(map(str, call.operands))}))"))
