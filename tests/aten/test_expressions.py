"""One legacy source, built before and after its port, gives the same results."""

import re
from pathlib import Path

import pytest
import torch
from torch._subclasses import FakeTensorMode

from tests import harness

pytestmark = pytest.mark.xdist_group("expressions")

SOURCE = (Path(__file__).parent / "fixtures/expressions.cpp").read_text()
CASES = re.findall(r'name == "(\w+)"', SOURCE)
DTYPES = [torch.uint8, torch.int32, torch.half, torch.float, torch.double]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    old, new = tmp_path_factory.mktemp("old"), tmp_path_factory.mktemp("new")
    harness.make_project(old, {"ops.cpp": SOURCE.replace("(expressions,", "(legacy_expressions,")})
    harness.make_project(new, {"ops.cpp": SOURCE})
    harness.port_cleanly(new)
    return (
        harness.load(harness.build_legacy(old), "legacy_expressions"),
        harness.load(harness.build_stable(new), "expressions"),
    )


def observe(ops, name, dtype, grad=False):
    """All that a caller can see: the result, its aliasing, writes to the inputs, gradients."""
    torch.default_generator.manual_seed(0)
    leaves = [(torch.rand(3, 4) * 6 + 1).to(dtype).requires_grad_(grad) for _ in "xy"]
    inputs = [leaf.clone() for leaf in leaves]
    try:
        result = ops.run(name, *inputs)
        if result.requires_grad:
            result.sum().backward()
    except (RuntimeError, IndexError):
        return None
    storage = result.untyped_storage().data_ptr()
    return {
        "values": [result, *inputs],
        "strides": result.stride(),
        "aliases": [each.untyped_storage().data_ptr() == storage for each in inputs],
        "is": [each is result for each in inputs],
        "requires_grad": result.requires_grad,
        "gradients": [torch.zeros_like(x) if x.grad is None else x.grad for x in leaves],
    }


@pytest.mark.parametrize("name", CASES)
def test_a_case_means_the_same_once_ported(builds, name):
    ran = 0
    for dtype, grad in [*((dtype, False) for dtype in DTYPES), (torch.double, True)]:
        old, new = (observe(ops, name, dtype, grad) for ops in builds)
        assert (old is None) == (new is None), f"only one build throws on {dtype}"
        torch.testing.assert_close(new, old, rtol=0, atol=0, equal_nan=True)
        ran += old is not None
    assert ran or name == "index_out_of_range"


def test_an_index_error_keeps_its_text(builds):
    x = torch.ones(3, 4)
    with pytest.raises(RuntimeError, match="index 4 is out of bounds for dimension 1 with size 4"):
        builds[1].run("index_out_of_range", x, x)


@pytest.mark.parametrize("name", ["arithmetic", "alpha", "lookup", "literal", "arange", "clamp"])
@pytest.mark.parametrize("dtype", [torch.int32, torch.float])
def test_lowerings_read_no_data_so_that_they_can_be_traced(builds, name, dtype):
    real = builds[0].run(name, *torch.ones(2, 3, 4, dtype=dtype))
    with FakeTensorMode():
        fake = builds[1].run(name, *torch.ones(2, 3, 4, dtype=dtype))
    assert (fake.dtype, fake.shape) == (real.dtype, real.shape)
