"""Builds one project before and after its port, and compares gradients, errors and fakes."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests import harness
from tests.lift import programs

pytestmark = pytest.mark.xdist_group("lift_behaviour")

FIXTURES = Path(__file__).parent / "fixtures"
# Set these for a longer or another run.
SEED, COUNT = int(os.environ.get("LIFT_SEED", "0")), int(os.environ.get("LIFT_PROGRAMS", "8"))
COMPARE_FAKES = """
import itertools, sys, lifted, torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
cases = itertools.product(range(int(sys.argv[1])), [(2, 3), (5, 4)], (-7, 0, 2), (-2.5, 3.0))
for index, shape, n, ratio in cases:
    op, x = getattr(torch.ops.lifted, f"shaped{index}"), torch.ones(shape, dtype=torch.double)
    real = op(x, n, ratio)
    with FakeTensorMode(shape_env=ShapeEnv()) as mode:
        fake = op(mode.from_tensor(x), n, ratio)
    assert (fake.shape, fake.dtype, fake.device) == (real.shape, real.dtype, real.device), index
    assert fake.stride() == real.stride() or not real.numel(), index
x = torch.rand(2, 3, dtype=torch.double, requires_grad=True)
compiled = torch.compile(torch.ops.lifted.power, backend="aot_eager", fullgraph=True, dynamic=True)
torch.testing.assert_close(torch.autograd.grad(compiled(x).sum(), x)[0], 3 * x**2)
broken = torch.compile(torch.ops.lifted.positive, backend="aot_eager")  # its kernel has no fake
torch.testing.assert_close(torch.autograd.grad(broken(x).sum(), x)[0], torch.ones_like(x))
"""


def project(folder):
    root = shutil.copytree(FIXTURES / "lifted", folder / "project")
    (root / "csrc/generated.cpp").write_text(programs.source(SEED, COUNT))
    return root


def python(root, *arguments):
    harness.run([sys.executable, *arguments], env={**os.environ, "PYTHONPATH": str(root)})


def observed(root):
    import torch

    python(root, FIXTURES / "observe.py", root / "seen.pt", COUNT)
    return torch.load(root / "seen.pt")


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    root = project(tmp_path_factory.mktemp("ported"))
    harness.port_cleanly(root)
    objects = [harness.compile_object(source) for source in harness.sources_of(root)]
    assert harness.unstable_symbols(harness.link(objects, root / "lifted/_C.so")) == []
    return root


def assert_same(after, before, name):
    import torch

    if isinstance(before, list | tuple):
        assert isinstance(after, list | tuple), (name, after)
        for pair in zip(after, before, strict=True):
            assert_same(*pair, name)
    elif isinstance(before, torch.Tensor):
        torch.testing.assert_close(after, before, rtol=0, atol=0, equal_nan=True, msg=name)
        assert after.requires_grad == before.requires_grad, name
    else:
        assert after == before, name


def test_the_python_gives_exactly_what_the_cpp_gave(ported, tmp_path):
    legacy = project(tmp_path)
    # As one translation unit, which reads ATen's headers once.
    sources = "".join(f'#include "{source}"\n' for source in harness.sources_of(legacy))
    (legacy / "all.cpp").write_text(f"#include <torch/extension.h>\n{sources}")
    built = harness.compile_object(legacy / "all.cpp", standard="c++20")
    harness.link([built], legacy / "lifted/_C.so")

    before, after = observed(legacy), observed(ported)

    for name in before:
        assert_same(after[name], before[name], name)
    failed = [name for name, value in before.items() if "Error: " in str(value)]
    assert failed == ["no second order", "check", "no derivative"]
    assert before["no second order"] == "RuntimeError: scale has no second derivative"


def test_fakes_match_their_kernels_and_a_lifted_op_compiles(ported):
    python(ported, "-c", COMPARE_FAKES, COUNT)


def test_functional_ops_use_register_autograd(ported):
    text = (ported / "lifted/_registrations.py").read_text()
    assert text.count("torch.library.register_autograd(") == 3
    assert "# Its backward applies it again, for derivatives of any order.\nclass Power(" in text
    assert "autograd::" not in (ported / "csrc/autograd.cpp").read_text()
