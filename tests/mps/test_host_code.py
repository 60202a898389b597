"""Ports host code in the forms that public extensions use, and runs it on the stand-in."""

import shutil
from pathlib import Path

import pytest
import torch

from tests import harness
from tests.mps.tensors import assert_equal, view

pytestmark = pytest.mark.xdist_group("standin")

FIXTURE = Path(__file__).parent / "fixtures" / "host"


@pytest.fixture(scope="module")
def ops(standin, tmp_path_factory):
    root = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("host") / "project")
    harness.port_cleanly(root)
    return harness.load(harness.build_stable(root), "host")


def test_a_cached_buffer_starts_as_zeros_and_never_waits(ops, standin):
    x, strided = view(7), view(7, 2)[:, 1]
    with standin.no_waiting():
        first, second = ops.running_total(x), ops.running_total(strided)
    assert_equal(first, x)
    assert_equal(second, x + strided)


def test_the_standin_sees_a_wait(ops, standin):
    x = view(3)
    with standin.no_waiting(), pytest.raises(RuntimeError):
        ops.through_the_host(x)


def test_the_codes_own_test_for_a_nil_buffer_stays(ops):
    with pytest.raises(RuntimeError, match="the tensor has no buffer"):
        ops.running_total(torch.empty(0, device="mps"))


@pytest.mark.parametrize("value", [0, 0xAB])
def test_a_fill_sets_just_its_bytes(ops, value):
    y, expected = view(4), view(4).cpu()
    ops.fill_bytes(y, 3, 6, value)
    expected.view(torch.uint8)[3:9] = value
    assert_equal(y, expected)
    assert y._base[0].isnan().all()


@pytest.mark.parametrize("op", ["add_to_tail", "add_to_tail_by_contents"])
def test_a_no_copy_buffer_over_a_tensor_is_its_parent_at_an_offset(ops, op):
    y, expected = view(6), view(6).cpu()
    getattr(ops, op)(y, view(4))
    expected[1:5] += view(4).cpu()
    assert_equal(y, expected)


def test_a_no_copy_buffer_over_the_host_is_read_and_written(ops):
    y = torch.arange(8.0)
    ops.add_to_tail(y[3:], y[:3])
    assert y.tolist() == [0, 1, 2, 3, 4, 6, 8, 7]


@pytest.mark.parametrize("device", ["cpu", "mps"])
def test_contents_hold_what_the_host_and_the_kernels_wrote(ops, device):
    x = view(5).to(device)
    assert ops.through_the_host(x).tolist() == (2 * x + 1).tolist()


@pytest.mark.parametrize("count", [0, 3, 1024, 1025])
def test_bytes_of_any_length_reach_the_kernel(ops, count):
    y = view(3)
    ops.from_table(y, count)
    assert y.tolist() == [count - 1 - i if count else -1 for i in range(3)]


def test_only_the_handlers_that_could_run_before_do(ops):
    assert ops.handlers_run(view(1), False) == 14
    assert ops.handlers_run(view(1), True) == 34


def test_each_set_of_function_constants_is_compiled_once(ops, standin):
    for plus, added in ((-7, -7), (0, 1000), (-7, -7)):
        y = view(5)
        ops.specialized_affine(y, 0.1, plus)
        assert_equal(y, view(5) * 0.1 + added)
    assert sum(source.startswith("#define FUNCTION_CONSTANT") for source in standin.compiled) == 2


def test_threadgroup_memory_and_groups_follow_the_pipelines_limit(ops, standin):
    y, summed = view(200), view(64)
    with standin.largest_group(96):
        ops.in_groups(y, False)
        ops.in_groups(summed, True)
    assert_equal(y, torch.cat([group.flip(0) for group in view(200).split(96)]))
    assert_equal(summed, view(2, 32).sum(1).repeat_interleave(32))


def test_a_2d_job_packs_short_rows_as_torch_does(ops, standin):
    y = view(500, 3)
    with standin.packed_rows(), standin.largest_group(96):
        ops.number_rows(y)
    assert_equal(y, torch.arange(500.0).unsqueeze(1).expand(500, 3))
