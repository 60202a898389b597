"""Whole ports of small projects, judged by what a release of each would hold."""

import itertools
import sys
import zipfile

import torch

from migrator.build.scripts.kernel_builder import GENERATED_HEADERS
from tests import harness
from tests.engine.sources import op
from tests.shipping import samples

SETUP = """
    from glob import glob

    from setuptools import find_packages, setup
    from torch.utils.cpp_extension import BuildExtension, CppExtension

    {}
    setup(name="{}", version="1", cmdclass={{"build_ext": BuildExtension}}, {})
"""
MODULE = """
    #include <torch/extension.h>

    int64_t size(torch::Tensor x) { return x.nbytes(); }

    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("size", &size); }
"""


def package(name, arguments, folder=""):
    modules = f'ext_modules=[CppExtension("{name}._C", ["{name}/csrc/op.cpp"])]'
    return {
        f"{folder}setup.py": SETUP.format("", name, f"{modules}, {arguments}"),
        f"{folder}{name}/__init__.py": "import torch\nfrom . import _C\n",
        f"{folder}{name}/csrc/op.cpp": MODULE,
    }


def test_each_sdist_of_two_packages_builds_by_itself(tmp_path):
    files = package("outer", 'packages=["outer"]')
    files |= package("inner", 'packages=["inner"]', "plugins/inner/")
    root = samples.ported(tmp_path / "project", files)
    for name, folder in (("outer", root), ("inner", root / "plugins/inner")):
        unpacked = samples.unpacked_sdist(folder, tmp_path / name)
        assert len(harness.compile_stable(unpacked, "-DTORCH_EXTENSION_NAME=_C", samples.PIN)) == 1


def test_the_wheel_holds_the_python_and_states_its_floors(tmp_path):
    arguments = 'packages=find_packages() + list({"demo.extra": 0}), python_requires=">=3.8", '
    arguments += 'package_dir={"demo.extra": "extra"}, install_requires=["torch>=2.1"]'
    root = samples.ported(tmp_path, package("demo", arguments) | {"extra/__init__.py": ""})
    assert "def size" not in (root / "demo/csrc/op.cpp").read_text()
    harness.run([sys.executable, "setup.py", "-q", "bdist_wheel"], cwd=root)
    (wheel,) = root.glob("dist/demo-1-cp310-abi3-*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    metadata = (tmp_path / "site/demo-1.dist-info/METADATA").read_text()
    assert "Requires-Dist: torch>=2.11\n" in metadata
    assert "Requires-Python: >=3.10\n" in metadata
    assert "def size" in (tmp_path / "site/demo/_C_bindings.py").read_text()
    call = "import demo, torch; print(demo._C.size(torch.zeros(3)))"
    assert harness.run([sys.executable, "-c", call], cwd=tmp_path / "site") == "12\n"


def test_ops_join_the_stable_list_in_any_order(tmp_path):
    modules = """ext_modules=[
        CppExtension("demo._C", [x for x in glob("csrc/*.cpp") if x not in STABLE_SOURCES]),
        CppExtension("demo._C_stable", STABLE_SOURCES, extra_compile_args=["%s"]),
    ]"""
    listing = 'STABLE_SOURCES = ["csrc/version.cpp"]'
    files = {
        "setup.py": SETUP.format(listing, "demo", modules % samples.PIN),
        "csrc/version.cpp": "int version() { return 1; }\n",
        "csrc/halve.h": "#pragma once\ntemplate <typename T> T halve(T n) { return n / 2; }\n",
        "csrc/one.cpp": op("one", "halve(x.nbytes());", ["halve.h"]),
        "csrc/two.cpp": op("two", "halve(x.numel() + x.is_mps());", ["halve.h"]),
    }
    at_once = samples.ported(tmp_path / "all", files)
    for first, second in itertools.permutations(["one", "two"]):
        root = harness.make_project(tmp_path / first, files)
        harness.port(root, first)
        assert f"csrc/{second}.cpp" not in (root / "setup.py").read_text()
        harness.port(root, second)
        assert '"csrc/one.cpp", "csrc/two.cpp"]' in (root / "setup.py").read_text()
        harness.port(root)
        assert harness.snapshot(root) == harness.snapshot(at_once)
    harness.run([sys.executable, "setup.py", "-q", "build_ext"], cwd=at_once)
    assert len(list(at_once.glob("build/lib*/demo/*.abi3.so"))) == 2


def test_swapping_two_pointers_writes_to_no_tensor(tmp_path):
    source = """
        #include <ATen/ATen.h>
        #include <torch/library.h>

        static double difference(const float* a, const float* b) { return *a - *b; }

        double spread(const at::Tensor& x, const at::Tensor& y) {
          float *high = x.data_ptr<float>(), *low = y.data_ptr<float>();
          if (*high < *low) std::swap(high, low);
          return difference(high, low);
        }

        TORCH_LIBRARY(demo, m) { m.def("spread", &spread); }
    """
    root = samples.ported(tmp_path, {"op.cpp": source})
    assert "spread(Tensor _0, Tensor _1) -> float" in (root / "op.cpp").read_text()


def test_a_kernel_of_kernel_builder_ports_without_its_generated_header(tmp_path):
    (fixture,) = (x for x in samples.FIXTURES if x.name == "kernel-builder")
    files = samples.files_of(fixture)
    del files["vendor/registration.h"]
    binding = files["torch-ext/binding.cpp"].replace(b"../vendor/", b"")
    files["torch-ext/binding.cpp"] = binding + b"REGISTER_EXTENSION(TORCH_EXTENSION_NAME)\n"
    root = samples.ported(tmp_path, files)
    assert '"torch-ext/stable_compat.h"' in (root / "build.toml").read_text()
    flags = [f"-I{GENERATED_HEADERS}", "-DCPU_KERNEL", "-DTORCH_EXTENSION_NAME=_bins_abc"]
    objects = [harness.compile_object(x, *flags, samples.PIN) for x in harness.sources_of(root)]
    library = harness.link(objects, root / "library.so")
    assert harness.unstable_symbols(library) == []
    ops = harness.load(library, "_bins_abc")
    assert ops.bins(torch.zeros(3)) == 12
