"""Kernels go to the current stream of the input's device."""

import pytest
import roi_ops
import torch

from tests.ops import cases

pytestmark = [pytest.mark.on("cuda"), pytest.mark.parametrize("case", cases.ONE_PER_OP, ids=str)]


@pytest.fixture
def tensors(case):
    input, rois = cases.feature_maps(device="cuda"), cases.boxes(device="cuda")
    shape = (len(rois), input.shape[1], *case.output_size)
    return input, rois, cases.random_values(shape, torch.float32, "cuda", seed=3)


def test_side_stream(case, tensors):
    """The tensors arrive late on the side stream, so a launch on any other reads zeros."""
    expected = case.run(roi_ops, *tensors)
    late = [torch.zeros_like(tensor) for tensor in tensors]
    with torch.cuda.stream(torch.cuda.Stream()):
        # A stream's first allocations wait for the device, which would hide the fault.
        case.run(roi_ops, *late)
        torch.cuda.synchronize()
        torch.cuda._sleep(200_000_000)
        for target, source in zip(late, tensors, strict=True):
            target.copy_(source)
        actual = case.run(roi_ops, *late)
    torch.cuda.synchronize()
    cases.assert_same_results(actual, expected)


def test_graph_capture(case, tensors):
    expected = case.run(roi_ops, *tensors)
    static = [torch.zeros_like(tensor) for tensor in tensors]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        actual = case.run(roi_ops, *static)
    for target, source in zip(static, tensors, strict=True):
        target.copy_(source)
    for _ in range(2):  # the second replay shows that the gradient starts from zero
        graph.replay()
        cases.assert_same_results(actual, expected)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_input_on_another_device(case, tensors):
    actual = case.run(roi_ops, *(tensor.to("cuda:1") for tensor in tensors))
    cases.assert_same_results([t.to("cuda:0") for t in actual], case.run(roi_ops, *tensors))
