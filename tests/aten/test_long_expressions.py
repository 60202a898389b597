"""An expression that nests hundreds of calls."""

from tests import harness

CALLS = 400


def test_a_long_chain_of_in_place_methods_ports(tmp_path):
    source = f"""
        #include <ATen/ATen.h>
        at::Tensor total(const at::Tensor& x, const at::Tensor& y) {{
          return x.clone(){".add_(y * 2)" * CALLS};
        }}
    """
    outcome = harness.port(harness.make_project(tmp_path, {"total.cpp": source}))
    assert [blocker.text for blocker in outcome.blockers] == []
    assert (tmp_path / "total.cpp").read_text().count("stable_compat::add_(") == CALLS
