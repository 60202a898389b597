"""Ports an extension that is written in several styles, and runs it on the stand-in."""

import shutil
from pathlib import Path

import pytest
import torch

from tests import harness
from tests.mps.tensors import assert_equal, view

pytestmark = pytest.mark.xdist_group("standin")

FIXTURE = Path(__file__).parent / "fixtures" / "styles"


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    root = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("styles") / "project")
    return root, harness.port_cleanly(root)


@pytest.fixture(scope="module")
def ops(standin, ported):
    return harness.load(harness.build_stable(ported[0]), "styles")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_library_built_on_every_call_is_compiled_once(ops, standin, dtype):
    x = view(3000).to(dtype)
    for _ in range(2):
        assert_equal(ops.shift(x, 0.25), x + 0.25)
    assert sum("shift_half" in source for source in standin.compiled) == 1


def test_the_codes_own_message_for_a_missing_kernel_stays(ops):
    with pytest.raises(RuntimeError, match="no function named shift_other"):
        ops.shift(view(3).int(), 1)


def test_an_uncapped_group_follows_the_pipelines_limit(ops, standin):
    with standin.largest_group(96):
        assert_equal(ops.shift(view(500), 1), view(500) + 1)
        expected = torch.arange(70) + 100 * torch.arange(50).unsqueeze(1)
        assert_equal(ops.coordinates(view(50, 70)), expected.int())


def test_torchs_helpers_bind_doubles_bools_sizes_and_nothing(ops):
    x, bias = view(2, 3), view(3)
    assert_equal(ops.affine(x, bias, 0.5, True), -(x * 0.5 + bias))
    assert_equal(ops.affine(x, None, 2.0, False), x * 2)


def test_messages_survive_the_command_block(ops):
    with pytest.raises(RuntimeError, match=r"x must be a matrix$"):
        ops.affine(view(3), None, 1.0, False)
    with pytest.raises(RuntimeError, match="function state object for: affine_half"):
        ops.affine(view(2, 2).half(), None, 1.0, False)


@pytest.mark.parametrize("op", ["add_into", "add_forgetting_offset"])
def test_a_view_is_read_and_written_at_its_offset(ops, op):
    y = view(5)
    getattr(ops, op)(y, view(5))
    assert_equal(y, view(5) * 2)
    assert y._base[0].isnan().all()


def test_a_capped_group_keeps_its_geometry(ops):
    x = view(150)
    assert_equal(ops.group_sums(x), torch.stack([part.sum() for part in x.split(64)]))


def test_a_cap_above_the_pipelines_limit_is_an_error(ops, standin):
    with standin.largest_group(32), pytest.raises(RuntimeError, match="size exceeds 32"):
        ops.group_sums(view(150))


def test_a_second_kernel_keeps_the_first_ones_arguments(ops):
    assert_equal(ops.add_then_multiply(view(9), 1, 3), (view(9) + 1) * 3)
    assert ops.add_then_multiply(view(0), 1, 3).numel() == 0


@pytest.mark.parametrize("shader_adds_offset", [True, False])
def test_an_offset_of_the_codes_own_is_applied_once(ops, shader_adds_offset):
    assert_equal(ops.tail(view(6), shader_adds_offset), view(6)[1:])


def test_a_buffer_that_only_carries_a_value_is_passed_as_bytes(ported):
    assert (
        "MpsArgument constants(&amount, sizeof(float))" in (ported[0] / "per_call.mm").read_text()
    )


def test_no_objective_c_is_left_in_any_branch(ported):
    assert "[encoder" not in (ported[0] / "own_cache.mm").read_text()


def test_a_block_that_fills_a_cache_still_runs_alone(ported):
    assert "mps_exclusive" in (ported[0] / "own_cache.mm").read_text()
    assert "mps_exclusive" not in (ported[0] / "per_call.mm").read_text()


def test_what_changes_is_reported(ported):
    changes = {message.rule for message in ported[1].messages if message.level == "change"}
    expected = {"mps-library", "mps-group-size", "mps-profiler", "mps-missing-offset"}
    assert changes >= {*expected, "mps-context"}


def test_comments_stay_but_the_profilers(ported):
    text = "".join(file.read_text() for file in ported[0].glob("*.mm"))
    assert "// The input, the output and the amount." in text
    assert "unless the profiler is on" not in text
