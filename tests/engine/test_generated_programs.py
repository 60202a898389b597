"""Random programs print the same before and after the port, which runs under ASan and UBSan.

With `PLANTED_FAULTS=1`, each rule that they guard is also switched off in turn, to show that the
programs notice.
"""

import os
import subprocess

import pytest

from tests import harness
from tests.idioms.programs import COMMENTS, program

pytestmark = pytest.mark.xdist_group("generated_programs")
SOURCE = program(seed=int(os.environ.get("PROGRAM_SEED", "7")))
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
# The build takes a branch that the port was not told about.
BUILD = ("-fopenmp", "-DFLAVOUR=2")


def output_of(root, standard, *flags):
    code = harness.compile_object(root / "program.cpp", *BUILD, *flags, standard=standard)
    folder = harness.TORCH / "lib"
    libraries = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-ltorch_cpu", "-lc10"]
    (root / "main.c").write_text("void print_all(void);\nint main(void) { print_all(); }\n")
    harness.run(
        ["g++", code, "-x", "c", root / "main.c", *BUILD, *flags, *libraries, "-o", root / "main"]
    )
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0", "OMP_NUM_THREADS": "3"}
    done = subprocess.run([root / "main"], capture_output=True, text=True, env=environment)
    failure = [f"exit {done.returncode}: {done.stderr[-3000:]}"] if done.returncode else []
    return done.stdout.splitlines() + failure


def project(folder):
    return harness.make_project(folder, {"program.cpp": SOURCE.encode()})


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    lines = output_of(project(tmp_path_factory.mktemp("legacy")), "c++20")
    assert lines[-1] == "finished"
    return lines


def test_the_ported_program_prints_the_same(expected, tmp_path):
    harness.port_cleanly(project(tmp_path))
    for comment in COMMENTS:
        assert (tmp_path / "program.cpp").read_text().count(comment) == SOURCE.count(comment)
    assert output_of(tmp_path, "c++17", *SANITIZERS) == expected


@pytest.mark.skipif(not os.environ.get("PLANTED_FAULTS"), reason="set PLANTED_FAULTS=1; it is slow")
@pytest.mark.parametrize("rule", ["moved-tensor", "undefined-tensor", "catch-clause"])
def test_the_program_notices_a_missing_rule(expected, tmp_path, rule):
    outcome = harness.port(project(tmp_path), ignore=(rule,))
    assert not outcome.blockers
    assert output_of(tmp_path, "c++17", *SANITIZERS) != expected
