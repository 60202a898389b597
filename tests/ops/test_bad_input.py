"""Bad shapes get a clear error. Bad boxes pool to zero and touch no memory."""

import re

import pytest
import roi_ops
import torch

from tests.ops import cases
from tests.ops.bad_calls import bad_calls
from tests.ops.views import unbind

each_op = pytest.mark.parametrize("case", cases.ONE_PER_OP, ids=str)


def test_bad_calls_are_refused(device):
    for call, message in bad_calls(roi_ops, device).values():
        with pytest.raises(RuntimeError, match=re.escape(message)):
            call()


@each_op
def test_bad_list_of_boxes(case, device):
    with pytest.raises(ValueError, match=r"boxes\[0\] must have shape \[L, 4\], got \[14, 5\]"):
        case(roi_ops, cases.feature_maps(device=device), [cases.boxes(device=device)])


def test_bad_output_size(device):
    with pytest.raises(ValueError, match=r"a number or \(height, width\)"):
        roi_ops.roi_pool(cases.feature_maps(device=device), cases.boxes(device=device), (1, 2, 3))


@pytest.mark.parametrize("case", cases.CASES, ids=str)
@pytest.mark.parametrize("channels", cases.CHANNELS)
def test_bad_boxes_pool_to_zero(case, channels, dtype, device):
    input = unbind(cases.feature_maps(dtype, device, channels))  # NaN lies before the first image
    good = cases.boxes(dtype, device)
    bad = torch.tensor(cases.BAD_BOXES).to(dtype).to(device)
    grad = input.new_ones(len(good) + len(bad), input.shape[1], *case.output_size)
    output, grad_input = case.run(roi_ops, input, torch.cat([good, bad]), grad)
    assert not output[len(good) :].any()
    cases.assert_same_results(
        (output[: len(good)], grad_input), case.run(roi_ops, input, good, grad[: len(good)])
    )


@pytest.mark.parametrize("op", ["roi_align", "roi_pool"])
def test_huge_box_visits_only_the_map(op, device):
    """Adaptive sampling asks for 10^14 samples here."""
    input = torch.ones(1, 1, 4, 4, device=device)
    rois = torch.tensor([[0, 0, 0, 1e7, 1e7]], device=device)
    output, grad = cases.Case(op, (1, 1), scale=1.0).run(
        roi_ops, input, rois, input.new_ones(1, 1, 1, 1)
    )
    expected = 16 / 1e14 if op == "roi_align" else 1
    assert output.item() == pytest.approx(expected, rel=1e-5, abs=0)
    assert grad.sum().item() == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize("cell", [-2, 17 * 22, 2**31 - 1, -(2**31)])
@pytest.mark.parametrize("channels", cases.CHANNELS)
def test_argmax_off_the_map_is_ignored(cell, channels, device):
    rois = cases.boxes(device=device)
    grad = torch.ones(len(rois), channels, 2, 2, device=device)
    argmax = torch.full_like(grad, cell, dtype=torch.int32)
    assert not torch.ops.roi_ops._roi_pool_backward(grad, rois, argmax, 2, 17, 22).any()
