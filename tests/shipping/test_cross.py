"""Ported code builds for Windows and macOS, and the check of that finds the known faults."""

import os
import shutil

import pytest

from migrator.api import Release
from tests import harness
from tests.shipping import samples
from tests.shipping.cross import FOLDER_VARIABLE, MACOS, MSVC_LITERAL_BYTES, WINDOWS
from tests.test_rule_fixtures import files_of

pytestmark = pytest.mark.skipif(
    FOLDER_VARIABLE not in os.environ, reason="needs the wheels that `nox -s cross` downloads"
)
each_platform = pytest.mark.parametrize("platform", [WINDOWS, MACOS], ids=lambda x: x.name)

WINDOWS_HAZARDS = """
    #include <torch/extension.h>
    #include "range.h"

    at::Tensor clamped(const at::Tensor& x, double low, double high) {
      const Range range{float(low), float(high)};
      auto out = at::empty_like(x);
      const float value = x.data_ptr<float>()[0];
      out.data_ptr<float>()[0] = value < range.near || value > range.far ? MISSING : value;
      return out;
    }

    long position(const at::Tensor& x, long start) {
      TORCH_INTERNAL_ASSERT_DEBUG_ONLY(start >= 0, "negative start");
      RECORD_FUNCTION("position", {});
      return -1;
    }

    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
      m.def("clamped", &clamped);
      m.def("position", &position);
    }
"""
RANGE = "#pragma once\n#include <cmath>\n#define MISSING NAN\nstruct Range { float near, far; };\n"


def test_the_sdist_of_the_ops_builds_for_macos(tmp_path):
    unpacked = samples.unpacked_sdist(samples.ROOT / "ops/stable", tmp_path)
    # An sdist that is made off a Mac must hold the Metal sources all the same.
    assert len(list(unpacked.rglob("*.mm"))) == len(list(samples.ROOT.glob("ops/stable/**/*.mm")))
    assert MACOS.project_faults(unpacked, samples.PIN) == ""


def test_the_ops_build_for_windows(tmp_path):
    sources = shutil.copytree(samples.ROOT / "ops/stable/csrc", tmp_path / "csrc")
    assert WINDOWS.project_faults(sources, samples.PIN) == ""


@pytest.mark.parametrize(
    ("platform", "name", "release"),
    [(WINDOWS, "all.cpp", Release(2, 11)), (MACOS, "all.mm", Release(2, 14))],
)
def test_every_helper_builds(tmp_path, platform, name, release):
    root = samples.every_helper(tmp_path, name, release)
    # Without this flag a helper that nothing calls would import no symbol.
    assert platform.project_faults(root, "-femit-all-decls") == ""


@pytest.mark.parametrize(
    "fixture",
    [*samples.fixtures("host", 3, always=["windows-names.cpp"]), *samples.fixtures("mps", 1)],
    ids=lambda fixture: fixture.name,
)
def test_a_ported_fixture_builds(tmp_path, fixture):
    root = samples.ported(tmp_path, files_of(fixture))
    clashes = fixture.name == "windows-names.types.cpp"  # The port gives a note about these.
    assert bool(WINDOWS.project_faults(root)) == clashes
    assert MACOS.project_faults(root) == ""


@pytest.mark.skipif(not os.environ.get(samples.ALL_VARIABLE), reason="is run with `-- all`")
def test_generated_wrappers_build_where_int64_t_is_not_long(tmp_path):
    folder = samples.ROOT / "tests/aten/fixtures"
    files = {name: (folder / name).read_bytes() for name in ("expressions.cpp", "idioms.h")}
    root = samples.ported(tmp_path, files)
    assert [platform.project_faults(root) for platform in (WINDOWS, MACOS)] == ["", ""]


def test_a_module_with_the_hazards_of_windows_builds_there(tmp_path):
    setup = 'setup(packages=["demo"], ext_modules=[CppExtension("demo._C", ["a.cpp"])])'
    files = {"a.cpp": WINDOWS_HAZARDS, "range.h": RANGE, "setup.py": setup, "demo/__init__.py": ""}
    root = samples.ported(tmp_path, files)
    assert WINDOWS.project_faults(root, samples.PIN) == ""
    assert b"aoti_record_function_start" in (root / "a.cpp.windows.o").read_bytes()


def faults_of(platform, root, code):
    source = "#include <torch/csrc/stable/library.h>\n#include <torch/csrc/stable/tensor.h>\n"
    return platform.project_faults(harness.make_project(root, {"a.cpp": source + code}))


def test_the_check_finds_the_names_that_windows_takes(tmp_path):
    found = faults_of(WINDOWS, tmp_path, "#include <cmath>\nfloat a = NAN;\nfloat near = 1;\n")
    assert "undeclared identifier 'NAN'" in found
    assert "a.cpp:5:12: error" in found


def test_the_check_finds_what_only_goes_wrong_later(tmp_path):
    code = f"""
        #define REQUIRE(...) STD_TORCH_CHECK(__VA_ARGS__)
        const char* text = "{"x" * MSVC_LITERAL_BYTES}";
        long position() {{ return -1; }}
        STABLE_TORCH_LIBRARY_IMPL(demo, CPU, m) {{ m.impl("position", TORCH_BOX(&position)); }}
    """
    found = faults_of(WINDOWS, tmp_path, code)
    assert "REQUIRE's arguments to STD_TORCH_CHECK as one" in found
    assert "too long for MSVC" in found
    assert "`long` crosses the boundary" in found


@each_platform
def test_the_check_finds_symbols_that_the_platform_lacks(tmp_path, platform):
    code = """
        #include <torch/csrc/inductor/aoti_torch/c/shim_mps.h>
        extern "C" int aoti_torch_unheard_of();
        namespace at { int unstable(); }
        int call() {
          return aoti_torch_mps_dispatch_single(0, 0) + aoti_torch_unheard_of() + at::unstable();
        }
    """
    found = faults_of(platform, tmp_path, code)
    assert "does not export aoti_torch_unheard_of" in found
    assert "unstableEv is outside the stable ABI" in found
    assert ("aoti_torch_mps_dispatch_single" in found) == (platform is WINDOWS)
