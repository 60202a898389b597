"""Inferred schemas mark what the kernel writes, and leave alone what it only reads."""

import re
import shutil
from pathlib import Path

import pytest

from tests import harness

FIXTURE = Path(__file__).parent / "fixtures/flow"
SOURCES = ("ops.cpp", "disguises.cpp")
LEGACY = "".join((FIXTURE / name).read_text() for name in SOURCES)
pytestmark = pytest.mark.xdist_group("written-tensors")


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    root = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("flow") / "project")
    outcome = harness.port(root)
    assert not outcome.blockers, "\n".join(map(str, outcome.blockers))
    return re.sub(r'"\s+"', "", "".join((root / name).read_text() for name in SOURCES))


@pytest.mark.parametrize("op", re.findall(r'm\.def\("(\w+)"', LEGACY))
def test_marks(op, ported):
    names = re.findall(r"(\w+)(?:,|$)", re.search(rf"void {op}\(([^)]*)\)", LEGACY)[1])
    parameters = re.search(rf'"{op}\((.*)\) ->', ported)[1].split(", ")
    marked = [name for name, each in zip(names, parameters, strict=True) if "!" in each]
    assert marked == [name for name in names if name.startswith("written")]


def test_an_op_with_a_python_backward_stays_functional(tmp_path):
    source = """
        #include <ATen/ATen.h>
        #include <torch/library.h>
        void launch(float* data);
        at::Tensor f(at::Tensor x) { launch(x.data_ptr<float>()); return x.clone(); }
        TORCH_LIBRARY(lib, m) { m.def("f", &f); m.def("g", &f); }
    """
    python = 'import torch\nNAME = "lib::f"\ntorch.library.register_autograd(NAME, backward)'
    outcome = harness.port(harness.make_project(tmp_path, {"f.cpp": source, "lib.py": python}))
    text = (tmp_path / "f.cpp").read_text()
    assert '"f(Tensor _0) -> Tensor"' in text
    assert '"g(Tensor(a!) _0) -> Tensor"' in text
    (guess,) = (x.text for x in outcome.messages if "could not be followed" in x.text)
    assert guess.startswith("g may write `_0`")


def test_a_write_in_one_of_many_instantiations_is_marked(tmp_path):
    calls = "".join(f"step<{n}>(in, out);" for n in range(100))
    source = f"""
        #include <ATen/ATen.h>
        #include <torch/library.h>
        template <int N> void step(const float* in, float* out) {{
          if constexpr (N == 0) out[0] = in[0];
        }}
        void f(at::Tensor x, at::Tensor y) {{
          float *in = x.data_ptr<float>(), *out = y.data_ptr<float>();
          {calls}
        }}
        TORCH_LIBRARY(lib, m) {{ m.def("f", &f); }}
    """
    harness.port_cleanly(harness.make_project(tmp_path, {"f.cpp": source}))
    assert re.search(r'"f\(Tensor \w+, Tensor\(a!\) \w+\)', (tmp_path / "f.cpp").read_text())
