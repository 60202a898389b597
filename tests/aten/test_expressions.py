"""One legacy source, built before and after its port, gives the same results."""

import re
from pathlib import Path

import pytest
import torch
from torch._subclasses import FakeTensorMode

from tests import harness
from tests.parity.compare import differences, fixed_sizes, observe

pytestmark = pytest.mark.xdist_group("expressions")

FIXTURES = Path(__file__).parent / "fixtures"
FILES = {name: (FIXTURES / name).read_text() for name in ("expressions.cpp", "idioms.h")}
CASES = re.findall(r'name == "(\w+)"', "".join(FILES.values()))
DTYPES = [torch.uint8, torch.int32, torch.half, torch.float, torch.double]
# What the report lists for any lowered op.
LISTED = ("error text", "gradient rounding", "zero sign")


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    old, new = tmp_path_factory.mktemp("old"), tmp_path_factory.mktemp("new")
    renamed = {
        name: text.replace("(expressions,", "(legacy_expressions,").replace("idioms::", "old::")
        for name, text in FILES.items()
    }
    renamed["idioms.h"] = renamed["idioms.h"].replace("namespace idioms", "namespace old")
    harness.make_project(old, renamed)
    harness.make_project(new, FILES)
    harness.port_cleanly(new)
    return (
        harness.load(harness.build_legacy(old), "legacy_expressions"),
        harness.load(harness.build_stable(new), "expressions"),
    )


def operands(dtype):
    generator = torch.Generator().manual_seed(0)
    return [(torch.rand(3, 4, generator=generator) * 6 + 1).to(dtype) for _ in "xy"]


def observed(builds, name, dtype, grad=False):
    runs = (lambda given, ops=ops: ops.run(name, *given) for ops in builds)
    return [observe(run, operands(dtype), grad=grad) for run in runs]


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("bad_")])
def test_a_case_means_the_same_once_ported(builds, name):
    ran = 0
    for dtype, grad in [*((dtype, False) for dtype in DTYPES), (torch.double, True)]:
        old, new = observed(builds, name, dtype, grad)
        found = [
            difference for difference in differences(old, new) if difference.kind not in LISTED
        ]
        assert [
            difference for difference in found if "became RuntimeError" not in difference.detail
        ] == [], dtype
        ran += old.error is None
    assert ran, old.error


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("bad_")])
def test_a_bad_dim_or_index_keeps_its_error(builds, name):
    old, new = observed(builds, name, torch.float)
    assert isinstance(old.error, IndexError | ValueError)
    assert differences(old, new) == []


@pytest.mark.parametrize("name", ["arithmetic", "alpha", "lookup", "literal", "arange", "clamp"])
@pytest.mark.parametrize("dtype", [torch.int32, torch.float])
def test_lowerings_read_no_data_so_that_they_can_be_traced(builds, name, dtype):
    real = builds[0].run(name, *torch.ones(2, 3, 4, dtype=dtype))
    with FakeTensorMode():
        fake = builds[1].run(name, *torch.ones(2, 3, 4, dtype=dtype))
    assert (fake.dtype, fake.shape) == (real.dtype, real.shape)


@pytest.mark.parametrize(
    "name",
    ["new_dims", "slices", "put_slice", "put_other_dtype", "compound_on_slice", "assign_row"],
)
def test_an_index_leaves_sizes_symbolic(builds, name):
    runs = (lambda given, ops=ops: ops.run(name, *given) for ops in builds)
    assert [fixed_sizes(run, operands(torch.float)) for run in runs] == [set(), set()]
