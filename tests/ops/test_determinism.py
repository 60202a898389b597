"""The backwards that sum with atomics raise torch's alert. Nothing else does."""

import warnings

import pytest
import roi_ops
import torch

from tests.ops import cases

pytestmark = pytest.mark.parametrize("case", cases.ONE_PER_OP, ids=str)


@pytest.fixture(autouse=True)
def restore_mode():
    yield
    torch.use_deterministic_algorithms(False)


def alerts_of(case, device, count=None):
    """Run forward and backward; return the warnings about determinism."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        case.run(roi_ops, cases.feature_maps(device=device), cases.boxes(device=device)[:count])
    return [str(warning.message) for warning in caught if "deterministic" in str(warning.message)]


@pytest.mark.on("cuda", "mps")
def test_error_mode_raises_in_the_backward_only(case, device):
    torch.use_deterministic_algorithms(True)
    input = cases.feature_maps(device=device).requires_grad_()
    output = case(roi_ops, input, cases.boxes(device=device))
    with pytest.raises(RuntimeError, match=f"{case.op}_backward does not have a deterministic"):
        output.sum().backward()


@pytest.mark.on("cuda", "mps")
def test_warn_only_mode_warns_once(case, device):
    torch.use_deterministic_algorithms(True, warn_only=True)
    (alert,) = alerts_of(case, device)
    assert alert.startswith(f"{case.op}_backward does not have a deterministic")


def test_silent_when_off(case, device):
    assert alerts_of(case, device) == []


def test_silent_for_an_empty_gradient(case, device):
    torch.use_deterministic_algorithms(True)
    assert alerts_of(case, device, count=0) == []


def test_silent_on_the_cpu(case):
    torch.use_deterministic_algorithms(True)
    assert alerts_of(case, "cpu") == []
