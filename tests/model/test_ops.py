"""One op, as the model joins it from C++ and Python."""

from migrator.api import Project, Request
from tests import harness

FILES = {
    "pool.cpp": """
        TORCH_LIBRARY(lib, m) {
          m.def("pool(Tensor x, int size=2) -> Tensor");
          m.def("pool.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)");
          m.def("_pool_backward(Tensor grad) -> Tensor");
        }
        TORCH_LIBRARY_IMPL(lib, CPU, m) { m.impl("pool", &cpu); }
        TORCH_LIBRARY_IMPL(lib, Autograd, m) { m.impl("pool", &tracked); }
        TORCH_LIBRARY_IMPL(lib, AutocastCUDA, m) { m.impl("pool", &cast); }
        TORCH_LIBRARY_IMPL(lib, Meta, m) { m.impl("_pool_backward", &shapes); }
    """,
    "pkg/pool.py": """
        from torch import library, ops

        def pool(x):
            return ops.lib.pool(x)

        def unrelated(ops, x):
            return ops.lib.pool(x)

        @library.register_fake("lib::pool")
        def sizes(x, size=2): ...
    """,
    "tests/test_pool.py": "import torch\ntorch.ops.lib.pool(1)\n",
}


def test_an_op_has_its_schemas_a_kernel_for_each_key_and_its_python(tmp_path):
    project = Project(Request(harness.make_project(tmp_path, FILES)))
    (op,) = project.ops
    assert [(x.name, x.overload, x.is_functional) for x in op.schemas] == [
        ("pool", "", True),
        ("pool", "out", False),
        ("_pool_backward", "", True),
    ]
    assert {key: [x.name for x in found] for key, found in op.kernels.items()} == {
        "CPU": ["pool"],
        "Autograd": ["pool"],
        "AutocastCUDA": ["pool"],
        "Meta": ["_pool_backward"],
    }
    python = project.python.of(op)
    assert [(use.path, use.function) for use in python.wrappers] == [("pkg/pool.py", "pool")]
    assert [(use.role, use.function) for use in python.registrations] == [("fake", "sizes")]


def test_an_op_that_python_defines_is_already_ported(tmp_path):
    python = 'import torch\ntorch.library.define("lib::peaks", "(Tensor x) -> Tensor")\n'
    outcome = harness.port(harness.make_project(tmp_path, {"pkg/ops.py": python}), "peaks")
    assert [(each.op, each.state) for each in outcome.ops] == [("lib::peaks", "ported")]


def test_a_project_of_programs_is_told_why_nothing_is_ported(tmp_path):
    program = "#include <ATen/ATen.h>\nint main() { at::ones({1}); }\n"
    outcome = harness.port(harness.make_project(tmp_path, {"tool.cpp": program}))
    assert [(each.path, each.level) for each in outcome.messages] == [("tool.cpp", "note")]
