"""The ops under autograd, autocast, opcheck and torch.compile."""

import pytest
import roi_ops
import torch

from tests.ops import cases

each_op = pytest.mark.parametrize("case", cases.ONE_PER_OP, ids=str)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()
    # A cached graph would hide a change in the Python backward.
    with torch._functorch.config.patch(enable_autograd_cache=False):
        yield


@pytest.mark.on("cpu", "cuda")
@pytest.mark.parametrize("case", cases.CASES, ids=str)
def test_gradcheck(case, device):
    # No two cells are close, so a small step never changes a maximum.
    values = torch.randperm(2 * 2 * 9 * 11, generator=torch.Generator().manual_seed(0)) / 100
    input = values.view(2, 2, 9, 11).to(device, torch.float64).requires_grad_()
    rois = cases.boxes(torch.float64, device, count=2)[:5]
    assert torch.autograd.gradcheck(lambda x: case(roi_ops, x, rois), input, nondet_tol=1e-12)


@each_op
def test_double_backward_is_refused(case, device):
    input = cases.feature_maps(device=device).requires_grad_()
    output = case(roi_ops, input, cases.boxes(device=device))
    (grad,) = torch.autograd.grad(output.square().sum(), input, create_graph=True)
    with pytest.raises(RuntimeError, match=f"double backward of {case.op}"):
        grad.sum().backward()


@pytest.mark.parametrize(
    "op", ["roi_align", "_roi_align_backward", "roi_pool", "_roi_pool_backward"]
)
def test_opcheck(op, device):
    input = cases.feature_maps(device=device).requires_grad_()
    rois = cases.boxes(device=device)
    grad, argmax = torch.ops.roi_ops.roi_pool(input.detach(), rois, cases.SCALE, 3, 5)
    arguments = {
        "roi_align": (input, rois, cases.SCALE, 3, 5, 2, True),
        "_roi_align_backward": (grad, rois, cases.SCALE, 2, 17, 22, 2, True),
        "roi_pool": (input, rois, cases.SCALE, 3, 5),
        "_roi_pool_backward": (grad, rois, argmax, 2, 17, 22),
    }
    outcomes = torch.library.opcheck(getattr(torch.ops.roi_ops, op).default, arguments[op])
    assert set(outcomes.values()) == {"SUCCESS"}


@each_op
@pytest.mark.parametrize("rois_dtype", [torch.float32, torch.float16], ids=str)
def test_autocast_computes_in_float32(case, rois_dtype, device):
    input, rois = cases.feature_maps(torch.float16, device), cases.boxes(rois_dtype, device)
    with torch.autocast(device, torch.float16):
        output, grad = case.run(roi_ops, input, rois)
    expected = case.run(roi_ops, input.float(), rois.float())
    assert (output.dtype, grad.dtype) == (torch.float16, torch.float16)
    assert torch.equal(output, expected[0].half())
    cases.assert_close(grad, expected[1])


def both_ops(input, rois):
    return cases.ALIGN(roi_ops, input, rois) + cases.POOL(roi_ops, input, rois)


def assert_compiled_equals_eager(compiled, eager, input, rois):
    results = []
    for function in (compiled, eager):
        leaf = input.clone().requires_grad_()
        output = function(leaf, rois)
        results.append((output.detach(), *torch.autograd.grad(output, leaf, output.detach())))
    for actual, expected in zip(*results, strict=True):
        cases.assert_close(actual, expected)


def test_one_compiled_graph_serves_all_sizes(device):
    compiled = torch.compile(both_ops, dynamic=True, fullgraph=True)
    for shape, count in [((2, 4, 17, 22), 8), ((3, 6, 12, 31), 21), ((7, 9, 40, 11), 2)]:
        input = cases.random_values(shape, torch.float32, device)
        rois = cases.boxes(device=device, count=count)
        with torch._dynamo.config.patch(error_on_recompile=True):
            assert_compiled_equals_eager(compiled, both_ops, input, rois)


def test_compiles_when_the_box_count_depends_on_data(device):
    def first_image_only(input, rois):
        return both_ops(input, rois[rois[:, 0] == 0])

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        compiled = torch.compile(first_image_only, backend="aot_eager", fullgraph=True)
        input, rois = cases.feature_maps(device=device), cases.boxes(device=device)
        assert_compiled_equals_eager(compiled, first_image_only, input, rois)
