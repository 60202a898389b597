"""An op whose schema has a Scalar keeps it, and the number keeps its kind."""

import shutil
from pathlib import Path

from tests import harness
from tests.registration.projects import python

FIXTURE = Path(__file__).parents[1] / "fixtures/rules/scalar-argument"
CHECKS = """
import pkg, torch
ops, x = torch.ops.fixture, torch.tensor([1, 2])
assert "Scalar n=1" in str(ops.plus.default._schema)
torch.testing.assert_close(ops.plus(x), x + 1)
for n in (True, -3, 2**53 + 1, 2.0, 0.1, 1 + 2j):
    torch.testing.assert_close(ops.plus(x, n=n), x + n, rtol=0, atol=0)
assert ops.times(x, None).tolist() == [1, 2]
y = torch.ones(1, requires_grad=True)
print(torch.autograd.grad(ops.times(y, 2.5), y)[0].item())
"""


def test_each_kind_of_number_promotes_as_before(tmp_path):
    root = shutil.copytree(FIXTURE, tmp_path / "project")
    harness.port_cleanly(root)
    harness.build_stable(root)
    assert python("-c", CHECKS, cwd=root).strip() == "2.5"
