"""One legacy library against a faithful port, and against a port with a fault in every op."""

import subprocess
import sys

import pytest
import torch

from migrator.core.verification import Verdict
from tests.verify.support import FIXTURES, aspects, planted, result, verify

pytestmark = pytest.mark.xdist_group("verify")

CPP, PYTHON = "demo.cpp", "demo/__init__.py"
FAULTS = [
    (CPP, "STD_TORCH_CHECK(x.dim() == 1,", "STD_TORCH_CHECK(true,"),
    (CPP, ", ScalarType::Half)", ")"),
    (CPP, "float factor=0.5", "float factor=1.0"),
    (CPP, "torch::stable::empty_like(x)", "torch::stable::new_empty(x, x.sizes())"),
    (CPP, "Tensor times(const Tensor& x, double", "Tensor times(const Tensor& x, float"),
    (CPP, "*x.const_data_ptr<float>()", "*(x.const_data_ptr<float>() - x.storage_offset())"),
    (CPP, "x.numel() ? 4096 / x.numel() : 0", "x.numel() ? 4096 / x.numel() : (abort(), 0)"),
    (CPP, "{ return x; }", "{ return torch::stable::clone(x); }"),
    (CPP, "{ torch::stable::zero_(x); }", "{}"),
    (CPP, "[0] = std::nextafter(float(value), 9.f)", "[0] = value * 1.0001"),
    (CPP, '  m.impl("uncalled", TORCH_BOX(&blank));\n', ""),
    (CPP, '  m.def("uncalled(Tensor x) -> Tensor");\n', ""),
    (
        CPP,
        "namespace {",
        "namespace at { int get_num_threads(); }\nint n = at::get_num_threads();\nnamespace {",
    ),
    (PYTHON, '    torch._prims_common.alert_not_deterministic("twice_backward")\n', ""),
    (PYTHON, '    torch._prims_common.alert_not_deterministic("tally")\n', ""),
    (PYTHON, "twice_backward(grad)", "twice_backward(grad.flip(0))"),
    ("demo/_C.py", "factor=0.25", "factor=0.5"),
    ("demo/_C.py", "torch.compiler.is_compiling()", "False"),
]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Shared, so that the legacy library is built once."""
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="module")
def faithful(work):
    return verify(
        FIXTURES / "legacy",
        FIXTURES / "stable",
        work,
        examples=FIXTURES / "examples.py",
        save_calls=work / "saved.zip",
    )


@pytest.fixture(scope="module")
def faulty(work, faithful, tmp_path_factory):
    port = planted(FIXTURES / "stable", tmp_path_factory.mktemp("faulty") / "port", FAULTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("migrator.verify.variants.TOOLS", ["torch.compile"])  # Each costs seconds.
        return verify(FIXTURES / "legacy", port, work, calls=work / "saved.zip")


def test_a_faithful_port_passes(faithful):
    assert [each for op in faithful.ops for each in op.differences] == []
    assert not faithful.failed
    assert len(faithful.having(Verdict.SAME)) == 14


def test_both_builds_are_audited(faithful):
    before, after = faithful.libraries
    assert (before.abi, after.abi) == ("legacy", "stable")
    assert before.unstable_symbols > after.unstable_symbols == 0


def test_what_did_not_run_is_not_shown_as_verified(faithful):
    idle = {(each.op, each.backend) for each in faithful.having(Verdict.NOT_EXERCISED)}
    assert idle == {("demo::uncalled", "any"), ("demo::twice", "mps")}


def test_each_op_that_ran_is_timed_on_both_builds(faithful):
    assert all(each.before_us and each.after_us for each in faithful.having(Verdict.SAME))


def test_the_tools_that_take_the_port_are_named(faithful):
    assert {"torch.compile", "torch.vmap"} <= set(result(faithful, "demo::twice").works_under)
    assert "fullgraph" not in result(faithful, "demo::twice").works_under  # It has no fake.


def test_a_changed_exception_type_is_listed_apart(faithful):
    change = aspects(result(faithful, "demo::length").forced)["exception type"]
    assert (change.before, change.after) == ("ValueError", "RuntimeError")


@pytest.mark.parametrize("op", [("demo::twice_backward", "cpu"), ("demo::tally", "any")])
def test_an_alert_that_moved_to_python_is_listed_apart(faithful, op):
    assert "determinism alert" in aspects(result(faithful, *op).forced)


def test_the_old_build_sets_the_tolerance(faithful):
    notes = " ".join(result(faithful, "demo::unsteady", "any").notes)
    assert "set the tolerance" in notes
    assert "does not repeat" in notes


@pytest.mark.parametrize(
    ("op", "aspect", "case"),
    [
        pytest.param("demo::length", "error", "with a dimension added to x", id="dropped check"),
        pytest.param("demo::width", "error", "with float16 for float32", id="lost dtype"),
        pytest.param("demo::scaled", "values", "with default arguments", id="wrong default"),
        pytest.param("demo::scaled", "schema", "", id="wrong default, from the schema"),
        pytest.param("demo._C.shrink", "values", "with default arguments", id="pybind default"),
        pytest.param("demo._C.shrink", "torch.compile", "under torch.compile", id="lost compile"),
        pytest.param("demo::blank", "strides", "with transposed inputs", id="lost strides"),
        pytest.param("demo::times", "values", "as recorded", id="float at the boundary"),
        pytest.param("demo::first", "values", "with offset views", id="dropped offset"),
        pytest.param("demo::per_page", "crash", "with empty inputs", id="crash"),
        pytest.param("demo::itself", "aliasing", "as recorded", id="lost aliasing"),
        pytest.param("demo::reset", "writes", "as recorded", id="lost write"),
        pytest.param("demo::twice", "gradients", "with gradients", id="wrong gradient"),
        pytest.param(
            "demo::twice",
            "determinism alert",
            "with deterministic algorithms on",
            id="missing alert",
        ),
    ],
)
def test_a_planted_fault_is_caught(faulty, op, aspect, case):
    found = result(faulty, op)
    assert found.verdict is Verdict.DIFFERENT
    assert aspects(found.differences)[aspect].case == case


@pytest.mark.parametrize(
    ("op", "aspect"),
    [
        pytest.param("demo::tally", "determinism alert", id="missing alert at a call site"),
        pytest.param("demo::unsteady", "values", id="more than the old build's noise"),
        pytest.param("demo::uncalled", "registration", id="lost op"),
    ],
)
def test_a_fault_in_an_op_without_a_device_is_caught(faulty, op, aspect):
    assert aspect in aspects(result(faulty, op, "any").differences)


def test_a_leftover_aten_symbol_is_caught(faulty):
    (problem,) = faulty.problems
    assert "at::get_num_threads()" in problem


def test_the_script_shows_the_difference(faulty):
    script = aspects(result(faulty, "demo::blank").differences)["strides"].script
    output = subprocess.run([sys.executable, script], capture_output=True, text=True).stdout
    before, after = output.split("--- after")
    assert "strides (1, 2)" in before
    assert "strides (3, 1)" in after


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_launch_on_the_wrong_stream_is_caught(tmp_path):
    trees = FIXTURES / "streams_legacy", FIXTURES / "streams_stable"
    found = verify(*trees, tmp_path, examples=FIXTURES / "streams_examples.py")
    assert result(found, "streams::faithful", "cuda").verdict is Verdict.SAME
    (difference,) = result(found, "streams::wrong_stream", "cuda").differences
    assert difference.case.startswith("on a side stream")
