"""What cannot move to Python is one finding, and what cannot have a fake gets none."""

import pytest

from tests import harness

pytestmark = pytest.mark.xdist_group("lift_refusals")

LOADER = 'import torch\n\ntorch.ops.load_library("_C.so")\n'
HEAD = """\
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/library.h>
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;
int calls;
#ifdef WIDE
#define LANES 64
#else
#define LANES 32
#endif
void refill(at::Tensor& x) { x = at::ones({*x.data_ptr<int64_t>()}); }
"""
FUNCTION = """
struct F_{name} : torch::autograd::Function<F_{name}> {{
  static at::Tensor forward(AutogradContext* ctx, std::optional<at::Tensor> b, at::Tensor x) {{
    return x * 2;
  }}
  static variable_list backward(AutogradContext* ctx, variable_list grads) {{
    auto g = grads[0];
    {statement} // {name}
    return {{at::Tensor(), g}};
  }}
}};
TORCH_LIBRARY_FRAGMENT(demo, m) {{
  m.def("{name}", [](at::Tensor x) {{ return F_{name}::apply(std::nullopt, x); }});
}}
"""
# Statements that neither Python nor an op can run.
UNLIFTABLE = {
    "pointer": ('ctx->saved_data["first"] = g.data_ptr<float>()[0];', "the operator `[]`"),
    "global": ("if (calls) ctx->set_materialize_grads(false);", "`calls`"),
    "built": ('ctx->saved_data["lanes"] = LANES;', "the build decides"),
    "computed_name": ("g = g * ctx->saved_data[std::to_string(2)].toInt();", "no plain string"),
    "whole_list": ("for (auto& each : grads) each.data_ptr<float>()[0] = 1;", "the operator `[]`"),
    "borrowed": ("float one = 1; g = at::from_blob(&one, {1});", "the operator `&`"),
}


def functions(names):
    parts = (FUNCTION.format(name=name, statement=UNLIFTABLE[name][0]) for name in names)
    return {"pkg/__init__.py": LOADER, "ops.cpp": HEAD + "".join(parts)}


def test_each_function_has_one_finding_at_the_statement_that_stops_it(tmp_path):
    files = functions(UNLIFTABLE)
    outcome = harness.port(harness.make_project(tmp_path, files))
    lines = files["ops.cpp"].split("\n")
    found = {lines[x.line - 1].rpartition("// ")[2]: x.text for x in outcome.blockers}
    assert len(outcome.blockers) == len(UNLIFTABLE) and outcome.changes == ()
    for name, (_, reason) in UNLIFTABLE.items():
        assert reason in found[name]


def test_a_blocker_in_a_statement_that_stays_in_cpp_is_at_its_own_line(tmp_path):
    statement = "if (g.storage().use_count() > 1) g = g.clone();"
    text = HEAD + FUNCTION.format(name="kept", statement=statement)
    files = {"pkg/__init__.py": LOADER, "ops.cpp": text}
    outcome = harness.port(harness.make_project(tmp_path, files))
    assert {text.split("\n")[x.line - 1].strip() for x in outcome.blockers} == {
        f"{statement} // kept"
    }
    assert outcome.changes == ()


def test_a_source_that_does_not_parse_is_the_only_blocker_of_a_function(tmp_path):
    text = HEAD + "at::Tensor far(at::Tensor);" + FUNCTION.format(name="f", statement="g = far(g);")
    far = "#include <ATen/ATen.h>\n#include <absent.h>\nat::Tensor far(at::Tensor x) { return x; }"
    files = {"pkg/__init__.py": LOADER, "ops.cpp": text, "far.cpp": far}
    outcome = harness.port(harness.make_project(tmp_path, files), "f")
    assert [(x.path, x.rule) for x in outcome.blockers] == [("far.cpp", "parse")]
    assert outcome.changes == ()


def test_a_check_of_needs_input_grad_is_reported(tmp_path):
    statement = 'TORCH_CHECK(!ctx->needs_input_grad(0), "none for b");'
    text = HEAD + FUNCTION.format(name="strict", statement=statement)
    outcome = harness.port(
        harness.make_project(tmp_path, {"pkg/__init__.py": LOADER, "ops.cpp": text})
    )
    (line,) = (x.line for x in outcome.messages if "needs_input_grad" in x.text)
    assert statement in text.split("\n")[line - 1]


