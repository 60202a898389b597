"""What ties two sources, what does not, and whose blocker holds an op back."""

import json

import pytest

from migrator.core.release import Release
from migrator.core.request import Request
from migrator.cpp.parse.toolchain import Toolchain
from migrator.engine.pipeline import plan
from migrator.output import report
from tests import harness
from tests.engine.sources import BLOCKER, changed, op, states

ATEN = "#include <ATen/ATen.h>\n"
STATE = "struct State { at::Tensor value; int64_t uses; };\n"


def preview(root, files, *ops, **options):
    return plan(Request(harness.make_project(root, files), ops, jobs=1, **options))


def source(name, declarations="", body="", headers=()):
    """An op's source, with those declarations above its kernel."""
    return op(name, body, headers).replace("\nstatic at::", f"\n{declarations}\nstatic at::")


def setup_py(**extensions):
    listed = ", ".join(f"CppExtension({name!r}, {files!r})" for name, files in extensions.items())
    return (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import CppExtension\n"
        f"setup(name='demo', ext_modules=[{listed}])\n"
    )


TIED = {
    "an extern tensor": (("at::Tensor t;", "t = x;"), ("extern at::Tensor t;", "t.dim();")),
    "an extern array of tensors": (
        ("std::vector<at::Tensor> t[2];", ""),
        ("extern std::vector<at::Tensor> t[2];", "t[0].clear();"),
    ),
    "a static member": (
        ("struct S { static at::Tensor t; };\nat::Tensor S::t;", ""),
        ("struct S { static at::Tensor t; };", "S::t = x;"),
    ),
    "a copied struct": (
        (STATE + "void* made() { return new State(); }", ""),
        (STATE + "void* made();", "static_cast<State*>(made())->uses++;"),
    ),
    "a copied private struct": (
        (f"namespace {{ {STATE} }}\nvoid* slot = new State();", ""),
        (f"namespace {{ {STATE} }}\nextern void* slot;", "static_cast<State*>(slot)->uses++;"),
    ),
    "a copied inline function with a static tensor": (
        ("inline void* slot() { static at::Tensor t; return &t; }", "slot();"),
        ("inline void* slot() { static at::Tensor t; return &t; }", "slot();"),
    ),
    "a constructor": (
        ("struct S { S(at::Tensor); };\nS::S(at::Tensor) {}", ""),
        ("struct S { S(at::Tensor); };", "S s(x);"),
    ),
}


@pytest.mark.parametrize("asked", ["a", "b"])
@pytest.mark.parametrize("shared", TIED)
def test_sources_that_share_what_the_port_changes_move_together(tmp_path, shared, asked):
    first, second = TIED[shared]
    files = {"a.cpp": source("a", *first), "b.cpp": source("b", *second), "c.cpp": op("c")}
    outcome = preview(tmp_path, files, asked)
    assert (changed(outcome), outcome.blockers) == ({"a.cpp", "b.cpp"}, ())


@pytest.mark.parametrize(
    ("header", "use"),
    [
        (STATE, "State s{}; s.uses++;"),
        ("using Value = at::Tensor;\n", "Value v; v.defined();"),
        ("at::Tensor made();\ninline int64_t rank() { return made().dim(); }\n", "rank();"),
    ],
)
def test_a_user_of_a_retyped_header_moves_even_if_it_would_still_compile(tmp_path, header, use):
    files = {"h.h": ATEN + header, "a.cpp": op("a", "", ["h.h"]), "b.cpp": op("b", use, ["h.h"])}
    files["made.cpp"] = ATEN + "at::Tensor made() { return at::ones({1}); }\n"
    assert "b.cpp" in changed(preview(tmp_path, files | {"c.cpp": op("c", "", ["h.h"])}, "a"))


def test_a_tensor_that_two_files_share_keeps_its_values(tmp_path):
    import torch

    files = {"a.cpp": source("keep", "at::Tensor table;", "table = x;")}
    files["b.cpp"] = source("look_up", "extern at::Tensor table;", "if (x.dim()) return table[2];")
    files = {path: text.replace("(lib,", "(shared_table,") for path, text in files.items()}
    harness.port_cleanly(harness.make_project(tmp_path, files), "keep")
    ops = harness.load(harness.build_stable(tmp_path), "shared_table")
    ops.keep(torch.arange(4))
    assert ops.look_up(torch.ones(1)).item() == 2


