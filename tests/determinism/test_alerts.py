"""Which backends an alert is gated on, and when it blocks."""

import ast
import itertools
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from tests import harness

pytestmark = pytest.mark.xdist_group("alerts")

ALERT = 'at::globalContext().alertNotDeterministic("pool_backward");'
SCHEMA = """
    #include <torch/library.h>
    TORCH_LIBRARY(demo, m) {
      m.def("pool_backward(Tensor grad) -> int");
    }
"""
KERNEL = """
    #include <ATen/ATen.h>
    #include <torch/library.h>
    static int64_t kernel(const at::Tensor& grad) {{
      if (grad.numel() == 0) {{
        return 0;
      }}
      {alert}
      return 1;
    }}
    TORCH_LIBRARY_IMPL(demo, {key}, m) {{
      m.impl("pool_backward", &kernel);
    }}
"""
BACKWARD = """
    from torch import ops

    def backward(ctx, grad_output):
        return ops.demo.pool_backward(grad_output.contiguous())
"""
THREE_BACKENDS = {
    "pool.cpp": SCHEMA,
    "pool_cpu.cpp": KERNEL.format(alert="", key="CPU"),
    "pool.cu": KERNEL.format(alert=f"// Bins overlap (often).\n      {ALERT}", key="CUDA"),
    "pool.mm": KERNEL.format(alert=f"// Bins overlap (often).\n      {ALERT}", key="MPS"),
    "pkg/pool.py": BACKWARD,
    "tests/test_pool.py": BACKWARD,
}


def alerting_devices(root, numel=1):
    """Runs the Python backward with a stand-in for torch."""
    tree = ast.parse((root / "pkg/pool.py").read_text())
    assert "import torch" in map(ast.unparse, tree.body)
    devices = []
    for device in ("cpu", "cuda", "mps"):
        names = {"torch": MagicMock(), "ops": MagicMock()}
        exec(ast.unparse(tree.body[-1]), names)
        grad = MagicMock(device=SimpleNamespace(type=device), numel=lambda: numel)
        names["backward"](None, grad)
        devices += [device] * names["torch"]._prims_common.alert_not_deterministic.call_count
    return devices


def test_the_gate_widens_with_each_ported_backend(tmp_path):
    steps, once = (harness.make_project(tmp_path / x, THREE_BACKENDS) for x in ("steps", "once"))
    for backend, expected in [("cpu", []), ("cuda", ["cuda"]), ("mps", ["cuda", "mps"])]:
        assert not harness.port(steps, "pool", backends=(backend,)).blockers
        unchanged = (steps / "pkg/pool.py").read_text() == (once / "pkg/pool.py").read_text()
        assert ([] if unchanged else alerting_devices(steps)) == expected
    outcome = harness.port_cleanly(once, "pool")

    assert harness.snapshot(steps) == harness.snapshot(once)
    assert alerting_devices(once, numel=0) == []
    assert [name for name, x in harness.snapshot(once).items() if b"overlap" in x] == [
        "pkg/pool.py"
    ]
    assert (once / "pkg/pool.py").read_text().count("# Bins overlap (often).\n") == 1
    assert "alert" not in (once / "tests/test_pool.py").read_text()
    assert any("direct call" in each.text for each in outcome.messages if each.level == "change")


