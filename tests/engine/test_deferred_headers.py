"""What the precompiled header leaves out of ATen is still seen by the code that uses it."""

import pytest

from tests import harness
from tests.engine.sources import op

IN_NATIVE = """
namespace at::native {
static Tensor blank() { return ones({1}); }
}
"""


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (op("a", "at::native::relu(x);"), "native::relu"),
        (op("a", "at::_ops::relu::call(x);"), "_ops::relu"),
        (op("a", "using namespace at::native; empty_cpu({1});"), "empty_cpu"),
        (op("a") + IN_NATIVE, "native::ones"),
    ],
    ids=["kernel", "schema", "using", "inside"],
)
def test_torchs_own_kernels_are_refused_by_name(tmp_path, source, named):
    outcome = harness.port(harness.make_project(tmp_path, {"a.cpp": source}))
    assert {message.level for message in outcome.blockers} == {"manual"}
    assert any(named in message.text for message in outcome.blockers)
    assert not outcome.changes
