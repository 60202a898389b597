"""`--split`: the blocked ops move to a legacy library, and Python sees what it saw before."""

import sys

import pytest

from migrator.core.request import Request
from migrator.engine.pipeline import plan
from migrator.model.project import Project
from migrator.output import report
from tests import harness
from tests.engine.sources import states

SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CppExtension

    setup(
        name="pkg",
        packages=["pkg"],
        ext_modules=[CppExtension("pkg._C", ["csrc/ops.cpp", "csrc/owners.cpp"])],
        cmdclass={"build_ext": BuildExtension},
    )
"""
HEADER = """
    #pragma once
    #include <ATen/ATen.h>

    inline at::Tensor dense(const at::Tensor& x) {
      TORCH_CHECK(x.dim() == 1, "expected a vector");
      return x.contiguous();
    }

    // How many tensors share the memory.
    int64_t owners(const at::Tensor& x);
"""
OWNERS = """
    #include "common.h"

    int64_t owners(const at::Tensor& x) {
      return dense(x).storage().use_count() > 0;
    }
"""
KERNELS = """
    #include "common.h"
    #include <{header}>

    namespace {{
    {state}

    at::Tensor twice(const at::Tensor& x) {{
      return dense(x) * factor;
    }}

    // The blocked op.
    at::Tensor shared(const at::Tensor& x) {{
      return x * owners(x) * factor * factor;
    }}
    }} // namespace

    {registration}
"""
LIBRARY = """TORCH_LIBRARY(halves, m) {
      m.def("twice", &twice);
      m.def("shared(Tensor x) -> Tensor");
      m.def("inferred", &owners);
    }

    TORCH_LIBRARY_IMPL(halves, CPU, m) {
      m.impl("shared", &shared);
    }"""
CHAIN = """static auto registry = torch::RegisterOperators()
        .op("halves::shared", &shared)
        .op("halves::twice", &twice);"""
MODULE = """PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
      m.def("twice", &twice);
      m.def("shared", &shared, py::arg("x"));
    }"""
LOADS = """
    from pathlib import Path

    import torch

    torch.ops.load_library(Path(__file__).with_name("_C.so"))
    ops = torch.ops.halves
