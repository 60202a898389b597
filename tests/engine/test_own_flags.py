"""Two extensions of one project may give a header's name, or a macro, different meanings."""

import json

import pytest
import torch

from tests import harness

SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import CppExtension

setup(ext_modules=[
    CppExtension("one", ["one/src/op.cpp"], include_dirs=["one/include"], {0}),
    CppExtension("two", ["two/src/op.cpp"], include_dirs=["two/include"], {1}),
])
"""
CMAKE = """
add_library(one SHARED one/src/op.cpp)
add_library(two SHARED two/src/op.cpp)
target_include_directories(one PRIVATE one/include)
target_include_directories(two PRIVATE two/include)
target_compile_definitions(one PRIVATE NUMBER=int64_t)
target_compile_definitions(two PRIVATE NUMBER=double)
"""
HEADER = """
#include <ATen/ATen.h>
#ifndef NUMBER
#define NUMBER double
#endif
inline at::Tensor scaled_by_{0}(const at::Tensor& x, NUMBER by) {{ return x.mul(by); }}
"""
SOURCE = """
#include <torch/library.h>
#include "utils.h"
TORCH_LIBRARY({1}, m) {{ m.def("scaled", &scaled_by_{0}); }}
"""
WHOLE, REAL = (f'define_macros=[("NUMBER", "{each}")]' for each in ("int64_t", "double"))
FLAGS = {"one": ["-Ione/include", "-DNUMBER=int64_t"], "two": ["-Itwo/include"]}
COMMANDS = [
    {"directory": ".", "file": f"{name}/src/op.cpp", "arguments": ["c++", *flags]}
    for name, flags in FLAGS.items()
]
BUILDS = {
    "each_sets_it": {"setup.py": SETUP.format(WHOLE, REAL)},
    "one_sets_it": {"setup.py": SETUP.format(WHOLE, "")},
    "cmake": {"CMakeLists.txt": CMAKE},
    "commands": {"compile_commands.json": json.dumps(COMMANDS)},
}


@pytest.mark.parametrize("build", BUILDS)
def test_each_source_gets_its_own_headers_and_macros(tmp_path, build):
    files = dict(BUILDS[build])
    for name in FLAGS:
        files[f"{name}/include/utils.h"] = HEADER.format(name)
        files[f"{name}/src/op.cpp"] = SOURCE.format(name, f"{build}_{name}")
    harness.port_cleanly(harness.make_project(tmp_path, files))
    results = []
    for name, by in (("one", 2), ("two", 2.5)):
        flags = [flag.replace("-I", f"-I{tmp_path}/") for flag in FLAGS[name]]
        ops = harness.load(harness.build_stable(tmp_path / name, *flags), f"{build}_{name}")
        results.append(ops.scaled(torch.tensor(2), by))
    assert [(each.item(), each.dtype) for each in results] == [(4, torch.long), (5, torch.float)]
