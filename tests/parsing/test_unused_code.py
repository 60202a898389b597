"""A macro or a template blocks only the sources that use it."""

from tests import harness
from tests.engine.sources import op, states
from tests.parsing.projects import DEAD_END, of_rule, planned, written

GUARD = "#pragma once\n#include <ATen/ATen.h>\n"


def test_what_nothing_uses_is_switched_off(tmp_path):
    header = GUARD + (
        "#define ON_MLU(x) \\\n  (x.device().type() == at::kMLU)\n"
        "#define BOTH_ON_MLU(x, y) (ON_MLU(x) && ON_MLU(y))\n"
        "template <typename K>\nc10::Dict<K, at::Tensor> table() { return {}; }\n"
        "template <typename K>\nstruct Cache {\n  c10::List<K> keys;\n};\n"
        "template <typename K> int64_t fine(const at::Tensor& x) { return x.dim(); }\n"
        f"inline void idle(const at::Tensor& x) {{ {DEAD_END} }}\n"
        "struct Used {\n  template <class K> void keep(c10::List<K> keys) {}\n};\n"
        "template <class K> using Keys = c10::List<K>;\n"
    )
    root = harness.make_project(tmp_path, {"a.cpp": op("a", "", ["u.h"]), "u.h": header})
    outcome = harness.port_cleanly(root)
    assert [message.line for message in of_rule(outcome, "unused-code")] == [3, 6, 8, 13, 15, 17]
    harness.compile_stable(root)


def test_a_macro_blocks_only_the_source_that_expands_it(tmp_path):
    header = f"#define USES(x) c10::Dict<int64_t, double> d; {DEAD_END}\n"
    files = {"a.cpp": op("a", "", ["u.h"]), "b.cpp": op("b", "USES(x)", ["u.h"]), "u.h": header}
    assert states(planned(tmp_path, files)) == {"a": "automatic", "b": "blocked"}


def test_a_template_is_ported_by_the_source_that_instantiates_it(tmp_path):
    header = GUARD + "template <class N> at::Tensor blank(N n) { return at::zeros({n}); }\n"
    files = {
        "a.cpp": op("a", "", ["u.h"]),
        "b.cpp": op("b", "blank(x.numel());", ["u.h"]),
        "u.h": header,
    }
    outcome = planned(tmp_path, files, "a")
    assert not outcome.blockers
    assert " at::zeros" not in written(outcome, "u.h")
    assert "at::Tensor" not in written(outcome, "b.cpp")


def test_a_macro_that_another_source_ports_is_not_called_unused(tmp_path):
    header = GUARD + "#define RANK(t) t.ndimension()\n"
    files = {"a.cpp": op("a", "", ["u.h"]), "b.cpp": op("b", "RANK(x);", ["u.h"]), "u.h": header}
    outcome = planned(tmp_path, files)
    assert "t.dim()" in written(outcome, "u.h")
    assert not of_rule(outcome, "untyped")
