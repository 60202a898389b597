"""Ported CUDA code builds as HIP, hipified both ways, and the check finds the known faults."""

import os
import shutil

import pytest

from migrator.api import Release
from tests import harness
from tests.shipping import rocm, samples
from tests.test_rule_fixtures import files_of

pytestmark = pytest.mark.skipif(
    rocm.SWITCH_VARIABLE not in os.environ, reason="is run by `nox -s rocm`"
)

# Templates and macros are checked only where they are used.
USES = """
template <typename T>
__global__ void update(T* data) {
  STABLE_COMPAT_KERNEL_LOOP(i, 4, int) {
    stable_compat::atomic_add(data, data[i]);
    stable_compat::fast_atomic_add(data, i, 4, data[i], true);
    stable_compat::atomic_max(data, data[i]);
    stable_compat::atomic_min(data, data[i]);
    stable_compat::atomic_multiply(data, data[i]);
  }
}
__global__ void shuffle(float* data) {
  *data = stable_compat::warp_shuffle_down(*data, 1);
}
template <typename T>
void launch() {
  update<T><<<1, stable_compat::warp_size(), 0, stable_compat::current_cuda_stream()>>>(nullptr);
}
void call(float* data) {
  launch<float>(), launch<double>(), launch<int>(), launch<int64_t>();
  launch<torch::headeronly::Half>(), launch<torch::headeronly::BFloat16>();
  STD_CUDA_CHECK(stable_compat::set_cuda_device(0));
  STABLE_COMPAT_CUBLAS_CHECK(cublasSscal(stable_compat::current_blas_handle(), 1, data, data, 1));
}
"""
JUST_IN_TIME = {
    "op.py": 'from torch.utils.cpp_extension import load\nload("halve", ["src/halve.cu"])\n',
    "src/halve.cu": """
        #include <ATen/ATen.h>
        #include <ATen/cuda/CUDAContext.h>
        #include <ATen/cuda/Exceptions.h>
        #include <c10/cuda/CUDAGuard.h>
        #include <torch/library.h>

        __global__ void clear(float* x) { x[threadIdx.x % C10_WARP_SIZE] = 0; }

        void halve(at::Tensor x) {
          const c10::cuda::CUDAGuard guard(x.device());
          float* data = x.data_ptr<float>();
          clear<<<1, C10_WARP_SIZE, 0, at::cuda::getCurrentCUDAStream()>>>(data);
          const float by = 0.5;
          TORCH_CUDABLAS_CHECK(cublasSscal(at::cuda::getCurrentCUDABlasHandle(), 1, &by, data, 1));
        }
        TORCH_LIBRARY(demo, m) { m.def("halve(Tensor(a!) x) -> ()"); }
        TORCH_LIBRARY_IMPL(demo, CUDA, m) { m.impl("halve", halve); }
    """,
}


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    return rocm.rocm_torch_headers(tmp_path_factory.mktemp("torch"))


def test_the_ops_build(tmp_path, headers):
    root = shutil.copytree(samples.ROOT / "ops/stable", tmp_path / "ops")
    assert rocm.project_faults(root, "setup", headers, samples.PIN) == ""


@pytest.mark.parametrize(("way", "release"), [("setup", Release(2, 14)), ("load", Release(2, 11))])
def test_every_helper_builds(tmp_path, headers, way, release):
    root = samples.every_helper(tmp_path, "all.cu", release, USES)
    assert rocm.project_faults(root, way, headers) == ""
    assert bool(list(root.glob("*_hip.h"))) == (way == "setup")


def test_a_project_that_is_built_just_in_time_builds(tmp_path, headers):
    assert rocm.project_faults(samples.ported(tmp_path, JUST_IN_TIME), "load", headers) == ""


@pytest.mark.parametrize(
    "fixture", samples.fixtures("cuda", 1, ["host-warp-size.cu"]), ids=lambda fixture: fixture.name
)
def test_a_ported_fixture_builds(tmp_path, headers, fixture):
    # HIP's masks have 64 bits, so a fixture's own call with CUDA's mask never built there.
    files = {
        name: text.replace(b"_sync(~0u", b"_sync(~0ull") for name, text in files_of(fixture).items()
    }
    assert rocm.project_faults(samples.ported(tmp_path, files), "setup", headers) == ""


@pytest.mark.parametrize(
    ("way", "code", "fault"),
    [
        (
            "setup",
            "auto found = cublasGetStatusName(CUBLAS_STATUS_SUCCESS);",
            "cublasGetStatusName",
        ),
        ("setup", "int found = C10_WARP_SIZE;", "warp_sizeEv is outside the stable ABI"),
        ("load", "#ifdef USE_CUDA\nint found;\n#endif", "undeclared identifier 'found'"),
    ],
)
def test_the_check_finds_a_fault(tmp_path, headers, way, code, fault):
    source = '#include <cublas_v2.h>\n#include <torch/headeronly/macros/Macros.h>\n#include "a.h"\n'
    root = harness.make_project(tmp_path, {"a.h": code, "a.cu": source + "auto copy = found;\n"})
    assert fault in rocm.project_faults(root, way, headers)
