"""Which files move together, and what a blocked op holds back."""

from migrator.core.request import Request
from migrator.engine.pipeline import plan
from tests import harness
from tests.engine.sources import BLOCKER, changed, op, states

HELPER_H = "#pragma once\n#include <ATen/ATen.h>\nat::Tensor dense(const at::Tensor& x);\n"
HELPER_CPP = '#include "helper.h"\nat::Tensor dense(const at::Tensor& x) { return x.clone(); }\n'


def preview(root, files, *ops, **options):
    return plan(Request(harness.make_project(root, files), ops, jobs=1, **options))


def test_one_op_moves_alone_and_only_its_files_are_parsed(tmp_path):
    files = {"a.cpp": op("a"), "b.cpp": op("b", "this does not parse")}
    outcome = preview(tmp_path, files, "a")
    assert (changed(outcome), outcome.blockers) == ({"a.cpp"}, ())


def test_a_blocked_op_is_left_whole_and_the_others_port(tmp_path):
    outcome = preview(tmp_path, {"a.cpp": op("a"), "b.cpp": op("b", BLOCKER)})
    assert changed(outcome) == {"a.cpp"}
    assert states(outcome) == {"a": "automatic", "b": "blocked"}


def test_ops_that_share_a_file_are_held_back_together(tmp_path):
    outcome = preview(tmp_path, {"both.cpp": op("a") + op("b", BLOCKER)}, "a")
    assert not outcome.changes
    assert outcome.ops[0].moves_with == ("lib::b",)


def test_callers_of_a_function_whose_signature_changes_move_with_it(tmp_path):
    files = {"helper.h": HELPER_H, "helper.cpp": HELPER_CPP, "c.cpp": op("c")}
    files |= {f"{name}.cpp": op(name, "dense(x);", ["helper.h"]) for name in "ab"}
    outcome = harness.port_cleanly(harness.make_project(tmp_path, files), "a")
    assert changed(outcome) == {"a.cpp", "b.cpp", "helper.cpp", "helper.h"}


def test_a_source_that_includes_a_definition_moves_with_its_caller(tmp_path):
    files = {"helper.h": HELPER_H, "body.h": HELPER_CPP.replace('"helper.h"', "<ATen/ATen.h>")}
    files |= {"a.cpp": op("a", "dense(x);", ["helper.h"]), "unit.cpp": '#include "body.h"\n'}
    outcome = preview(tmp_path, files | {"c.cpp": op("c")}, "a")
    assert changed(outcome) - {"unit.cpp"} == {"a.cpp", "helper.h", "body.h"}


def test_a_definition_that_a_person_has_ported_is_not_missing(tmp_path):
    stable = "#include <torch/csrc/stable/tensor.h>\nusing torch::stable::Tensor;\n"
    files = {"helper.h": HELPER_H, "a.cpp": op("a", "dense(x);", ["helper.h"])}
    assert [each.rule for each in preview(tmp_path, files).blockers] == ["missing-definition"]
    files["helper.cpp"] = stable + "Tensor dense(const Tensor& x) { return x; }\n"
    assert preview(tmp_path, files).blockers == ()


def test_a_missing_definition_that_only_some_builds_call_is_a_note(tmp_path):
    call = "\n#ifdef WITH_DENSE\ndense(x);\n#endif\n"
    outcome = preview(tmp_path, {"helper.h": HELPER_H, "a.cpp": op("a", call, ["helper.h"])})
    found = [each for each in outcome.messages if each.rule == "missing-definition"]
    assert [(each.path, each.blocks) for each in found] == [("helper.h", False)]


def test_a_user_of_an_edited_inline_function_moves_too(tmp_path):
    header = (
        "#pragma once\n#include <ATen/ATen.h>\ninline int rank(at::Tensor x) { return x.dim(); }\n"
    )
    files = {"rank.h": header, "c.cpp": op("c", "", ["rank.h"])}
    files |= {f"{name}.cpp": op(name, "rank(x);", ["rank.h"]) for name in "ab"}
    assert changed(preview(tmp_path, files, "a")) == {"a.cpp", "b.cpp", "rank.h"}


def test_a_legacy_file_gets_the_include_that_a_ported_header_gave_it(tmp_path):
    leaning = op("b", "two();", ["math.hpp"]).replace("#include <ATen/ATen.h>\n", "")
    header = "#pragma once\n#include <ATen/ATen.h>\ninline int64_t two() { return 2; }\n"
    files = {"math.hpp": header, "a.cpp": op("a", "two();", ["math.hpp"]), "b.cpp": leaning}
    harness.port_cleanly(harness.make_project(tmp_path, files), "a")
    assert (tmp_path / "b.cpp").read_text() == "#include <ATen/ATen.h>\n" + leaning