"""


def project(root, registration, state="constexpr int64_t factor = 2;"):
    is_module = registration is MODULE
    header = "torch/extension.h" if is_module else "torch/library.h"
    header = "torch/script.h" if registration is CHAIN else header
    files = {"setup.py": SETUP, "csrc/common.h": HEADER, "csrc/owners.cpp": OWNERS}
    files["csrc/ops.cpp"] = KERNELS.format(header=header, state=state, registration=registration)
    files["pkg/__init__.py"] = "import torch\nfrom . import _C as ops\n" if is_module else LOADS
    return harness.make_project(root, files)


def build(root, name, sources):
    flags = [f"-DTORCH_EXTENSION_NAME={name}"]
    objects = [harness.compile_object(root / "csrc" / x, *flags, standard="c++20") for x in sources]
    folder = harness.TORCH / "lib"
    python = [f"-L{folder}", "-ltorch_python"] if name.endswith("legacy") else []
    return harness.link([*objects, *python], root / f"pkg/{name}.so")


def call(root, function):
    code = (
        "import pkg, torch\n"
        f"try: print(pkg.ops.{function}(torch.ones(1)))\n"
        "except RuntimeError as error: print(error)"
    )
    return harness.run([sys.executable, "-c", code], cwd=root)


@pytest.mark.parametrize("registration", [LIBRARY, MODULE], ids=["library", "module"])
def test_both_halves_work_and_the_stable_one_works_alone(tmp_path, registration):
    outcome = harness.port(project(tmp_path, registration), split=True)
    assert (states(outcome)["twice"], states(outcome)["shared"]) == ("automatic", "blocked")
    assert {(each.rule, each.path) for each in outcome.blockers} == {
        ("dead-end", "csrc/owners.cpp")
    }
    libraries = {x.name: sorted(x.sources) for x in Project(Request(tmp_path)).build.extensions}
    assert libraries == {
        "pkg._C": ["csrc/ops.cpp"],
        "pkg._C_legacy": ["csrc/ops_legacy.cpp", "csrc/owners.cpp"],
    }
    assert "blocked op" not in (tmp_path / "csrc/ops.cpp").read_text()
    assert "twice" not in (tmp_path / "csrc/ops_legacy.cpp").read_text()
    assert plan(Request(tmp_path, jobs=1, split=True)).changes == ()

    assert harness.unstable_symbols(build(tmp_path, "_C", ["ops.cpp"])) == []
    assert call(tmp_path, "twice") == "tensor([2.])\n"
    assert "shared needs pkg._C_legacy, which did not load" in call(tmp_path, "shared")
    if registration is LIBRARY:
        assert "inferred needs pkg._C_legacy" in call(tmp_path, "inferred")
    build(tmp_path, "_C_legacy", ["ops_legacy.cpp", "owners.cpp"])
    assert call(tmp_path, "shared") == "tensor([4.])\n"


def test_a_chain_of_registrations_is_divided(tmp_path):
    outcome = harness.port(project(tmp_path, CHAIN), split=True)
    assert states(outcome) == {"twice": "automatic", "shared": "blocked"}
    registered = {x.name: x.path for x in Project(Request(tmp_path)).registrations}
    assert registered == {"twice": "csrc/ops.cpp", "shared": "csrc/ops_legacy.cpp"}


@pytest.mark.parametrize(
    "state",
    [
        "int64_t factor = 2;",
        "int64_t next() { static int64_t n; return ++n; }\n#define factor next()",
        "int64_t* const cell = new int64_t(2);\n#define factor (*cell)",
    ],
)
def test_state_that_both_sides_use_refuses_the_split(tmp_path, state):
    outcome = plan(Request(project(tmp_path, LIBRARY, state), jobs=1, split=True))
    assert not outcome.changes
    assert ["mutable state" in x.text for x in outcome.blockers if x.rule == "split"] == [True]


def test_without_the_flag_the_summary_says_what_it_would_free(tmp_path):
    outcome = plan(Request(project(tmp_path, LIBRARY), jobs=1))
    assert not outcome.changes
    assert "--split would free up to 1 op." in report.render(
        outcome, "text", view="port", written=True
    )


QUANTIZED = """
    #include <ATen/ATen.h>
    #include <torch/library.h>

    static at::Tensor twice(const at::Tensor& x) {
      return x.int_repr() * x.q_scale() * (x.storage().use_count() > 0) * 2;
    }

    TORCH_LIBRARY_IMPL(halves, QuantizedCPU, m) { m.impl("twice", &twice); }
"""
PLAIN = """
    #include <ATen/ATen.h>
    #include <torch/library.h>

    static at::Tensor twice(const at::Tensor& x) { return x + x; }

    TORCH_LIBRARY(halves, m) { m.def("twice(Tensor x) -> Tensor"); }
    TORCH_LIBRARY_IMPL(halves, CPU, m) { m.impl("twice", &twice); }
"""


def test_a_quantized_kernel_leaves_the_library_without_its_op(tmp_path):
    files = {"setup.py": SETUP, "csrc/ops.cpp": PLAIN, "csrc/owners.cpp": QUANTIZED}
    root = harness.make_project(tmp_path, files | {"pkg/__init__.py": LOADS})
    outcome = harness.port(root, split=True)
    assert {x.backend: x.state for x in outcome.ops} == {"cpu": "automatic", "quantized": "blocked"}
    assert 'CppExtension("pkg._C", ["csrc/ops.cpp"]' in (root / "setup.py").read_text()
    assert harness.port(root, split=True).changes == ()

    assert harness.unstable_symbols(build(root, "_C", ["ops.cpp"])) == []
    code = (
        "import pkg, torch\n"
        "print(pkg.ops.twice(torch.ones(1)))\n"
        "try: pkg.ops.twice(torch.quantize_per_tensor(torch.ones(1), 0.5, 0, torch.quint8))\n"
        "except RuntimeError as error: print(error)"
    )
    plain, quantized = harness.run([sys.executable, "-c", code], cwd=root).splitlines()
    assert plain == "tensor([2.])" and quantized.startswith("halves::twice needs pkg._C_legacy")
