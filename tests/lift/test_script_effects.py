"""TorchScript keeps the calls of an op that is only called for its effect."""

import sys

from tests import harness

OPS = """
    #include <ATen/ATen.h>
    #include <ATen/core/op_registration/op_registration.h>
    #include <torch/library.h>

    static int64_t total = 0;
    static void add(const at::Tensor& x) { total += x.numel(); }
    static void twice(int64_t) { total *= 2; }
    static int64_t next() { return ++total; }
    static void clear(at::Tensor x) { x.zero_(); }

    static auto registry = c10::RegisterOperators().op("fx::add", &add).op("fx::next", &next);

    TORCH_LIBRARY_FRAGMENT(fx, m) {
      m.def("twice", &twice);
      m.def("clear", &clear);
    }
"""
PACKAGE = """
    import torch

    torch.ops.load_library("libported.so")


    def count(x: torch.Tensor):
        torch.ops.fx.add(x + 1)
        torch.ops.fx.add(x + 1)
        torch.ops.fx.twice(0)


    def scripted():
        return torch.jit.script(count)
"""


def reported(outcome):
    texts = (x.text for x in outcome.messages if x.text.startswith("TorchScript may"))
    return sorted(text.partition("fx::")[2].partition(",")[0] for text in texts)


def test_python_defines_the_ops_whose_scripted_calls_would_be_dropped(tmp_path):
    root = harness.make_project(tmp_path, {"ops.cpp": OPS, "pkg/__init__.py": PACKAGE})
    assert reported(harness.port_cleanly(root)) == ["next"]
    assert "clear(Tensor(a!) _0) -> ()" in (root / "ops.cpp").read_text()
    harness.build_stable(root)
    code = "import pkg, torch; pkg.scripted()(torch.ones(3)); print(torch.ops.fx.next())"
    assert harness.run([sys.executable, "-c", code], cwd=root) == "13\n"


def test_with_no_python_that_loads_them_they_are_reported(tmp_path):
    root = harness.make_project(tmp_path, {"ops.cpp": OPS, "use.py": "import torch.jit"})
    outcome = harness.port(root)
    assert not outcome.blockers and reported(outcome) == ["add", "next", "twice"]
