"""A call that the port does not rewrite reaches the same function as before."""

import torch

from tests import harness
from tests.engine.sources import op
from tests.parsing.projects import HEAD, planned

NAMESAKES = r"""
static at::Tensor subtract(const at::Tensor& a, const at::Tensor& b, float margin) {
  return (a - b).abs() + margin;
}

namespace lib {
namespace {
at::Tensor squeeze(const at::Tensor& a, int extra) { return a + extra; }
}
template <typename T>
at::Tensor transpose(const at::Tensor& a, T up, T down) { return a * up / down; }
#define SQUEEZED(t) squeeze(t, 0)

template <typename T> at::Tensor all(const T& a, const T& b) {
  auto sum = a.dim() ? subtract(a, b, 0.5) :subtract(b, a, 0.5);
  return transpose<int>(SQUEEZED(squeeze(sum, 1)), 4, 2);
}
}

static at::Tensor mixed(const at::Tensor& a, const at::Tensor& b) { return lib::all(a, b); }
TORCH_LIBRARY(namesakes, m) { m.def("mixed", &mixed); }
"""


def test_the_projects_own_functions_are_still_called(tmp_path):
    root = harness.make_project(tmp_path, {"a.cpp": HEAD + NAMESAKES})
    harness.port_cleanly(root)
    ops = harness.load(harness.build_stable(root), "namesakes")
    assert ops.mixed(torch.ones(1), torch.full((1,), 2.0)).tolist() == [5.0]


def test_the_recheck_finds_a_captured_call_by_itself(tmp_path):
    outcome = planned(tmp_path, {"a.cpp": HEAD + NAMESAKES}, ignore=("own-function",))
    assert {blocker.rule for blocker in outcome.blockers} == {"resolution"}
    assert any("torch::stable::subtract" in blocker.text for blocker in outcome.blockers)


def test_a_call_that_would_pick_another_overload_blocks(tmp_path):
    overloads = (
        "int kind(at::IntArrayRef) { return 1; }\ntemplate <class T> int kind(T) { return 2; }\n"
    )
    same = op("a", "kind(x.sizes()); kind(1);").replace("static", f"{overloads}static")
    assert not planned(tmp_path / "same", {"a.cpp": same}).blockers
    overloads = "int kind(int8_t) { return 1; }\nint kind(int32_t) { return 2; }\n"
    other = op("a", "kind(x.device().index());").replace("static", f"{overloads}static")
    outcome = planned(tmp_path / "other", {"a.cpp": other}, ignore=("device-index",))
    assert ["kind(int)" in blocker.text for blocker in outcome.blockers] == [True]
