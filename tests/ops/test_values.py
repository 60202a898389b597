"""Outputs and gradients against the reference and against torchvision."""

import pytest
import roi_ops
import torch

from tests.ops import cases, reference
from tests.ops.cases import ALIGN, CASES, ONE_PER_OP, POOL, Case, assert_close

each_case = pytest.mark.parametrize("case", CASES, ids=str)
each_op = pytest.mark.parametrize("case", ONE_PER_OP, ids=str)


def assert_matches_reference(case, input, rois):
    # At least float32, so that the expected gradient is not rounded to half.
    wide = torch.promote_types(input.dtype, torch.float32)
    expected = case.run(reference, input.cpu().to(wide), rois.cpu())
    for ours, theirs in zip(case.run(roi_ops, input, rois), expected, strict=True):
        assert (ours.dtype, ours.device) == (input.dtype, input.device)
        assert ours.is_contiguous()
        assert_close(ours, theirs)


@each_case
@pytest.mark.parametrize("channels", cases.CHANNELS)
def test_matches_reference(case, channels, dtype, device):
    input = cases.feature_maps(dtype, device, channels)
    assert_matches_reference(case, input, cases.boxes(dtype, device))


@each_case
def test_matches_torchvision(case, dtype, device):
    vision = pytest.importorskip("torchvision.ops", reason="torchvision is not installed")
    input, rois = cases.feature_maps(dtype, device), cases.boxes(dtype, device)
    # torchvision works out positions in the input's dtype, which half precision cannot hold.
    wide = torch.promote_types(dtype, torch.float32)
    where = "cpu" if device == "mps" else device
    expected = case.run(vision, input.to(where, wide), rois.to(where, wide))
    for ours, theirs in zip(case.run(roi_ops, input, rois), expected, strict=True):
        assert_close(ours, theirs)


@each_op
@pytest.mark.parametrize("channels", [1, 8, 16, 150])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_channel_counts(case, channels, layout, device):
    input = cases.feature_maps(device=device, channels=channels).contiguous(memory_format=layout)
    assert_matches_reference(case, input, cases.boxes(device=device))


@each_op
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (120, 150)])
def test_map_sizes(case, size, device):
    input = cases.random_values((2, 3, *size), torch.float32, device)
    assert_matches_reference(case, input, cases.boxes(device=device))


@each_op
def test_many_boxes(case, device):
    assert_matches_reference(
        case, cases.feature_maps(device=device), cases.boxes(device=device, count=300)
    )


@pytest.mark.on("cuda")
def test_more_bins_than_cells(dtype, device):
    """Here the CUDA backward of roi_align sums 16-bit gradients in float."""
    input, rois = cases.feature_maps(dtype, device), cases.boxes(dtype, device, count=300)
    assert_matches_reference(ALIGN, input, rois)


@pytest.mark.on("cuda")
@pytest.mark.parametrize(
    "case",
    [
        Case("roi_align", (14, 14), {"sampling_ratio": 2, "aligned": True}, scale=0.0613),
        Case("roi_align", (3, 5), {"sampling_ratio": -1, "aligned": True}, scale=2.4137),
        Case("roi_pool", (3, 5), scale=2.4137),
        Case("roi_pool", (24, 25), scale=2.4137),
    ],
    ids=["many bins on a cell", "several windows", "several bands", "more bins than threads"],
)
@pytest.mark.parametrize("wide", [torch.float32, torch.float64], ids=str)
def test_large_work_matches_the_cpu(case, wide, device):
    """The CUDA backwards take boxes, cells and bins in batches. Here each needs several."""
    input = cases.random_values((2, 35, 121, 151), wide)
    rois = cases.boxes(wide, count=1100)
    actual = case.run(roi_ops, input.to(device), rois.to(device))
    for ours, theirs in zip(actual, case.run(roi_ops, input, rois), strict=True):
        assert_close(ours, theirs)


@pytest.mark.on("cuda")
@each_op
def test_layout_does_not_change_bits(case, dtype, device):
    input, rois = (cases.feature_maps(dtype, device) * 1.1).sin(), cases.boxes(dtype, device)
    last = input.contiguous(memory_format=torch.channels_last)
    assert torch.equal(case(roi_ops, input, rois), case(roi_ops, last, rois))


@pytest.mark.on("cpu", "cuda")
@each_op
def test_more_channels_than_a_grid_has_rows(case, device):
    input = cases.random_values((1, 2**20 + 5, 2, 2), torch.float32, device)
    rois = torch.tensor([[0, 0, 0, 3, 3.0]], device=device)
    assert_matches_reference(Case(case.op, (1, 1), case.options), input, rois)


def test_samples_on_the_border_count(device):
    """Samples lie at -1 and 5, one cell off the map, then at -1.5 and 5.5."""
    input = torch.arange(1.0, 6.0, device=device).view(1, 1, 1, 5)
    rois = torch.tensor([[0, -4, 0, 8, 1], [0, -5, 0, 9, 1.0]], device=device)
    output = roi_ops.roi_align(input, rois, (1, 2), sampling_ratio=1)
    assert output.flatten().tolist() == [1, 5, 0, 0]


def test_pool_rounds_halves_away_from_zero(device):
    input = torch.arange(8.0, device=device).view(1, 1, 1, 8)
    rois = torch.tensor([[0, 0, 0, 2.5, 0], [0, 0, 0, 3.5, 0]], device=device)
    assert roi_ops.roi_pool(input, rois, 1).flatten().tolist() == [3, 4]


def test_pool_gives_ties_to_the_first_cell(device):
    assert_matches_reference(
        POOL, torch.ones(2, 3, 17, 22, device=device), cases.boxes(device=device)
    )


@each_op
def test_boxes_as_a_list(case, device):
    input, rois = cases.feature_maps(device=device), cases.boxes(device=device)
    per_image = [rois[rois[:, 0] == image] for image in range(2)]
    as_list = case(roi_ops, input, [group[:, 1:] for group in per_image])
    assert torch.equal(as_list, case(roi_ops, input, torch.cat(per_image)))


@pytest.mark.parametrize("op", ["roi_align", "roi_pool"])
def test_defaults_and_square_output(op, device):
    input, rois = cases.feature_maps(), cases.boxes() * torch.tensor([1, *[cases.SCALE] * 4])
    output = getattr(roi_ops, op)(input=input.to(device), boxes=rois.to(device), output_size=2)
    assert_close(output, getattr(reference, op)(input, rois, (2, 2)))


@each_op
@pytest.mark.parametrize(
    ("shape", "count"),
    [((2, 3, 5, 6), 0), ((2, 0, 5, 6), 4), ((0, 3, 5, 6), 4), ((2, 3, 0, 6), 4)],
    ids=["boxes", "channels", "images", "rows"],
)
def test_empty(case, shape, count, device):
    input = torch.ones(shape, device=device)
    output, grad = case.run(roi_ops, input, cases.boxes(device=device)[:count])
    assert torch.equal(output.cpu(), torch.zeros(count, shape[1], *case.output_size))
    assert torch.equal(grad.cpu(), torch.zeros(shape))


@pytest.mark.on("cpu")
@each_op
def test_thread_count_does_not_change_results(case):
    input, rois = cases.feature_maps(), cases.boxes(count=300)
    threads = torch.get_num_threads()
    results = []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            results.append(case.run(roi_ops, input, rois))
    finally:
        torch.set_num_threads(threads)
    cases.assert_same_results(*results)
