"""Runs that cannot go the usual way. Their libraries use no torch header, so they build at once."""

import pytest

from migrator.cli import main
from migrator.core.errors import MigrateError
from migrator.verify.audit import audit
from migrator.verify.build import Build
from tests.verify.support import verify, write

BUILD = "c++ -shared -fPIC *.cpp -o ops.so"
GOOD, BROKEN = "int one() { return 1; }\n", "int one() { return; }\n"


@pytest.fixture
def compared(tmp_path):
    def run(before, after, build=BUILD, **options):
        write(tmp_path, {"old/op.cpp": before, "new/op.cpp": after})
        return verify(tmp_path / "old", tmp_path / "new", tmp_path / "work", build=build, **options)

    return run


def test_a_port_that_does_not_build_is_a_result(compared):
    (problem,) = compared(GOOD, BROKEN).problems
    assert "does not build after the port" in problem
    assert "op.cpp:1:" in problem


def test_a_base_that_does_not_build_is_bad_input(compared):
    with pytest.raises(MigrateError, match="does not build before the port"):
        compared(BROKEN, GOOD)


def test_a_tree_is_not_verified_against_itself(compared):
    with pytest.raises(MigrateError, match="is the same as"):
        compared(GOOD, GOOD)


def test_a_project_without_a_known_build_is_told_of_the_option(compared):
    with pytest.raises(MigrateError, match="--build COMMAND"):
        compared(GOOD, BROKEN, build=None)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    def run(after, *options):
        write(tmp_path, {"old/op.cpp": GOOD, "new/op.cpp": after})
        monkeypatch.chdir(tmp_path)
        usual = ["-C", "new", "--base", "old", "--work", "work", "--build", BUILD]
        return main(["verify", *usual, *options]), *capsys.readouterr()

    return run


def test_a_run_that_calls_nothing_is_refused_with_its_output(command):
    code, _, said = command(GOOD + "\n", "--run", "echo no tests | tr a-z A-Z")
    assert code == 2
    assert "called no op" in said
    assert "NO TESTS" in said


def test_without_calls_it_audits_and_claims_no_more(command, tmp_path):
    code, result, said = command(GOOD + "\n", "--report", "pr.md")
    assert code == 0
    assert "runs the project's own build and code" in said
    assert "No behaviour was verified" in result
    assert "| after | `ops.so` | no torch |" in (tmp_path / "pr.md").read_text()


@pytest.mark.parametrize(("format", "text"), [("json", '"failed": true'), ("github", "::error ")])
def test_a_failure_exits_1_in_every_format(command, format, text):
    code, result, _ = command(BROKEN, "--format", format)
    assert code == 1
    assert text in result


@pytest.mark.parametrize(
    "options",
    [
        ("--examples", "missing.py"),
        ("--calls", "missing.zip"),
        ("--save-calls", "missing/calls.zip"),
        ("--report", "report.pdf"),
        ("--tolerance", "nan"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_built(command, tmp_path, options):
    assert command(BROKEN, *options)[0] == 2
    assert not (tmp_path / "work/before").exists()


def test_only_what_changed_is_built_again_and_never_in_the_project(compared, tmp_path):
    counted = f"echo >> {tmp_path}/builds; {BUILD}"
    compared(GOOD, BROKEN, build=counted)
    compared(GOOD, BROKEN, build=counted)
    assert (tmp_path / "builds").read_text() == "\n" * 3
    compared(GOOD + "\n", BROKEN, build=counted)
    assert (tmp_path / "builds").read_text() == "\n" * 5
    assert [path.name for path in (tmp_path / "old").iterdir()] == ["op.cpp"]


LEGACY = "namespace torch { struct Library { Library(); }; }\ntorch::Library legacy;\n"
PORTED = 'extern "C" int aoti_torch_library_def();\nint ported = aoti_torch_library_def();\n'
LEFTOVER = "namespace at { int get_num_threads(); }\nint threads = at::get_num_threads();\n"


@pytest.mark.parametrize(("ported", "leftovers"), [(PORTED, 0), (PORTED + LEFTOVER, 1)])
def test_a_half_ported_library_passes_only_if_each_file_is_of_one_form(tmp_path, ported, leftovers):
    write(tmp_path, {"sources/legacy.cpp": LEGACY, "sources/ported.cpp": ported})
    build = Build("after", tmp_path / "after")
    build.make(tmp_path / "sources", "c++ -c -fPIC *.cpp && c++ -shared *.o -o ops.so")
    [library], found = audit(build)
    assert library.abi == "mixed"
    assert [text.split()[0] for text in found] == ["ported.o"] * leftovers
