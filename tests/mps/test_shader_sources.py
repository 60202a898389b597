"""Shaders from files, a .metallib, parts and literals each end in a header of the op's own."""

import shutil
from pathlib import Path

import pytest

from migrator.api.metal import embedded_shaders, read_shader
from tests import harness
from tests.mps.tensors import assert_equal, view

pytestmark = pytest.mark.xdist_group("standin")

FIXTURE = Path(__file__).parent / "fixtures" / "sources"


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    root = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("sources") / "project")
    harness.port_cleanly(root)
    return root


@pytest.fixture(scope="module")
def ops(standin, ported, tmp_path_factory):
    """Built with no .metal file in reach."""
    root = shutil.copytree(ported, tmp_path_factory.mktemp("built") / "project")
    shutil.rmtree(root / "metal")
    return harness.load(harness.build_stable(root), "sources")


def shader_in(header):
    (string,) = embedded_shaders(header.read_text())
    return string.source


@pytest.mark.parametrize(
    ("op", "arguments", "reference"),
    [
        ("negate", (), lambda y: -y),
        ("square", (), lambda y: y * y),
        ("step", (False,), lambda y: y + 1),
        ("step", (True,), lambda y: y + 10),
        ("halve", (False,), lambda y: y / 2),
        ("halve", (True,), lambda y: y * 0),
    ],
)
def test_the_op_runs_from_its_header(ops, op, arguments, reference):
    y = view(5)
    getattr(ops, op)(y, *arguments)
    assert_equal(y, reference(view(5)))


def test_each_header_holds_its_ops_kernels_and_what_they_reach(ported):
    shaders = {file.stem: shader_in(file) for file in ported.glob("src/*_metal_shader.h")}
    assert {name: read_shader(text).kernels for name, text in shaders.items()} == {
        "negate_metal_shader": ["negate"],
        "square_metal_shader": ["square"],
        "step_metal_shader": ["add_one", "add_ten"],
        "halve_metal_shader": ["halve"],
        "halve_2_metal_shader": ["clear"],
    }
    assert "third_of" not in shaders["halve_metal_shader"]
    assert shaders["step_metal_shader"].count("// Every file has this.") == 1


def test_what_only_found_or_built_a_shader_is_gone(ported):
    assert not {"parts.h", "read_shader.h"} & {file.name for file in ported.glob("src/*")}
    assert "library_path" not in (ported / "src/step.mm").read_text()
    script = (ported / "setup.py").read_text()
    assert "xcrun" not in script and "subprocess" not in script
    assert "    def run(self):\n        super().run()\n" in script


def test_porting_one_op_leaves_the_other_ops_files_alone(tmp_path, ported):
    root = shutil.copytree(FIXTURE, tmp_path / "project")
    before = harness.snapshot(root)
    harness.port_cleanly(root, "negate")
    after = harness.snapshot(root)
    assert {path for path in before if after[path] != before[path]} <= {"src/negate.mm", "setup.py"}
    assert b"xcrun" in after["setup.py"]
    assert shader_in(root / "src/negate_metal_shader.h") == shader_in(
        ported / "src/negate_metal_shader.h"
    )
