"""Files with a source's suffix that are compiled only where another source includes them."""

import torch

from tests import harness
from tests.engine.sources import op

FILES = {
    "setup.py": """
        from setuptools import setup
        from torch.utils.cpp_extension import CppExtension
        setup(name="unity", ext_modules=[CppExtension("unity._C", ["all.cpp"])])
    """,
    "all.cpp": """
        #include <torch/library.h>
        #include <ATen/ATen.h>
        using Int = int64_t;
        #include "parts/rows.cpp"
        #include "parts/bind.cpp"
    """,
    "parts/rows.cpp": "at::Tensor rows(const at::Tensor& x) { return x * Int(x.size(0)); }\n",
    "parts/bind.cpp": 'TORCH_LIBRARY(unity, m) { m.def("rows(Tensor x) -> Tensor", &rows); }\n',
}


def test_they_are_ported_with_the_source_that_includes_them(tmp_path):
    harness.port_cleanly(harness.make_project(tmp_path, FILES))
    compiled = harness.compile_object(tmp_path / "all.cpp")
    assert harness.unstable_symbols(compiled) == []
    harness.link([compiled], tmp_path / "unity.so")
    assert harness.load(tmp_path / "unity.so", "unity").rows(torch.ones(3)).tolist() == [3] * 3


def test_one_that_the_build_lists_too_is_still_a_source(tmp_path):
    setup = FILES["setup.py"].replace('["all.cpp"]', '["a.cpp"]), CppExtension("b", ["b.cpp"]')
    files = {"setup.py": setup, "a.cpp": op("a"), "b.cpp": op("b", "", ["a.cpp"])}
    harness.port_cleanly(harness.make_project(tmp_path, files))
    harness.compile_stable(tmp_path)


def test_a_leftover_that_no_build_lists_gets_the_line_that_excludes_it(tmp_path):
    leftover = "#include <ATen/ATen.h>\nat::Tensor twice(Int x) { return rows(at::ones(x)); }\n"
    outcome = harness.port(harness.make_project(tmp_path, {**FILES, "old.cpp": leftover}))
    (blocker,) = outcome.blockers
    assert 'set `exclude = ["old.cpp"]` in [tool.migrate]' in blocker.advice
    harness.port_cleanly(tmp_path, exclude=("old.cpp",))