def test_a_backward_goes_with_its_forward(tmp_path):
    files = {"f.cpp": op("pool"), "g.cpp": op("_pool_backward"), "h.cpp": op("ps_pool")}
    assert changed(preview(tmp_path, files, "pool")) == {"f.cpp", "g.cpp"}


def test_a_test_that_calls_the_op_is_reported_and_left_alone(tmp_path):
    files = {"src/helper.h": HELPER_H, "src/helper.cpp": HELPER_CPP}
    files["src/a.cpp"] = op("a", "dense(x);", ["helper.h"])
    files["tests/check.cpp"] = "#include <ATen/ATen.h>\nint main() { dense(at::ones({1})); }\n"
    files["tools/serve.cpp"] = "#include <ATen/ATen.h>\n#include <absent.h>\nint main() {}\n"
    outcome = preview(tmp_path, files)
    assert (changed(outcome), outcome.blockers) == (
        {"src/a.cpp", "src/helper.cpp", "src/helper.h"},
        (),
    )
    assert [m.path for m in outcome.messages if m.rule == "outside-caller"] == ["tests/check.cpp"]


def test_vendored_and_ignored_code_is_left_alone_unless_asked_for(tmp_path):
    files = {".gitignore": "/made/\n", "a.cpp": op("a")}
    files |= {"made/b.cpp": op("b"), "third_party/c.cpp": op("c")}
    harness.run(["git", "init", "-q", tmp_path])
    assert changed(preview(tmp_path, files)) == {"a.cpp"}
    asked = preview(tmp_path, files, include=("made", "third_party/*"), exclude=("a.cpp",))
    assert changed(asked) == {"made/b.cpp", "third_party/c.cpp"}


def test_a_vendored_header_that_needs_aten_blocks_and_stays(tmp_path):
    files = {
        "third_party/v.h": "#include <ATen/ATen.h>\n",
        "a.cpp": op("a", "", ["third_party/v.h"]),
    }
    outcome = preview(tmp_path, files)
    assert not outcome.changes
    assert "third_party/v.h" in outcome.blockers[0].text


def test_after_partial_and_a_persons_edit_a_second_run_finishes(tmp_path):
    source = harness.make_project(tmp_path, {"a.cpp": op("a", BLOCKER)}) / "a.cpp"
    assert harness.port(tmp_path, partial=True).blockers
    half = source.read_text()
    assert "torch::stable::Tensor a_kernel" in half
    assert "TODO(migrate): [dead-end]" in half
    source.write_text(half.replace(BLOCKER, ""))
    harness.port_cleanly(tmp_path)
    assert "migrate" not in source.read_text()
    harness.compile_stable(tmp_path)


def test_a_comment_suppresses_a_finding_but_not_the_recheck(tmp_path):
    files = {"helper.h": HELPER_H, "a.cpp": op("a", "dense(x);", ["helper.h"])}
    assert preview(tmp_path / "made", files).blockers
    files["helper.h"] = HELPER_H.replace(";", "; // migrate: ignore[missing-definition] generated")
    assert not preview(tmp_path / "made", files).blockers
    used = op("a", f"// migrate: ignore[dead-end] wishful\n  {BLOCKER}")
    assert {each.rule for each in preview(tmp_path, {"a.cpp": used}).blockers} == {"recheck"}


def test_an_ignored_rule_leaves_its_code_to_a_person(tmp_path):
    outcome = preview(
        tmp_path, {"a.cpp": op("a", "TORCH_CHECK(x.dim());")}, ignore=("torch-check",)
    )
    assert not outcome.changes
    assert "TORCH_CHECK" in outcome.blockers[0].text


def test_a_macro_that_regroups_operators_is_refused(tmp_path):
    source = "#define TWICE(t) t * 2\n" + op("a", "at::Tensor y = TWICE(x + x);")
    outcome = preview(tmp_path, {"a.cpp": source})
    assert not outcome.changes
    assert "macro" in outcome.blockers[0].text


def test_a_changed_argument_of_a_stringifying_macro_is_reported(tmp_path):
    macro = '#define NEED(t) TORCH_CHECK(t.defined(), #t " is missing")\n'
    outcome = preview(tmp_path, {"a.cpp": macro + op("a", "NEED(x.t());\n  NEED(x);")})
    assert [(m.level, m.line) for m in outcome.messages if m.rule == "stringified"] == [
        ("change", 6)
    ]
