"""The ported host code gets its Philox state from Python. A stand-in plays the CUDA generator."""

import ctypes
import gc
import threading
from types import SimpleNamespace

import pytest
import torch

from migrator.core.release import Release
from tests import harness

SOURCE = """
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <torch/library.h>

std::vector<int64_t> reserve(int64_t device, int64_t count) {
  auto gen = at::cuda::detail::getDefaultCUDAGenerator(device);
  std::lock_guard<std::mutex> lock(gen.mutex());
  at::PhiloxCudaState state = gen.get<at::CUDAGeneratorImpl>()->philox_cuda_state(count);
  if (state.captured_) {
    return {*state.seed_.ptr, *state.offset_.ptr, int64_t(state.offset_intragraph_)};
  }
  return {int64_t(state.seed_.val), int64_t(state.offset_.val)};
}

void check(std::optional<at::Generator> given) {
  at::check_generator<at::CUDAGeneratorImpl>(given);
}

TORCH_LIBRARY(philox_test, m) {
  m.def("reserve(int device, int count) -> int[]", &reserve);
  m.def("check(Generator? given) -> ()", &check);
}
"""
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import CppExtension

setup(name="demo", ext_modules=[CppExtension("demo_C", ["ops.cpp"])])
"""


class Stream:
    def __init__(self, seed):
        self.seed, self.offset, self.is_capturing = seed, 0, False

    def reserve(self, increment):
        start, self.offset = self.offset, self.offset + increment
        self.values = torch.tensor([-self.seed, start, 12 * self.is_capturing])
        if self.is_capturing:
            return tuple(SimpleNamespace(is_cuda=True, data_ptr=x.data_ptr) for x in self.values)
        return self.values.split(1)


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    root = harness.make_project(
        tmp_path_factory.mktemp("philox"), {"ops.cpp": SOURCE, "setup.py": SETUP}
    )
    harness.port_cleanly(root, target=Release(2, 14))
    return harness.load(harness.build_stable(root, "-DPy_LIMITED_API=0x030A0000"), "philox_test")


@pytest.fixture
def streams(monkeypatch):
    """Two CPU generators play those of two devices. Their type is closed to `setattr`."""
    by_seed = {seed: Stream(seed) for seed in (5, 7)}
    generators = tuple(torch.Generator().manual_seed(seed) for seed in by_seed)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.setattr(torch.cuda, "default_generators", generators)
    (methods,) = gc.get_referents(vars(torch.Generator))
    original = methods["philox_state"]
    methods["philox_state"] = lambda self, count: by_seed[self.initial_seed()].reserve(count)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(torch.Generator))
    yield list(by_seed.values())
    methods["philox_state"] = original
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(torch.Generator))


def test_each_device_has_its_own_stream(ops, streams):
    assert ops.reserve(0, 4) == [-5, 0]
    assert ops.reserve(-1, 2**40) == [-7, 0]
    with torch.inference_mode():
        assert ops.reserve(1, 4) == [-7, 2**40]
    thread = threading.Thread(target=ops.reserve, args=(0, 8))
    thread.start()
    thread.join()
    assert streams[0].offset == 12


def test_a_captured_state_points_at_the_values(ops, streams):
    streams[0].offset, streams[0].is_capturing = 16, True
    assert ops.reserve(0, 4) == [-5, 16, 12]


def test_errors_keep_their_words(ops, streams):
    with pytest.raises(RuntimeError, match="index out of range"):
        ops.reserve(2, 4)
    with pytest.raises(RuntimeError, match="'cuda' device type for generator but found 'cpu'"):
        ops.check(torch.Generator())
    assert ops.reserve(0, 4) == [-5, 0]
