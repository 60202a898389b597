"""A view gives the same results as a plain tensor with its values."""

import pytest
import roi_ops
import torch

from tests.ops import cases
from tests.ops.views import VIEWS

each_op = pytest.mark.parametrize("case", cases.ONE_PER_OP, ids=str)


@each_op
@pytest.mark.parametrize("role", ["input", "boxes", "grad"])
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("precision", [torch.float32, torch.float16], ids=str)
def test_view(case, role, view, precision, device):
    input, rois = cases.feature_maps(precision, device), cases.boxes(precision, device)
    shape = (len(rois), input.shape[1], *case.output_size)
    plain = {"input": input, "boxes": rois, "grad": cases.random_values(shape, precision, device)}
    viewed = {**plain, role: VIEWS[view](plain[role])}
    assert torch.equal(viewed[role], plain[role])
    cases.assert_same_results(case.run(roi_ops, **viewed), case.run(roi_ops, **plain))


@each_op
def test_expanded_tensors(case, device):
    """Strides of zero, as in the gradient of `sum()`."""
    input = cases.feature_maps(device=device)[:1, :1].expand(2, 19, -1, -1)
    rois = cases.boxes(device=device)
    grad = torch.ones((), device=device).expand(len(rois), 19, *case.output_size)
    cases.assert_same_results(
        case.run(roi_ops, input, rois, grad),
        case.run(roi_ops, input.contiguous(), rois, grad.contiguous()),
    )


@pytest.mark.parametrize("view", VIEWS)
def test_argmax_view(view, device):
    input, rois = cases.feature_maps(device=device), cases.boxes(device=device)
    output, argmax = torch.ops.roi_ops.roi_pool(input, rois, cases.SCALE, 3, 5)

    def backward(winners):
        return torch.ops.roi_ops._roi_pool_backward(output, rois, winners, 2, 17, 22)

    cases.assert_close(backward(VIEWS[view](argmax)), backward(argmax))
