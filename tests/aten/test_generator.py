"""A generator that is passed to an ATen op."""

import pytest
import torch

from migrator.core.release import Release
from tests import harness

SOURCE = """
    #include <ATen/ATen.h>
    #include <torch/library.h>

    at::Tensor draw(const at::Tensor& x, std::optional<at::Generator> random) {
      const auto order = at::randperm(x.size(0), random, x.options());
      const auto noise = x.clone().normal_(0, 1, random).add(at::rand(x.sizes(), random));
      return order + noise + x.clone().normal_(0, 0) + x.clone().normal_(0, 0, std::nullopt);
    }

    TORCH_LIBRARY(generators, m) {
      m.def("draw(Tensor x, Generator? random) -> Tensor", &draw);
    }
"""


def eager(x, random):
    order = torch.randperm(len(x), generator=random, dtype=x.dtype)
    noise = x.clone().normal_(generator=random).add(torch.rand(x.shape, generator=random))
    return order + noise


def test_an_older_target_is_told_which_one_unlocks_it(tmp_path):
    outcome = harness.port(harness.make_project(tmp_path, {"draw.cpp": SOURCE}))
    found = [blocker for blocker in outcome.blockers if blocker.rule in ("generator", "aten-op")]
    assert found
    assert all("--target 2.13" in blocker.advice for blocker in found)


@pytest.mark.skipif(torch.__version__ < "2.13", reason="the stable Generator is from torch 2.13")
def test_ops_draw_the_same_numbers_from_it(tmp_path):
    harness.make_project(tmp_path, {"draw.cpp": SOURCE})
    harness.port_cleanly(tmp_path, target=Release(2, 13))
    ops = harness.load(harness.build_stable(tmp_path), "generators")
    x, ours, theirs = torch.zeros(5), *(torch.Generator().manual_seed(3) for _ in range(2))
    assert torch.equal(ops.draw(x, ours), eager(x, theirs))
    assert torch.equal(ours.get_state(), theirs.get_state())
