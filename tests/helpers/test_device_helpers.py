"""Each CUDA helper gives the type, the value and the error of what it replaces.

It needs torch 2.11 or later, nvcc and pytest, and not the tool. With `HELPERS_BUILD_ONLY=1` the
table is only compiled, which needs no GPU.
"""

import os
import shutil

import pytest
import torch

from tests.helpers import table

BUILD_ONLY = bool(os.environ.get("HELPERS_BUILD_ONLY"))


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.skipif(not (BUILD_ONLY or torch.cuda.is_available()), reason="there is no CUDA device")
def test_helpers_answer_as_their_originals(tmp_path):
    # torch's wheels bring cuBLAS and its headers, which a small toolkit may lack.
    wheels = table.TORCH.parent / "nvidia"
    compiler = ["nvcc", "-Xcompiler", "-fPIC", "--expt-relaxed-constexpr", "-DUSE_CUDA"]
    compiler += ["-cudart=shared", "-arch=sm_90" if BUILD_ONLY else "-arch=native"]
    compiler += [f"-D__CUDA_NO_{name}__" for name in ("HALF_OPERATORS", "HALF_CONVERSIONS")]
    compiler += [f"-D__CUDA_NO_{name}__" for name in ("HALF2_OPERATORS", "BFLOAT16_CONVERSIONS")]
    compiler += [f"-Xcompiler=-idirafter,{folder}" for folder in wheels.glob("*/include")]
    blas = [f"-Xlinker={file}" for file in wheels.glob("*/lib/libcublas.so.*")] or ["-lcublas"]
    library = table.build("device.cu", tmp_path, compiler, ["-ltorch_cuda", "-lc10_cuda", *blas])
    if BUILD_ONLY:
        pytest.skip("the table compiles; running it needs a CUDA device")

    on_gpu = torch.ones(2, device="cuda")
    given = [(on_gpu, on_gpu, n) for n in (-1, 0, 1, 2)] + [(on_gpu.cpu(), on_gpu, 3)]
    faults = [
        f"{row.helper}: {fault}"
        for row in table.load(library, "device_helpers")
        for fault in row.faults(given)
    ]
    assert not faults, "\n".join(faults)
