"""The work that a run saves is work that could not have changed its result."""

import pytest

from migrator.core.request import Request
from migrator.cpp.parse.preludes import legacy_header
from migrator.cpp.parse.toolchain import STANDINS, find_toolchain
from migrator.cpp.parse.workers import Workers
from migrator.engine.pipeline import plan
from migrator.engine.recheck.shared_helpers import setting_of, without_helper_bodies
from migrator.engine.survey import Survey
from migrator.model.project import Project
from tests import harness

PER_OP = "#include <ATen/core/Tensor.h>\n#include <ATen/ops/zeros_like.h>\n"
WHOLE = "#include <ATen/ATen.h>\n"
OP = """#include <torch/library.h>
static at::Tensor NAME(const at::Tensor& x) { return BODY; }
TORCH_LIBRARY_FRAGMENT(saved, m) { m.def("NAME(Tensor x) -> Tensor"); }
TORCH_LIBRARY_IMPL(saved, CPU, m) { m.impl("NAME", &NAME); }
"""


def op(name, head=WHOLE, body="at::zeros_like(x)"):
    return head + OP.replace("NAME", name).replace("BODY", body)


def job_of(root, path, stable=False):
    project = Project(Request(root))
    survey = Survey(project, Workers(1), print)
    return survey.parser.job(project.workspace, path, survey.target(path), stable=stable)


@pytest.mark.parametrize(("other", "is_narrow"), [(PER_OP, True), (WHOLE, False)])
def test_the_narrow_header_is_used_only_if_it_serves_every_source(tmp_path, other, is_narrow):
    harness.make_project(tmp_path, {"a.cpp": op("a", PER_OP), "b.cpp": op("b", other)})
    assert (job_of(tmp_path, "a.cpp").narrow_header is not None) == is_narrow


@pytest.mark.parametrize("body", ["at::zeros_like(x)", "at::ones_like(x)"])
def test_per_op_includes_port_as_the_whole_of_aten_does(tmp_path, body):
    """`ones_like` is not included, and another release of torch might have brought it in."""
    ports = []
    for name, head in (("narrow", PER_OP), ("whole", WHOLE)):
        root = harness.make_project(tmp_path / name, {"a.cpp": op("a", head, body)})
        assert not harness.port(root).blockers
        ports.append(harness.snapshot(root))
    assert ports[0] == ports[1]


def test_only_the_bodies_that_no_caller_needs_are_left_out(tmp_path):
    kept = """
        template <typename T> T twice(T x) { return x + x; }
        template <typename T> struct Box { T get() const { return T(); } };
        constexpr int three() { return 3; }
        inline auto four() { return 4; }
        MACRO(x) inline const int five{5};
    """
    header = "// migrate support header, format 2\n" + kept + "inline int six() { return 6; }\n"
    harness.make_project(tmp_path, {"a.cpp": '#include "s.h"\n', "s.h": header.encode()})
    light = without_helper_bodies(job_of(tmp_path, "a.cpp", stable=True))
    assert light.texts["s.h"] == header.replace("return 6;", " " * len("return 6;"))


@pytest.mark.parametrize(
    ("macro", "blocked"), [("", {"b", "c"}), ("#define spare 0\n", {"c"})], ids=["all", "one"]
)
def test_a_helper_that_does_not_compile_blocks_each_source_where_it_fails(tmp_path, macro, blocked):
    files = {"a.cpp": op("a"), "b.cpp": op("b"), "c.cpp": op("c", macro + WHOLE)}
    assert not harness.port(harness.make_project(tmp_path, files), "a").blockers
    body = "int spare = 1; return spare;" if macro else "return undeclared;"
    with (tmp_path / "stable_compat.h").open("a") as support:
        support.write(f"inline int edited() {{ {body} }}\n")
    outcome = plan(Request(tmp_path, ("b", "c"), jobs=1))
    assert {status.op.rpartition(":")[2] for status in outcome.ops if status.blockers} == blocked


def test_the_stand_ins_are_shared_by_their_text_and_repaired(tmp_path, monkeypatch):
    monkeypatch.setenv("MIGRATE_CACHE_DIR", str(tmp_path))
    header = legacy_header(find_toolchain(), "cuda", (), "")
    assert str(STANDINS) not in repr(header)
    copy = header.standins / "nvcc.h"
    date = copy.stat().st_mtime_ns
    for damage in (copy.unlink, lambda: copy.write_text("#error damaged\n")):
        damage()
        assert legacy_header(find_toolchain(), "cuda", (), "") == header
        assert copy.read_bytes() == (STANDINS / "nvcc.h").read_bytes()
        assert copy.stat().st_mtime_ns == date


@pytest.mark.parametrize(
    ("header", "is_alike"), [("map", True), ("stdio.h", True), ("complex.h", False)]
)
def test_only_a_header_that_could_break_a_helper_sets_a_source_apart(tmp_path, header, is_alike):
    harness.make_project(tmp_path, {"a.cpp": "int a;\n", "b.cpp": f"#include <{header}>\n"})
    first, second = (setting_of(job_of(tmp_path, path, stable=True)) for path in ("a.cpp", "b.cpp"))
    assert (first == second) == is_alike
