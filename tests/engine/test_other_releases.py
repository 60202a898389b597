"""Porting and building with other releases' headers. `nox -s releases` fetches them."""

import shutil
from pathlib import Path

import pytest

from tests import harness
from tests.engine.test_support_header import not_under_tensor_h

ROOT = Path(__file__).parents[2]
FETCHED = sorted(ROOT.glob("build/headers/*/torch"))
MISSING = pytest.param(None, marks=pytest.mark.skip(reason="`nox -s releases` fetches the headers"))
pytestmark = pytest.mark.parametrize(
    "torch", [pytest.param(each, id=each.parent.name) for each in FETCHED] or [MISSING]
)


def sample(root):
    """Most of the host rules, and a real op with its CUDA kernel."""
    shutil.copytree(ROOT / "ops/legacy", root)
    core = (ROOT / "tests/fixtures/behaviour/core.cpp").read_text()
    return harness.make_project(root, {"csrc/core.cpp": core.replace("NAMESPACE", "core")})


def assert_stable(root, torch):
    for name in (
        "core.cpp",
        "roi_align.cpp",
        "cpu/roi_align_kernel.cpp",
        "cuda/roi_align_kernel.cu",
    ):
        assert not harness.unstable_symbols(
            harness.compile_object(root / "csrc" / name, torch=torch)
        )


def test_its_headers_give_the_same_port_and_it_builds(torch, tmp_path):
    arguments = ("op", "roi_align", "fail", "--backend", "cpu,cuda", "-C")
    here, there = sample(tmp_path / "here"), sample(tmp_path / "there")
    assert harness.migrate(*arguments, here).returncode == 0
    done = harness.migrate(*arguments, there, env={"MIGRATE_TORCH": str(torch)})
    assert done.returncode == 0, done.stdout
    assert harness.snapshot(there) == harness.snapshot(here)
    assert_stable(there, torch)


def test_as_the_target_it_builds_and_needs_no_more_helpers(torch, tmp_path):
    def helpers(root, target):
        arguments = ("op", "roi_align", "fail", "--backend", "cpu,cuda", "--target", target)
        done = harness.migrate(*arguments, "-C", sample(root), env={"MIGRATE_TORCH": str(torch)})
        assert done.returncode == 0, done.stdout
        return (root / "csrc/stable_compat.h").read_text().count("// helper: ")

    release = torch.parent.name.rpartition(".")[0]
    newest, oldest = helpers(tmp_path / "new", release), helpers(tmp_path / "old", "2.11")
    assert (
        newest < oldest if (torch / "include/torch/headeronly/cuda").is_dir() else newest == oldest
    )
    assert_stable(tmp_path / "new", torch)


def test_its_tensor_h_brings_the_headers_that_a_port_leaves_out(torch):
    assert not_under_tensor_h(torch) == []
