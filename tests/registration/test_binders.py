"""Ops that a function registers, to which a block has handed its `m`."""

from migrator.core.request import Request
from migrator.model.project import Project
from tests import harness
from tests.registration.projects import python

HEAD = "#include <torch/extension.h>\n"
FILES = {
    "module.cpp": HEAD
    + """
void bind_all(py::module& m);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, root) { bind_all(root); }
""",
    "parts.cpp": HEAD
    + """
int64_t choice(const at::Tensor& x) { return at::globalContext().deterministicAlgorithms(); }
template <typename T>
void bind_sized(int unused, py::module_& part) {
  part.def("doubled", [](const at::Tensor& x) -> at::Tensor { return x * 2; });
}
void bind_all(py::module& m) {
  m.def("choice", &choice);
  bind_sized<float>(0, m);
}
""",
    "pkg/__init__.py": "import torch\n",
    "setup.py": """
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CppExtension
        module = CppExtension("pkg._C", ["module.cpp", "parts.cpp"])
        setup(packages=["pkg"], ext_modules=[module], cmdclass={"build_ext": BuildExtension})
    """,
}
CALLS = """
import torch
from pkg import _C
x = torch.ones(())
print(_C.doubled(x).item(), _C.choice(x))
torch.use_deterministic_algorithms(True)
print(_C.choice(x))
"""


def listed(root):
    return {(x.op, x.backend, x.path, x.stable) for x in Project(Request(root, ())).registrations}


def test_they_can_be_named_and_are_known_as_ported_afterwards(tmp_path):
    ops = ["pkg__C::choice", "pkg__C::doubled"]
    assert listed(harness.make_project(tmp_path, FILES)) == {
        (op, "any", "parts.cpp", False) for op in ops
    }
    harness.port_cleanly(tmp_path, "doubled")
    assert listed(tmp_path) == {(op, "any", "parts.cpp", True) for op in ops}
    python("setup.py", "build_ext", "--inplace", cwd=tmp_path)
    assert python("-c", CALLS, cwd=tmp_path).split() == ["2.0", "0", "1"]


def test_a_namesake_in_the_blocks_own_file_comes_first(tmp_path):
    source = """
        static void add(torch::Library& m) {{ m.impl("{0}", &f); if (false) add(m); }}
        TORCH_LIBRARY_IMPL(demo, {1}, m) {{ add(m); }}
    """
    files = {"a.cpp": source.format("a", "CPU"), "b.cu": source.format("b", "CUDA")}
    assert listed(harness.make_project(tmp_path, files)) == {
        ("demo::a", "cpu", "a.cpp", False),
        ("demo::b", "cuda", "b.cu", False),
    }


def test_functions_that_a_macro_binds_are_ops(tmp_path):
    source = """
        #define BIND(f) m.def(#f, &f)
        #define BIND_BOTH(doc, f) \\
          m.def(#f "_cpu", &f<0>, doc); m.def("on_gpu_" #f, &f<1>, doc)
        #define BIND_AS(name, f) m.def(name, &f)
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
          BIND(add);
          BIND_BOTH("Sorts, stably.", sort);
          BIND_AS("plus", add);
        }
    """
    found = listed(harness.make_project(tmp_path, {"a.cpp": source}))
    assert {op for op, *_ in found} == {"a::add", "a::sort_cpu", "a::on_gpu_sort", "a::plus"}
