"""Headers that several sources include."""

import pytest

from migrator.core.release import Release
from tests import harness
from tests.engine.sources import op

GUARDED = """#ifndef CHECKS_H
#define CHECKS_H

#include <ATen/ATen.h>

#define CHECK_CPU(x) TORCH_CHECK(!x.type().is_cuda(), "on the CPU")

#endif
"""


@pytest.mark.parametrize(
    "lead", ["", "#pragma once\n", "#ifdef _MSC_VER\n#pragma once\n#endif\n\n"]
)
def test_new_includes_stay_inside_the_guard(tmp_path, lead):
    files = {"checks.h": lead + GUARDED, "a.cpp": op("a", "CHECK_CPU(x);", ["checks.h"])}
    harness.port_cleanly(harness.make_project(tmp_path, files))
    opening = lead + GUARDED[: GUARDED.index("#include")]
    assert (tmp_path / "checks.h").read_text().startswith(opening + "#include <torch/")
    harness.compile_stable(tmp_path)


def test_a_macro_that_only_one_source_uses_is_not_called_unused(tmp_path):
    files = {"a.cpp": op("a", "CHECK_CPU(x);", ["checks.h"]), "b.cpp": op("b", "", ["checks.h"])}
    outcome = harness.port_cleanly(harness.make_project(tmp_path, {"checks.h": GUARDED, **files}))
    assert ".type()" not in (tmp_path / "checks.h").read_text()
    assert [each.text for each in outcome.messages if each.rule == "untyped"] == []


@pytest.mark.parametrize("flags", [["-DWITH_CUDA"], []])
def test_a_header_still_brings_the_cuda_runtime_that_its_includer_uses(tmp_path, flags):
    header = "#pragma once\n#ifdef WITH_CUDA\n#include <c10/cuda/CUDAStream.h>\n#endif\n"
    body = "\n#ifdef WITH_CUDA\ncudaDeviceSynchronize();\n#endif\n"
    files = {"utils.h": header, "a.cpp": op("a", body, ["utils.h"])}
    harness.port_cleanly(harness.make_project(tmp_path, files), flags=("-DWITH_CUDA",))
    assert "WITH_CUDA\n#include <cuda_runtime.h>\n#endif" in (tmp_path / "utils.h").read_text()
    harness.compile_stable(tmp_path, *flags)


def test_a_headers_fallbacks_stay_for_a_source_without_torch(tmp_path):
    header = """
        #ifndef TORCH_CHECK
        #define TORCH_CHECK(...)
        #endif
        #ifndef LOG
        #define LOG(level) level
        #endif
    """
    files = {
        "compat.h": header,
        "a.cpp": op("a", 'TORCH_CHECK(x.dim() == 1, "not a vector");', ["compat.h"]),
        "plain.cpp": '#include "compat.h"\nint level = LOG(1);\n',
    }
    outcome = harness.port_cleanly(harness.make_project(tmp_path, files))
    assert "STD_TORCH_CHECK(x.dim() == 1" in (tmp_path / "a.cpp").read_text()
    reported = [each.text for each in outcome.messages if each.rule == "macro-condition"]
    assert reported == ["the project's own `LOG` takes the place of ATen's"]
    harness.compile_stable(tmp_path)


def test_the_standard_library_stays_in_reach_of_a_using_directive(tmp_path):
    body = "map<int, bitset<2>> m; set<int> s; cout << accumulate(s.begin(), s.end(), 0) << endl;"
    body += "int stack = 0, list = stack;"
    files = {
        "common.h": "#include <vector>\nusing namespace std;\n",
        "a.cpp": op("a", body, ["common.h"]),
    }
    harness.port_cleanly(harness.make_project(tmp_path, files))
    assert "<stack>" not in (tmp_path / "a.cpp").read_text()
    harness.compile_stable(tmp_path)


@pytest.mark.parametrize("header", ["add.h", "add.cuh"])
def test_a_kernel_header_stays_hidden_from_the_host_compiler(tmp_path, header):
    add = """
        #pragma once
        #ifdef __CUDACC__
        #include <ATen/cuda/Atomic.cuh>
        __device__ inline void add(at::Half* to) { gpuAtomicAdd(to, at::Half(1)); }
        #endif
    """
    kernel = f'#include "{header}"\n__global__ void count(at::Half* to) {{ add(to); }}\n'
    files = {header: add, "a.cpp": op("a", "", [header]), "count.cu": kernel}
    harness.port_cleanly(harness.make_project(tmp_path, files), target=Release(2, 14))
    harness.compile_stable(tmp_path)
