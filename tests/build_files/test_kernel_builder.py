"""kernel-builder's build.toml is read, and switched to the stable ABI backend by backend."""

import tomllib

import pytest

from migrator.api.build import AddSource, RemoveSource
from tests.build_files.ports import LEGACY, PIN_2_11, PIN_2_14, port_build
from tests.build_files.test_operations import edit
from tests.harness import make_project

SOURCES = dict.fromkeys(["torch-ext/bind.cpp", "cpu/a.cpp", "cuda/a.cu", "metal/a.mm"], LEGACY)
SCRIPT = """\
[general]
name = "my-kernel"
version = 1
license = "MIT"
{}
[torch]
src = ["torch-ext/bind.cpp"]  # kept

[kernel.a]
backend = "cpu"
cxx-flags = ["-O3", "-DWIDE"]
include = ["cpu"]
src = ["cpu/a.cpp"]

[kernel.b]
backend = "cuda"
src = ["cuda/a.cu"]

[kernel.c]
backend = "metal"
src = ["metal/a.mm"]
"""
PIN = "TORCH_TARGET_VERSION"


def test_each_backend_gets_its_own_floor(tmp_path):
    files = SOURCES | {"build.toml": SCRIPT.format("edition = 5\n")}
    ported = port_build(tmp_path, files, generated=["torch-ext/compat.h"])
    section = tomllib.loads(ported["build.toml"])["torch"]
    assert section["stable-abi"] == {"cpu": "2.11", "cuda": "2.11", "metal": "2.14"}
    assert section["src"] == ["torch-ext/bind.cpp", "torch-ext/compat.h"]
    assert "# kept" in ported["build.toml"]
    assert [path for path in SOURCES if PIN in ported[path]] == []
    (library,) = ported.build.extensions
    assert (library.directory, library.include_dirs[0]) == ("torch-ext/my_kernel", "cpu")
    assert {"CPU_KERNEL", "WIDE"} < set(library.defines_for("cpu/a.cpp"))


def test_a_backend_with_a_legacy_source_keeps_the_full_abi(tmp_path):
    files = SOURCES | {"build.toml": SCRIPT.format("edition = 5\n")}
    ported = port_build(tmp_path, files, ["torch-ext/bind.cpp", "cpu/a.cpp"])
    assert tomllib.loads(ported["build.toml"])["torch"]["stable-abi"] == {"cpu": "2.11"}
    assert ported.macro("torch-ext/bind.cpp", PIN) == PIN_2_11


def test_an_edition_with_one_release_for_all_is_left_alone_if_floors_differ(tmp_path):
    ported = port_build(tmp_path, SOURCES | {"build.toml": SCRIPT.format("")})
    assert "stable-abi" not in ported["build.toml"]
    assert "one release for all backends" in ported.notes
    assert ported.macro("metal/a.mm", PIN) == PIN_2_14


@pytest.mark.parametrize(
    ("operation", "listed"),
    [
        (lambda build, _: AddSource(build, "cuda/b.cu", "cuda/a.cu"), ["cuda/a.cu", "cuda/b.cu"]),
        (lambda build, _: RemoveSource(build, "cuda/a.cu"), []),
    ],
)
def test_sources_come_and_go(tmp_path, operation, listed):
    make_project(tmp_path, SOURCES | {"build.toml": SCRIPT.format("")})
    edit(tmp_path, operation, new=["cuda/b.cu"])
    assert tomllib.loads((tmp_path / "build.toml").read_text())["kernel"]["b"]["src"] == listed
