"""Reads of the setting, where the op's other kernels or callers are concerned."""

import pytest

from tests import harness

READ = "at::globalContext().deterministicAlgorithms()"
HEAD = "#include <ATen/ATen.h>\n#include <torch/library.h>\n"
KERNEL = (
    HEAD
    + """
static int64_t kernel(const at::Tensor& x) {{ return {value}; }}
TORCH_LIBRARY_IMPL(demo, {key}, m) {{ m.impl("count", &kernel); }}
"""
)
TWO_BACKENDS = {
    "schema.cpp": HEAD + 'TORCH_LIBRARY(demo, m) { m.def("count(Tensor x) -> int"); }\n',
    "count.cpp": KERNEL.format(value="0", key="CPU"),
    "count.cu": KERNEL.format(value=READ, key="CUDA"),
    "count.py": "import torch\ndef count(x):\n    return torch.ops.demo.count(x)\n",
}


def test_a_kernel_that_was_ported_earlier_takes_the_argument_too(tmp_path):
    harness.make_project(tmp_path, TWO_BACKENDS)
    for backend in ("cpu", "cuda"):
        assert not harness.port(tmp_path, "count", backends=(backend,)).blockers
    texts = {name: data.decode() for name, data in harness.snapshot(tmp_path).items()}
    assert all("x, bool deterministic_algorithms)" in texts[x] for x in ("count.cpp", "count.cu"))
    assert "count(Tensor x, bool deterministic_algorithms=False) -> int" in texts["schema.cpp"]
    assert "=torch.are_deterministic_algorithms_enabled()" in texts["count.py"]


@pytest.mark.parametrize(
    ("files", "backends", "reason"),
    [
        ({}, ("cuda",), "count.cpp, which stays legacy"),
        ({"count.py": "import torch\nf = wrap(torch.ops.demo.count)\n"}, ("cpu", "cuda"), "value"),
    ],
)
def test_the_op_is_blocked_if_some_call_would_lack_the_argument(tmp_path, files, backends, reason):
    harness.make_project(tmp_path, TWO_BACKENDS | files)
    outcome = harness.port(tmp_path, "count", backends=backends)
    assert [reason in each.text for each in outcome.blockers] == [True]
    assert outcome.changes == ()
