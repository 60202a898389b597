"""Lifted Python is imported wherever the library is loaded, and a binding keeps its signature."""

import sys
from pathlib import Path

import pytest

from tests import harness

pytestmark = pytest.mark.xdist_group("lift_loading")

SOURCE = (Path(__file__).parents[1] / "fixtures/rules/lift-to-python/twice.cpp").read_text()
SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CppExtension

    setup(
        name="pkg",
        packages=["pkg"],
        ext_modules=[CppExtension("pkg._C", {sources})],
        cmdclass={{"build_ext": BuildExtension}},
    )
"""
IMPORT = "from . import _registrations"
# The package's __init__.py, what the import must follow, and whether the op may be missing.
LOADERS = {
    "optional": ("try:\n    from . import _C\nexcept ImportError:\n    pass\n", "_C\n    ", False),
    "loop": (
        "import torch\nfor x in ['_A', '_C']:\n    torch.ops.load_library(x)\n",
        "(x)\n\n",
        False,
    ),
    "function": (
        "import torch\ndef load(x):\n    torch.ops.load_library(x)\nif load('_C'):\n    pass\n",
        "    pass\n\n",
        True,
    ),
    "lazy": ("import torch\ndef load():\n    torch.ops.load_library('_C')\n", "')\n    ", False),
}


def project(root, loader):
    files = {"setup.py": SETUP.format(sources=["twice.cpp"]), "twice.cpp": SOURCE}
    return harness.make_project(root, files | {"pkg/__init__.py": loader})


@pytest.mark.parametrize("name", LOADERS)
def test_the_import_follows_the_load(tmp_path, name):
    loader, before, may_be_missing = LOADERS[name]
    assert not harness.port(project(tmp_path, loader)).blockers
    text = (tmp_path / "pkg/__init__.py").read_text()
    assert before + IMPORT in text and text.count(IMPORT) == 1
    assert ("hasattr" in (tmp_path / "pkg/_registrations.py").read_text()) == may_be_missing


def test_a_library_that_no_python_loads_keeps_its_function(tmp_path):
    outcome = harness.port(project(tmp_path, ""))
    assert any("no Python in the package loads" in blocker.text for blocker in outcome.blockers)
    assert outcome.changes == ()


BOUND = {
    "setup.py": SETUP.format(sources=["module.cpp", "shift.cpp", "raw.cpp"]),
    "pkg/__init__.py": "",
    "module.cpp": """
        #include <torch/extension.h>
        torch::Tensor shift(torch::Tensor x, double by);
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
          m.def("shift", &shift, "Adds a number.", py::arg("input"), py::arg("by") = 2);
        }
    """,
    "raw.cpp": """
        #include <torch/extension.h>
        torch::Tensor raw(torch::Tensor x, float by) {
          auto out = torch::empty_like(x);
          out.data_ptr<float>()[0] = x.data_ptr<float>()[0] + by;
          return out;
        }
    """,
    "shift.cpp": """
        #include <torch/extension.h>
        torch::Tensor raw(torch::Tensor x, float by);
        using namespace torch::autograd;
        struct Shift : Function<Shift> {
          static torch::Tensor forward(AutogradContext* ctx, torch::Tensor x, double by) {
            return raw(x, by);
          }
          static tensor_list backward(AutogradContext* ctx, tensor_list grads) {
            return {grads[0] * 3, torch::Tensor()};
          }
        };
        torch::Tensor shift(torch::Tensor x, double by) { return Shift::apply(x, by); }
    """,
}
USE = """
import torch
from pkg._C import shift
x = torch.ones(1, requires_grad=True)
assert shift(x).item() == 3 and shift(input=x, by=0.5).item() == 1.5
assert torch.autograd.grad(shift(x), x)[0].item() == 3 and shift.__doc__ == "Adds a number."
"""


def test_a_binding_that_applies_a_function_stays_in_its_module(tmp_path):
    harness.port_cleanly(harness.make_project(tmp_path, BOUND))
    flag = "-DTORCH_EXTENSION_NAME=_C"
    objects = [harness.compile_object(source, flag) for source in harness.sources_of(tmp_path)]
    assert harness.unstable_symbols(harness.link(objects, tmp_path / "pkg/_C.so")) == []
    harness.run([sys.executable, "-c", USE], cwd=tmp_path)
