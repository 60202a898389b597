"""Code that its own compiler accepts is no parse error, and an unrelated error blocks nothing."""

import pytest
import torch

from migrator.core.request import Request
from migrator.engine.compose.composer import MAX_NESTING
from migrator.engine.pipeline import plan
from tests import harness
from tests.engine.sources import op
from tests.parsing.projects import HEAD, of_rule, planned, written

ONLY_GCC = r"""
#include <cassert>
#include <cmath>
#ifndef WIDTH
#error "the build defines WIDTH"
#endif
#ifndef NDEBUG
static int stale() { return misspelt; }
#endif

static int threads() { return omp_get_max_threads() * 0; }

static at::Tensor table(const at::Tensor& x) {
  nullptr_t nothing = nullptr;
  uint64_t slots = WIDTH * x.numel();
  assert(misspelt >= 0 && x.no_such_method());
  int counts[x.dim()] = {0};
  constexpr double root = std::sqrt(4.0);
  return at::zeros({slots}).add(counts[0] + 1).add(threads());
}

TORCH_LIBRARY(only_gcc, m) { m.def("table", &table); }
"""


def test_what_only_gcc_accepts_is_ported(tmp_path):
    root = harness.make_project(tmp_path, {"a.cpp": HEAD + ONLY_GCC})
    harness.port_cleanly(root)
    ops = harness.load(harness.build_stable(root, "-DNDEBUG", "-DWIDTH=2"), "only_gcc")
    assert ops.table(torch.ones(2)).tolist() == [1] * 4


@harness.needs_nvcc
def test_what_only_nvcc_accepts_is_ported(tmp_path):
    kernels = """
        #ifdef __CUDA_ARCH__
        __device__ inline void add_to(float* p, float v) { atomicAdd(p, v); }
        #endif
        template <typename T> __global__ void total(T* x) { add_to(x, 1); }
        #define LAUNCH(t) total<float> << \\
            <1, t.numel()>> >(t.data_ptr<float>())
        std::vector<std::vector<std::vector<int>> > nested;
    """
    body = "total<float> << <1, x.numel() >> > (x.data_ptr<float>()); LAUNCH(x);"
    body += "total<float><<<{1, 1}, {unsigned(x.ndimension()), 2}>>>(x.data_ptr<float>());"
    source = op("a", body).replace("static", f"{kernels}\nstatic")
    root = harness.make_project(tmp_path, {"a.cu": source})
    harness.port_cleanly(root)
    harness.compile_stable(root)


@harness.needs_nvcc
def test_cub_can_be_put_in_a_namespace(tmp_path):
    lead = "#define CUB_WRAPPED_NAMESPACE mine\n"
    scan = "#include <cub/thread/thread_operators.cuh>\nmine::cub::ArgMax largest;\n"
    outcome = planned(tmp_path, {"a.cu": lead + op("a") + scan})
    assert (outcome.blockers, of_rule(outcome, "parse")) == ((), [])


def test_a_name_that_only_the_precompiled_header_declares_is_the_projects(tmp_path):
    own = "namespace torch { struct Library { int shelves; }; }\n"
    source = (
        f"#include <c10/core/ScalarType.h>\n{own}at::ScalarType kind() {{ return at::kFloat; }}\n"
    )
    outcome = planned(tmp_path, {"a.cpp": source})
    assert (outcome.blockers, of_rule(outcome, "parse")) == ((), [])
    assert "torch::headeronly::ScalarType::Float" in written(outcome, "a.cpp")


def test_an_error_in_code_without_torch_is_noted_and_remembered(tmp_path):
    source = "int unrelated() { return misspelt; }\n" + op("a")
    outcome = planned(tmp_path, {"a.cpp": source})
    assert [(x.level, x.line) for x in of_rule(outcome, "parse")] == [("note", 1)]
    assert "torch::stable::contiguous(x)" in written(outcome, "a.cpp")
    said = []
    assert plan(Request(tmp_path), said.append) == outcome
    assert [line for line in said if "unchanged" not in line] == []


def test_an_error_that_tensor_code_depends_on_blocks(tmp_path):
    source = "auto factor = misspelt;\n" + op("a", "auto y = x * factor;")
    (blocker,) = planned(tmp_path, {"a.cpp": source}).blockers
    assert (blocker.rule, blocker.line) == ("parse", 1)


@pytest.mark.parametrize("term", ["x", "x.size(0)"])
def test_a_sum_of_600_terms_is_ported_or_refused_by_a_limit(tmp_path, term):
    outcome = planned(tmp_path, {"a.cpp": op("a", f"auto y = {' + '.join([term] * 600)};")})
    limits = [f"limit of {MAX_NESTING}" in blocker.text for blocker in outcome.blockers]
    assert limits == ([True] if term == "x" else [])


def test_api_that_the_installed_torch_lacks_is_named_as_the_cause(tmp_path):
    files = {
        "a.cpp": op("a", "at::zeros({1}, x, x);"),
        "b.cpp": op("b", "x.gone();"),
        "c.cpp": op("c", "at::gone(x);"),
        "d.cpp": op("d", "std::gone(x);"),
    }
    blockers = planned(tmp_path, files).blockers
    lacking = {x.path for x in blockers if x.advice.startswith("The installed torch has no such")}
    assert (lacking, len(blockers)) == ({"a.cpp", "b.cpp", "c.cpp"}, 4)


def test_a_long_chain_of_else_if_is_ported(tmp_path):
    chain = "".join(f"if (n == {n}) n = 1; else\n" for n in range(1500))
    source = op("a", f"int64_t n = x.ndimension();\n{chain} n = 0;\nx.data_ptr<float>()[n] = 0;")
    outcome = planned(tmp_path, {"a.cpp": source})
    assert not outcome.blockers
    assert "x.dim()" in written(outcome, "a.cpp")


@harness.needs_nvcc
def test_torch_cuda_means_atens_namespace_in_a_file_without_the_frontend(tmp_path):
    source = """
        #include <c10/cuda/CUDAStream.h>
        namespace torch { using namespace at; }
        void wait() { cudaStreamSynchronize(torch::cuda::getCurrentCUDAStream()); }
    """
    frontend = "#ifdef WITH_FRONTEND\n#include <torch/all.h>\n#endif\n"
    outcome = planned(tmp_path, {"a.cpp": frontend + source})
    assert outcome.blockers == ()