TEMPLATE = "template <typename T> T half(T n) { return n / 2; }\n"
UNTIED = {
    "a plain template": ((TEMPLATE, "half(x.dim());"), (TEMPLATE, "half(2);")),
    "a plain function": (("int two();", "two();"), ("int two() { return 2; }", "")),
    "a plain variable": (("extern int count;", "count++;"), ("int count;", "")),
    "a plain struct": (("struct P { int n; };", "P p{};"), ("struct P { int n; };", "P p{};")),
    "static namesakes": (("static at::Tensor t;", "t = x;"), ("static at::Tensor t;", "t = x;")),
    "aliases of one name": (("using T = at::Tensor;", "T t;"), ("using T = at::Tensor;", "T t;")),
}


@pytest.mark.parametrize("shared", UNTIED)
def test_nothing_else_ties_sources(tmp_path, shared):
    first, (declarations, body) = UNTIED[shared]
    files = {"a.cpp": source("a", *first), "b.cpp": source("b", declarations, body + BLOCKER)}
    assert states(preview(tmp_path, files)) == {"a": "automatic", "b": "blocked"}


@pytest.mark.parametrize("fault", [BLOCKER, "this does not parse"])
def test_a_plain_template_of_a_header_ties_nothing(tmp_path, fault):
    header = "template <typename T> int rank(const T& t) { return t.dim(); }\n" + TEMPLATE
    uses = "rank(x); half(2);"
    files = {
        "h.h": header,
        "a.cpp": op("a", uses, ["h.h"]),
        "b.cpp": op("b", uses + fault, ["h.h"]),
    }
    assert states(preview(tmp_path, files)) == {"a": "automatic", "b": "blocked"}


def test_an_op_takes_along_the_torch_code_behind_a_plain_signature(tmp_path):
    files = {"a.cpp": source("a", "void need(int);", "need(1);")}
    files["b.cpp"] = ATEN + "void need(int n) { TORCH_CHECK(n > 0); }\n"
    assert changed(preview(tmp_path, files, "a")) == {"a.cpp", "b.cpp"}


@pytest.mark.parametrize("fault", [BLOCKER, "this does not parse"])
def test_a_namesake_in_another_extension_ties_nothing(tmp_path, fault):
    definition = "at::Tensor twice(at::Tensor x) {{ {} return x.clone(); }}\n"
    files = {
        "setup.py": setup_py(one=["a.cpp", "twice.cpp"], other=["b.cpp"]),
        "a.cpp": source("a", "at::Tensor twice(at::Tensor);", "twice(x);"),
        "twice.cpp": ATEN + definition.format(""),
        "b.cpp": source("b", definition.format(fault), "twice(x);"),
    }
    assert states(preview(tmp_path, files)) == {"a": "automatic", "b": "blocked"}


@pytest.mark.parametrize("fault", ["", "this does not parse"])
def test_a_caller_in_another_extension_is_tied(tmp_path, fault):
    files = {
        "setup.py": setup_py(one=["a.cpp"], other=["b.cpp"]),
        "a.cpp": source("a", "at::Tensor twice(at::Tensor x) { return x; }"),
        "b.cpp": source("b", "at::Tensor twice(at::Tensor);", "twice(x);" + fault),
    }
    assert preview(tmp_path, files, "a").ops[0].moves_with == ("lib::b",)


def test_a_file_of_schemas_does_not_drag_in_the_other_kernels(tmp_path):
    schemas = "".join(f'  m.def("{name}(Tensor x) -> Tensor");\n' for name in "ab")
    files = {"schemas.cpp": f"#include <torch/library.h>\nTORCH_LIBRARY(lib, m) {{\n{schemas}}}\n"}
    for name, body in (("a", ""), ("b", BLOCKER)):
        files[f"{name}.cpp"] = op(name, body).replace(f'm.def("{name}(Tensor x) -> Tensor");', "")
    outcome = preview(tmp_path, files, "a")
    assert (changed(outcome), outcome.ops[0].moves_with) == ({"a.cpp", "schemas.cpp"}, ())
    assert states(preview(tmp_path, files)) == {"a": "automatic", "b": "blocked"}


