"""Ports the checks of CUDA and cuBLAS calls and of kernel launches.

Before:

    AT_CUDA_CHECK(cudaMemsetAsync(p, 0, n, stream));
    C10_CUDA_KERNEL_LAUNCH_CHECK();

After:

    STD_CUDA_CHECK(cudaMemsetAsync(p, 0, n, stream));
    STD_CUDA_KERNEL_LAUNCH_CHECK();
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, change, fix, on_macro, replace

_RENAMED = {
    "AT_CUDA_CHECK": "STD_CUDA_CHECK",
    "C10_CUDA_CHECK": "STD_CUDA_CHECK",
    "THCudaCheck": "STD_CUDA_CHECK",
    "C10_CUDA_KERNEL_LAUNCH_CHECK": "STD_CUDA_KERNEL_LAUNCH_CHECK",
}


@on_macro(*_RENAMED)
def error_check(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.name not in unit.defines:
        yield fix(replace(macro.anchor, _RENAMED[macro.name]))
        yield change(
            macro, "a CUDA error raises RuntimeError where it raised torch.AcceleratorError"
        )


@on_macro("TORCH_CUDABLAS_CHECK")
def blas_check(macro: Macro, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(macro.anchor, "STABLE_COMPAT_CUBLAS_CHECK"), helpers=["cublas_check"])
