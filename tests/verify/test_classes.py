"""Constructors, methods, enums and Python types, and an op that differs from itself."""

import shlex
import subprocess
import sys
import sysconfig

import pytest

from migrator.core.errors import MigrateError
from migrator.core.verification import Verdict
from tests import harness
from tests.verify.support import FIXTURES, aspects, planted, result, verify

pytestmark = pytest.mark.xdist_group("verify-classes")

PROJECT = FIXTURES / "classes"
INCLUDES = [f"-I{harness.TORCH / 'include'}", f"-I{sysconfig.get_path('include')}"]
BUILD = shlex.join(
    ["c++", "-std=c++17", "-shared", "-fPIC", *INCLUDES, "shapes.cpp", "-oshapes.so"]
)
FAULTS = [
    ("shapes.cpp", "items.at(0) + items.at(1)", "items.at(0) + items.at(1) / scale"),
    ("shapes.cpp", "py::make_tuple(window.items.size())", "std::vector{window.items.size()}"),
    ("shapes.cpp", "[](int number) { return number / 2;", "[](double n) { return int(n) / 2;"),
]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    work = tmp_path_factory.mktemp("classes")
    port = planted(PROJECT, work / "port", FAULTS)
    options = {"build": BUILD, "examples": PROJECT / "examples.py"}
    return verify(PROJECT, port, work / "work", pythons=(sys.executable,), **options)


def test_constructors_methods_and_fields_are_replayed(found):
    for name in ("Window", "Window.push", "Window.twice", "Window.scale.fset"):
        assert result(found, f"shapes.{name}", "any").verdict is Verdict.SAME
    assert result(found, "shapes.Window.scale.fget", "any").verdict is Verdict.NOT_EXERCISED


def test_a_method_is_replayed_on_the_state_that_earlier_calls_left(found):
    (difference,) = result(found, "shapes.Window.fold", "any").differences
    assert (difference.before, difference.after) == ("result: 17", "result: 7")
    output = subprocess.run([sys.executable, difference.script], capture_output=True, text=True)
    before, after = output.stdout.split("--- after")
    assert "result = 17" in before
    assert "result = 7" in after


def test_a_tuple_that_became_a_list_is_caught(found):
    assert "type" in aspects(result(found, "shapes.sizes", "any").differences)


def test_a_lost_type_error_is_caught(found):
    (difference,) = result(found, "shapes.half", "any").differences
    assert (difference.case, difference.after) == ("with arg0 = 0.5", "returns")


def test_a_result_that_differs_between_runs_of_the_old_build_is_unsettled(found):
    assert result(found, "shapes.process", "any").verdict is Verdict.UNSETTLED


def test_the_binary_is_replayed_under_another_python(found):
    elsewhere = {op.op: op.verdict for op in found.ops if ", torch " in op.backend}
    assert elsewhere["shapes.Window.fold"] is Verdict.SAME
    assert elsewhere["shapes.process"] is Verdict.UNSETTLED


def test_a_python_that_does_not_exist_is_refused_before_any_build(tmp_path):
    with pytest.raises(MigrateError, match="cannot be run"):
        verify(PROJECT, PROJECT, tmp_path, pythons=(tmp_path / "python",))