def test_scan_tells_own_blockers_from_those_that_hold_an_op_back(tmp_path):
    helper = f"static void peek(const at::Tensor& x) {{ {BLOCKER} }}"
    macro = f"#define PEEK(x) {BLOCKER}"
    both = source("direct", "", BLOCKER) + source("calling", helper, "peek(x);")
    both += source("expanding", macro, "PEEK(x)") + op("innocent")
    outcome = preview(tmp_path, {"ops.cpp": both})
    ops = json.loads(report.render(outcome, "json", view="scan", written=False))["ops"]
    assert {each["state"] for each in ops} == {"blocked"}
    assert [each["op"] for each in ops if each["held_back"]] == ["lib::innocent"]
    assert ops[-1]["held_by"] == [
        {"symbol": "PEEK", "path": "ops.cpp", "ops": ["lib::expanding"]},
        {"symbol": "direct_kernel", "path": "ops.cpp", "ops": ["lib::direct"]},
        {"symbol": "peek", "path": "ops.cpp", "ops": ["lib::calling"]},
    ]
    text = report.render(outcome, "text", view="scan", written=False)
    assert "lib::innocent   held back" in text
    assert "`peek` in ops.cpp (lib::calling)" in " ".join(text.split())


def test_a_blocker_in_another_source_is_the_callers_own(tmp_path):
    declared = "void peek(at::Tensor x)"
    files = {"ops.cpp": source("a", f"{declared};", "peek(x);") + op("b")}
    for body in (BLOCKER, "this does not parse"):
        outcome = preview(tmp_path, files | {"peek.cpp": f"{ATEN}{declared} {{ {body} }}\n"})
        assert [each.is_held_back for each in outcome.ops] == [False, True]


def test_one_scan_reports_what_only_a_draft_or_the_recheck_can_show(tmp_path):
    excused = f"// migrate: ignore[dead-end] wishful\n  {BLOCKER}"
    files = {"a.cpp": source("a", "at::Tensor absent(at::Tensor), inner(at::Tensor);", BLOCKER)}
    files["a.cpp"] += "void both(at::Tensor x) { absent(inner(x)); }\n"
    files["inner.cpp"] = f"{ATEN}at::Tensor inner(at::Tensor x) {{\n  {excused}\n  return x;\n}}\n"
    outcome = preview(tmp_path, files)
    assert {each.rule for each in outcome.blockers} == {"dead-end", "missing-definition", "recheck"}
    assert not outcome.changes


def test_mps_code_waits_alone_for_a_newer_torch(tmp_path, monkeypatch):
    monkeypatch.setattr(Toolchain, "release", property(lambda _: Release(2, 13)))
    metal = op("a", key="MPS").replace('m.def("a(Tensor x) -> Tensor");', "")
    outcome = preview(tmp_path, {"a.cpp": op("a"), "a.mm": metal})
    assert changed(outcome) == {"a.cpp"}
    assert {each.backend: each.state for each in outcome.ops} == {
        "cpu": "automatic",
        "mps": "blocked",
    }
    assert [(each.path, each.level) for each in outcome.blockers] == [("a.mm", "manual")]


def test_a_quantized_kernel_stays_behind_alone(tmp_path):
    kernel = op("a", "x.q_scale();" + BLOCKER, key="QuantizedCPU")
    files = {"a.cpp": op("a"), "q.cpp": kernel.replace('m.def("a(Tensor x) -> Tensor");', "")}
    one, every = preview(tmp_path, files, "a"), preview(tmp_path, files)
    assert changed(one) == changed(every) == {"a.cpp"}
    assert [(x.rule, x.level) for x in one.messages if x.path == "q.cpp"] == [
        ("left-behind", "note")
    ]
    assert {x.backend: x.state for x in every.ops} == {"cpu": "automatic", "quantized": "blocked"}
