"""Which differences fail a run, which are forced, and which say nothing."""

import pytest
import torch

from migrator.verify.compare import Tolerance, compare
from migrator.verify.messages import Rewordings
from migrator.verify.observation import Observation
from migrator.verify.schemas import serves_the_same_calls, without_result_names

EXACT = Tolerance(0.0, {})
API_FAILURE = 'torch_call_dispatcher("aten::sum", "", stack) API call failed at /t/ops.h, line 9'
CRASH = Observation(crash="Segmentation fault")


def returning(*values, dtype=torch.float32):
    return Observation(
        {"result": {"type": "Tensor"}}, {"result": torch.tensor(values, dtype=dtype)}
    )


def raising(message, kind="RuntimeError"):
    return Observation(error=message, error_type=kind, phase="call")


@pytest.fixture
def judged(tmp_path):
    (tmp_path / "op.cpp").write_text('TORCH_CHECK(dim < 2, "dim must be below two, got ", dim);')

    def judge(old, new, misfit=False, tolerance=EXACT):
        found = compare(old, new, misfit, tolerance, Rewordings(tmp_path))
        return "different" if found.differences else "forced" if found.forced else "same"

    return judge


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("bad size 3", "check, /a b/op.cpp:12, bad size 3", "same"),
        ("bad size 3", "operator(), csrc/op.cu:12, bad size 3", "same"),
        ("bad size 3", "check, op.cpp:12, bad size 4", "different"),
        ("sizes [2, 3]", "check, op.cpp:12, sizes 2, 3", "different"),
        ("out of range", f"out of range (originally from {API_FAILURE})", "same"),
        ("out of range", API_FAILURE, "forced"),
        ("dim must be below two, got 5", API_FAILURE, "different"),
        ("Expected n > 0 to be true, but got false.", "check, op.cpp:12, ", "forced"),
        ("bad size 3", "check, op.cpp:12, ", "different"),
        ("f(): incompatible function arguments.", "ns::f() Expected a value of type", "forced"),
    ],
)
def test_messages_are_compared_less_what_torch_adds(judged, old, new, verdict):
    assert judged(raising(old), raising(new)) == verdict


def test_only_a_change_to_runtime_error_is_forced(judged):
    assert judged(raising("x", "IndexError"), raising("x")) == "forced"
    assert judged(raising("x"), raising("x", "ValueError")) == "different"


def test_a_crash_counts_against_the_new_build_only(judged):
    assert judged(returning(1), CRASH) == "different"
    assert judged(CRASH, CRASH) == judged(CRASH, returning(1)) == "same"


def test_arguments_that_do_not_fit_show_only_whether_a_check_was_kept(judged):
    assert judged(returning(1), returning(2), misfit=True) == "same"
    assert judged(returning(1), CRASH, misfit=True) == "same"
    assert judged(raising("x"), CRASH, misfit=True) == "different"
    assert judged(raising("x"), returning(1), misfit=True) == "different"


def test_values_must_match_to_the_last_bit_unless_the_old_build_varies(judged):
    old, new = returning(1.0), returning(1.0 + 2**-23)
    assert judged(old, new) == "different"
    assert judged(old, new, tolerance=Tolerance(0.0, {torch.float32: 1e-7})) == "same"
    assert judged(old, new, tolerance=Tolerance(1e-6, {})) == "same"


def test_no_tolerance_applies_to_integers(judged):
    old, new = (returning(value, dtype=torch.int64) for value in (2**53 + 1, 2**53))
    assert judged(old, new, tolerance=Tolerance(0.5, {})) == "different"


def test_nan_equals_only_nan(judged):
    nan, loose = float("nan"), Tolerance(0.5, {})
    assert judged(returning(nan, 0, torch.inf), returning(nan, 0, torch.inf)) == "same"
    assert judged(returning(1, nan), returning(1, 1), tolerance=loose) == "different"
    assert judged(returning(1, torch.inf), returning(9, torch.inf), tolerance=loose) == "different"


def test_unset_memory_does_not_loosen_the_check_of_other_values(judged):
    old = returning(1.0, float("nan"))
    old.measure_against([returning(1.0, 1e16)])
    assert old.noise == {}
    assert judged(old, returning(1.0, 7.0)) == "same"
    assert judged(old, returning(1.001, 7.0)) == "different"


@pytest.mark.parametrize(
    ("new", "serves"),
    [
        ("f(Tensor(a!) x, Tensor(b!) y, SymInt n=2) -> ()", True),
        ("f(Tensor x, Tensor(b!) y, SymInt n=2, bool deterministic_algorithms=False) -> ()", True),
        ("f(Tensor x, Tensor y, SymInt n=2) -> ()", False),
        ("f(Tensor x, Tensor(b!) y, int n=2) -> ()", False),
        ("f(Tensor x, Tensor(b!) y, SymInt n=3) -> ()", False),
        ("f(Tensor z, Tensor(b!) y, SymInt n=2) -> ()", False),
    ],
)
def test_a_schema_may_gain_only_a_write_mark_or_the_determinism_flag(new, serves):
    assert (
        serves_the_same_calls("ns::f(Tensor x, Tensor(b!) y, SymInt n=2) -> ()", f"ns::{new}")
        is serves
    )


def test_the_numbers_of_inferred_results_are_no_difference():
    inferred = "ns::f(Tensor _0) -> (Tensor _0, int _1)"
    assert without_result_names(inferred) == "ns::f(Tensor _0) -> (Tensor, int)"


@pytest.mark.parametrize(("misfit", "verdict"), [(False, "different"), (True, "forced")])
def test_a_lost_type_error_fails_only_a_call_that_was_made(judged, misfit, verdict):
    refusal = raising("f(): incompatible function arguments. Supported: ...", "TypeError")
    assert judged(refusal, raising("f() Expected a value of type 'Tensor'"), misfit) == verdict
