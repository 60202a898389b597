"""Where a source's headers are found, and which ones it gets in place of ATen's."""

import json
import os

import torch

from migrator.core.release import OLDEST
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.pch import Precompiled, ensure_sound
from tests import harness
from tests.engine.sources import op
from tests.parsing.projects import HEAD, planned, written

BORROWING = r"""
#include "gap.h"

static double borrowed(double v) {
  std::locale here;
  std::error_code code;
  errno = 0;
#ifndef _WIN32
  if (getpid() < 0) return 0;
#endif
#ifdef M_SQRT2
  return gap(v) + std::to_integer<int>(std::byte{1}) + (M_SQRT2 > 1);
#else
  return -1;
#endif
}

TORCH_LIBRARY(borrowing, m) { m.def("borrowed", &borrowed); }
"""


def test_the_system_headers_that_aten_brought_are_included(tmp_path):
    source = HEAD + BORROWING
    header = "inline double gap(double v) { return abs(v); }\n"
    root = harness.make_project(tmp_path, {"a.cpp": source, "gap.h": header})
    ported = written(harness.port_cleanly(root), "a.cpp")
    assert "#include <system_error>" in ported
    assert "#if __has_include(<unistd.h>)\n#include <unistd.h>\n#endif" in ported
    assert harness.load(harness.build_stable(root), "borrowing").borrowed(-0.5) == 2.5


def test_a_header_is_found_in_a_vendored_folder(tmp_path):
    files = {
        "a.cpp": "#include <math.h>\n#include <vec/vec.hpp>\n" + op("a", "lanes(); sqrt(2);"),
        "third_party/vec/include/vec/vec.hpp": "#include <width.h>\nint lanes() { return WIDTH; }",
        "third_party/vec/.git": "gitdir: elsewhere\n",
        "third_party/config/width.h": "#define WIDTH 4\n",
        "third_party/config/math.h": "#error not the system's\n",
    }
    outcome = planned(tmp_path, files)
    assert not outcome.blockers
    assert not any(change.path.startswith("third_party") for change in outcome.changes)


def test_a_forced_include_is_ported_with_its_source(tmp_path):
    command = {"directory": str(tmp_path), "file": "src/a.cpp", "command": "c++ @flags.rsp"}
    files = {
        "src/a.cpp": op("a", "rank(x);"),
        "prefix.h": "#include <ATen/ATen.h>\nint rank(at::Tensor x) { return x.dim(); }\n",
        "flags.rsp": "-include prefix.h\n",
        "compile_commands.json": json.dumps([command]),
    }
    outcome = planned(tmp_path, files)
    assert not outcome.blockers
    assert "torch::stable::Tensor" in written(outcome, "prefix.h")


def test_a_linked_source_finds_the_support_header(tmp_path):
    source = HEAD + (
        '#include "twice.h"\n'
        "static at::Tensor more(const at::Tensor& x) { return twice(x) + 1; }\n"
        'TORCH_LIBRARY(linked, m) { m.def("more", &more); }\n'
    )
    header = "#include <ATen/ATen.h>\ninline at::Tensor twice(at::Tensor x) { return x * 2; }\n"
    root = harness.make_project(tmp_path, {"shared/a.cpp": source, "shared/twice.h": header})
    (root / "pkg/csrc").mkdir(parents=True)
    for name in ("a.cpp", "twice.h"):
        (root / "pkg/csrc" / name).symlink_to(f"../../shared/{name}")
    harness.port_cleanly(root)
    harness.compile_object(root / "shared/a.cpp", "-E")
    library = harness.link([harness.compile_object(root / "pkg/csrc/a.cpp")], root / "linked.so")
    assert harness.load(library, "linked").more(torch.ones(1)).item() == 3


def test_a_header_that_appears_later_is_noticed(tmp_path):
    files = {"a.cpp": "#include <custom_math.h>\n" + op("a")}
    flags = (f"-I{tmp_path / 'library'}",)
    (blocker,) = planned(tmp_path / "project", files, flags=flags).blockers
    assert "-I" in blocker.advice
    assert "CUDA" not in blocker.advice
    harness.make_project(tmp_path, {"library/custom_math.h": ""})
    assert not planned(tmp_path / "project", files, flags=flags).blockers


def test_a_precompiled_header_is_rebuilt_when_a_file_has_a_new_date(tmp_path, monkeypatch):
    monkeypatch.setenv("MIGRATE_CACHE_DIR", str(tmp_path / "cache"))
    harness.make_project(tmp_path, {"z.h": "inline int z() { return 1; }\n"})
    header = Precompiled("#include <z.h>\n", ("-x", "c++", "-isystem", str(tmp_path)), True, "", "")
    assert [ensure_sound(header), ensure_sound(header)] == [True, False]
    os.utime(tmp_path / "z.h", (5, 5))
    assert ensure_sound(header)


def test_a_precompiled_header_that_is_evicted_during_a_run_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("MIGRATE_CACHE_DIR", str(tmp_path / "cache"))
    header = Precompiled("int z();\n", ("-x", "c++"), True, "", "")
    texts = {"a.cpp": "int y = z();\n"}
    job = Job(tmp_path, "a.cpp", "c++", OLDEST, "", texts, ("a.cpp",), header, ())
    ensure_sound(header)
    header.file.unlink()
    assert not job.parse().errors()


def test_a_header_that_libstdcxx_misnames_is_not_included(tmp_path):
    root = harness.make_project(tmp_path, {"a.cpp": op("a", "std::__true_type yes; (void)yes;")})
    harness.port_cleanly(root)
    harness.compile_stable(root)
