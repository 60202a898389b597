"""Builds roi_ops._C for the CPU, and for CUDA, ROCm or MPS where the toolchain is there.

Set ROI_OPS_CPU_ONLY=1 to leave the GPU kernels out.
"""

import os
import sys
import sysconfig
from glob import glob

import torch
from setuptools import setup
from torch.utils.cpp_extension import (
    CUDA_HOME,
    ROCM_HOME,
    BuildExtension,
    CppExtension,
    CUDAExtension,
)

# The stable ABI of torch 2.11: a build loads on that release and on later ones.
TORCH_TARGET_VERSION = "0x020b000000000000"

# One build serves every Python but a free-threaded one, which has no limited API.
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")

with_gpu = os.environ.get("ROI_OPS_CPU_ONLY") != "1"
has_cuda = torch.version.cuda is not None and CUDA_HOME is not None
has_rocm = torch.version.hip is not None and ROCM_HOME is not None

extension = CppExtension
sources = sorted(glob("csrc/*.cpp") + glob("csrc/cpu/*.cpp"))
compile_args = {"cxx": ["-O3", "-g0"], "nvcc": ["-O3"]}
link_args = []

if sys.platform == "linux":
    # ATen's parallel_for is inline, and runs on one thread without OpenMP.
    compile_args["cxx"].append("-fopenmp")

if with_gpu and (has_cuda or has_rocm):
    extension = CUDAExtension
    sources += sorted(glob("csrc/cuda/*.cu"))

if with_gpu and torch.backends.mps.is_built():
    sources += sorted(glob("csrc/mps/*.mm"))
    link_args += ["-framework", "Foundation", "-framework", "Metal"]

setup(
    packages=["roi_ops"],
    ext_modules=[
        extension(
            "roi_ops._C",
            sources,
            extra_compile_args=compile_args,
            extra_link_args=link_args,
            py_limited_api=LIMITED_API,
            define_macros=[("TORCH_TARGET_VERSION", TORCH_TARGET_VERSION)],
        )
    ],
    cmdclass={"build_ext": BuildExtension},
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if LIMITED_API else {},
)