def test_partial_writes_a_draft_with_the_statement_marked(tmp_path):
    outcome = harness.port(harness.make_project(tmp_path, functions(["built"])), partial=True)
    draft = (tmp_path / "pkg/_registrations.py").read_text()
    compile(draft, "draft", "exec")
    assert "= LANES\n        raise NotImplementedError(" in draft
    assert "autograd::" not in (tmp_path / "ops.cpp").read_text()
    assert [blocker.rule for blocker in outcome.blockers] == ["lift-to-python"]


KERNEL = """
static at::Tensor {name}(const at::Tensor& x) {{
  auto out = at::empty_like(x);
  {statements}
  return out;
}}
TORCH_LIBRARY_FRAGMENT(demo, m) {{ m.def("{name}(Tensor x) -> Tensor"); }}
TORCH_LIBRARY_IMPL(demo, CPU, m) {{ m.impl("{name}", &{name}); }}
"""
NO_FAKE = {
    "counted": "int n = 0; while (x.data_ptr<float>()[n] > 0) ++n; out = out.narrow(0, 0, n);",
    "by_item": "out = at::empty({x.max().item<int64_t>()}, x.options());",
    "through_copy": "auto same = out; same.resize_({*x.data_ptr<int64_t>()});",
    "by_reference": "auto s = x.sizes().vec(); for (auto& n : s) n *= 2; out = x.new_empty(s);",
    "by_helper": "refill(out);",
    "returns_input": "if (x.numel() == 0) return x.contiguous();",
    "writes_input": "x.data_ptr<float>()[0] = 1;",
    "stateful": "out.fill_(++calls);",
    "tracked": "out = x.exp();",
    "draws": "out.uniform_();",
    "by_the_build": "out = at::empty({LANES}, x.options());",
}


def test_no_fake_is_guessed_and_the_projects_own_stays(tmp_path):
    kernels = NO_FAKE | {"has_one": "", "plain": "if (x.data_ptr<float>()[0] > 0) return out;"}
    source = "".join(KERNEL.format(name=name, statements=x) for name, x in kernels.items())
    own = LOADER + 'torch.library.register_fake("demo::has_one", torch.empty_like)\n'
    head = "".join(line for line in HEAD.splitlines(keepends=True) if "autograd" not in line)
    files = {"pkg/__init__.py": own, "ops.cpp": head + source}
    outcome = harness.port_cleanly(harness.make_project(tmp_path, files))
    notes = [x.text for x in outcome.messages if (x.rule, x.level) == ("fake-kernel", "note")]
    assert {text.split()[0] for text in notes} == {f"demo::{name}" for name in NO_FAKE}
    written = (tmp_path / "pkg/_registrations.py").read_text()
    assert written.count("register_fake") == 1 and '"demo::plain"' in written


def test_an_op_that_only_applies_a_function_is_blocked_by_the_kernel_it_calls(tmp_path):
    schemas = """
        #include <torch/library.h>
        TORCH_LIBRARY(demo, m) {
          m.def("twice(Tensor x) -> Tensor");
          m.def("inner(Tensor x) -> Tensor");
        }
    """
    kernels = """
        #include <torch/torch.h>
        using namespace torch::autograd;
        at::Tensor inner(const at::Tensor& x) { return x * x.is_nested(); }
        struct Twice : Function<Twice> {
          static at::Tensor forward(AutogradContext*, const at::Tensor& x) { return x * 2; }
          static variable_list backward(AutogradContext*, variable_list g) { return {g[0] * 2}; }
        };
        at::Tensor twice(const at::Tensor& x) { return Twice::apply(x); }
        TORCH_LIBRARY_IMPL(demo, CompositeImplicitAutograd, m) { m.impl("twice", twice); }
        TORCH_LIBRARY_IMPL(demo, CPU, m) { m.impl("inner", inner); }
    """
    files = {"pkg/__init__.py": LOADER, "schemas.cpp": schemas, "kernels.cpp": kernels}
    outcome = harness.port(harness.make_project(tmp_path, files))
    (blocker,) = outcome.blockers
    assert "is_nested" in blocker.text and outcome.changes == ()
    assert {x.op for x in outcome.ops if blocker in x.blockers} == {"demo::twice", "demo::inner"}