OP = """
    #include <ATen/core/Tensor.h>
    #include <ATen/Context.h>
    #include <torch/library.h>
    bool guess();
    static int64_t kernel(const at::Tensor& x, int64_t mode) {{
    {body}
      return 1;
    }}
    TORCH_LIBRARY_FRAGMENT(demo, m) {{
      m.def("{name}(Tensor x, int mode) -> int", &kernel);
    }}
"""
CALL = "import torch\ndef f(x, mode):\n    return torch.ops.demo.{name}(x, mode)\n"
UNMOVABLE = {
    "unknown_condition": (f"if (guess()) {ALERT}", CALL, "`guess`"),
    "unknown_exit": (f"if (x.item<int>()) return 0;\n{ALERT}", CALL, "item`"),
    "reassigned": (f"if (x.dim()) mode += 1;\nif (mode > 2) {ALERT}", CALL, "`mode`"),
    "switched": (f"switch (mode) {{ case 1: {ALERT} case 2: ; mode++; }}", CALL, "`switch`"),
    "build_switch": (f"#ifndef ORDERED\n{ALERT}\n#endif", CALL, "#ifndef ORDERED"),
    "later": (f"auto warn = [] {{ {ALERT} }};\nif (mode) warn();", CALL, "called later"),
    "loop_exit": (f"while (guess()) if (mode) return 0;\n{ALERT}", CALL, "earlier loop"),
    "exit_switch": (f"#ifdef FAST\nif (x.dim()) return 0;\n#endif\n{ALERT}", CALL, "an #if"),
    "never_called": (ALERT, "", "no Python backward"),
    "handed_on": (ALERT, "import torch\nf = wrap(torch.ops.demo.{name})\n", "does with"),
    "in_lambda": (ALERT, "import torch\nf = lambda x: torch.ops.demo.{name}(x, 1)\n", "around the"),
    "broken_python": (ALERT, CALL + "print 'old'\n", "does not parse"),
}


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    files = {}
    for name, (body, python, _) in UNMOVABLE.items():
        files[f"{name}.cpp"] = OP.format(name=name, body=body)
        files[f"{name}.py"] = python.format(name=name)
    return harness.port(harness.make_project(tmp_path_factory.mktemp("refused"), files))


@pytest.mark.parametrize("name", UNMOVABLE)
def test_an_alert_that_cannot_move_blocks_its_op(refused, name):
    (blocker,) = [each for each in refused.blockers if each.path == f"{name}.cpp"]
    assert blocker.rule == "determinism-alert" and UNMOVABLE[name][2] in blocker.text
    assert refused.changes == ()


def test_partial_keeps_an_alert_that_has_nowhere_to_go(tmp_path):
    harness.make_project(tmp_path, {"op.cpp": OP.format(name="op", body=ALERT)})
    assert harness.port(tmp_path, partial=True).changes
    assert ALERT in (tmp_path / "op.cpp").read_text()


def test_a_test_for_emptiness_that_cannot_be_restated_is_reported(tmp_path):
    body = f"if (x.nonzero().numel() == 0) return 0;\n{ALERT}"
    files = {"op.cpp": OP.format(name="op", body=body), "op.py": CALL.format(name="op")}
    outcome = harness.port_cleanly(harness.make_project(tmp_path, files))
    assert any(
        "alerts even if `x.nonzero().numel() == 0`" in each.text for each in outcome.messages
    )


CONVERSIONS = {
    "narrowed": ("const int extra = ratio;\nif (extra > 0)", lambda n, ratio: ratio >= 1),
    "truncated": ("if (n / 2 == 0)", lambda n, ratio: abs(n) < 2),
    "remainder": ("if (n % 2 == 1)", lambda n, ratio: n > 0 and n % 2 == 1),
    "unsigned": ("if (size_t(n) > 2)", lambda n, ratio: n < 0 or n > 2),
    "single": ("float r = ratio;\nif (r > 0.1)", lambda n, ratio: ratio >= 0.1),
    "switched": (
        "switch (n) { case 1: case 2: return 0; default: break; }",
        lambda n, ratio: n not in (1, 2),
    ),
    "updated": ("n += 2;\nif (n > 0)", lambda n, ratio: n > -2),
    "macro": ("#define SKIP(c) if (c) return 0\nSKIP(n);", lambda n, ratio: n == 0),
}


def test_a_condition_keeps_the_conversions_of_cpp(tmp_path):
    source, python = OP[: OP.index("    bool guess")], "import torch\n"
    for name, (condition, _) in CONVERSIONS.items():
        source += f"""int64_t {name}_op(int64_t n, double ratio) {{
            {condition}\n{ALERT}\nreturn 1; }}
            TORCH_LIBRARY_FRAGMENT(demo, m) {{ m.def("{name}_op", &{name}_op); }}\n"""
        python += f"def {name}_op(n, ratio):\n    return torch.ops.demo.{name}_op(n, ratio)\n"
    harness.port_cleanly(harness.make_project(tmp_path, {"op.cpp": source, "op.py": python}))
    names = {}
    exec((tmp_path / "op.py").read_text().replace("import torch", ""), names)
    for name, (_, expected) in CONVERSIONS.items():
        for n, ratio in itertools.product(range(-3, 4), (0.05, 0.1, 0.5, 1.0)):
            torch = names["torch"] = MagicMock()
            names[f"{name}_op"](n, ratio)
            assert torch._prims_common.alert_not_deterministic.called == expected(n, ratio), name
