"""Writes a project in the shape of a large pybind11 extension, for timing a scan.

Each op has a wrapper and a kernel in sources of their own, and one module binds them all.
"""

from __future__ import annotations

from pathlib import Path
from string import Template

CUDA_OPS, CPU_OPS = 58, 19  # with the wrappers and the module, 136 sources
SETUP = """\
from glob import glob

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

sources = glob("csrc/*.cpp") + glob("csrc/*.cu")
setup(
    name="scanned",
    packages=["scanned"],
    ext_modules=[CUDAExtension("scanned._C", sources)],
    cmdclass={"build_ext": BuildExtension},
)
"""
COMMON = """\
#pragma once
#include <torch/types.h>

#include <map>
#include <vector>

#define CHECK_INPUT(x) TORCH_CHECK(x.is_contiguous(), "expected a contiguous tensor")
"""
DEVICE = """\
#pragma once
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

#include <ATen/cuda/Atomic.cuh>

#include "common.h"
"""
WRAPPER = Template("""\
#include "common.h"

void ${name}_cuda(const at::Tensor& input, const at::Tensor& index, at::Tensor output, int width);

at::Tensor $name(at::Tensor input, at::Tensor index, int width) {
  CHECK_INPUT(input);
  CHECK_INPUT(index);
  TORCH_CHECK(input.dim() == 2 && index.size(0) == input.size(0), "bad shape ", input.sizes());
  auto output = at::zeros({input.size(0), width}, input.options());
  ${name}_cuda(input, index.to(at::kLong), output, width);
  return output;
}
""")
CUDA_KERNEL = Template("""\
#include "device.h"

template <typename T>
__global__ void ${name}_kernel(
    int count, const T* input, const int64_t* index, T* output, int width) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += blockDim.x * gridDim.x) {
    gpuAtomicAdd(output + i / width * width + index[i] % width, input[i]);
  }
}

void ${name}_cuda(const at::Tensor& input, const at::Tensor& index, at::Tensor output, int width) {
  at::cuda::CUDAGuard guard(input.device());
  cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  const int count = input.numel();
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(input.scalar_type(), "$name", [&] {
    ${name}_kernel<scalar_t><<<(count + 511) / 512, 512, 0, stream>>>(
        count, input.data_ptr<scalar_t>(), index.data_ptr<int64_t>(),
        output.data_ptr<scalar_t>(), width);
  });
  AT_CUDA_CHECK(cudaGetLastError());
}
""")
CPU_KERNEL = Template("""\
#include "common.h"

at::Tensor $name(at::Tensor input, at::Tensor index, int width) {
  CHECK_INPUT(input);
  auto output = at::zeros({width}, input.options());
  AT_DISPATCH_FLOATING_TYPES(input.scalar_type(), "$name", [&] {
    auto sums = output.accessor<scalar_t, 1>();
    for (int64_t i = 0; i < input.numel(); ++i) {
      sums[index.data_ptr<int64_t>()[i] % width] += input.data_ptr<scalar_t>()[i];
    }
  });
  return output;
}
""")


def write_project(root: Path) -> Path:
    names = [f"op{index}" for index in range(CUDA_OPS + CPU_OPS)]
    files = {
        "setup.py": SETUP,
        "scanned/__init__.py": "from scanned import _C\n",
        "csrc/common.h": COMMON,
        "csrc/device.h": DEVICE,
        "csrc/module.cpp": _module(names),
    }
    for name in names[:CUDA_OPS]:
        files[f"csrc/{name}.cpp"] = WRAPPER.substitute(name=name)
        files[f"csrc/{name}_cuda.cu"] = CUDA_KERNEL.substitute(name=name)
    for name in names[CUDA_OPS:]:
        files[f"csrc/{name}.cpp"] = CPU_KERNEL.substitute(name=name)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def _module(names: list[str]) -> str:
    declared = "".join(
        f"at::Tensor {x}(at::Tensor input, at::Tensor index, int width);\n" for x in names
    )
    bound = "".join(f'  m.def("{name}", &{name});\n' for name in names)
    return (
        f"#include <torch/extension.h>\n\n{declared}\n"
        f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{\n{bound}}}\n"
    )
