"""Builds one project before and after its port, and compares what alerts and what is chosen."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests import harness

pytestmark = pytest.mark.xdist_group("determinism_behaviour")

FIXTURES = Path(__file__).parent / "fixtures"


def observed(package):
    environment = {**os.environ, "PYTHONPATH": str(package)}
    command = [sys.executable, FIXTURES / "observe.py"]
    output = subprocess.check_output(command, env=environment, stderr=subprocess.STDOUT, text=True)
    return re.findall(r"^case .*|Warning: .*(?= does not have)", output, re.MULTILINE)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    root = shutil.copytree(FIXTURES / "behaviour", tmp_path_factory.mktemp("ported") / "demo")
    harness.port_cleanly(root)
    command = [sys.executable, "setup.py", "-q", "bdist_wheel"]
    harness.run(command, cwd=root, env={**os.environ, "MAX_JOBS": "1"})
    return next(root.glob("dist/*.whl"))


def test_the_projects_own_build_gives_a_stable_abi3_wheel(wheel, tmp_path):
    assert "-cp310-abi3-" in wheel.name
    zipfile.ZipFile(wheel).extractall(tmp_path)
    assert harness.unstable_symbols(tmp_path / "demo/_C.abi3.so") == []


def test_the_port_alerts_and_chooses_exactly_as_the_legacy_code_does(wheel, tmp_path):
    legacy = shutil.copytree(FIXTURES / "behaviour", tmp_path / "legacy")
    # As one translation unit, which reads ATen's headers once.
    (legacy / "both.cpp").write_text('#include "csrc/ops.cpp"\n#include "csrc/steps.cpp"\n')
    harness.link(
        [harness.compile_object(legacy / "both.cpp", standard="c++20")], legacy / "demo/_C.so"
    )
    zipfile.ZipFile(wheel).extractall(tmp_path / "ported")

    before = observed(legacy)

    assert observed(tmp_path / "ported") == before
    assert len({line for line in before if line.startswith("Warning")}) == 6
    chosen = [line.rpartition(" ")[2] for line in before if line.startswith("case choose [1] 2")]
    assert chosen == ["[-2.0]", "[2.0]", "[12.0]"]
