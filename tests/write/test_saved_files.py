"""Files as people save them port to the same code as clean ones, and keep their form."""

import codecs
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest

from tests import harness

FILES = {
    "native/bins.h": """\
        // NOTE
        #pragma once
        #include <ATen/core/Tensor.h>
        #define CHECK_ROWS(x) \\
            TORCH_CHECK(x.dim() == 2, "rows")
        int64_t bins(const at::Tensor& x);
        """,
    "native/bins.cpp": """\
        // NOTE
        #include <ATen/Context.h>
        #include <torch/library.h>
        #include "bins.h"
        int64_t bins(const at::Tensor& x) {
            CHECK_ROWS(x); /* NOTE */ TORCH_CHECK(x.size(0) > 0, "no rows");
            at::globalContext().alertNotDeterministic("bins");
            return x.numel(); // NOTE
        }
        TORCH_LIBRARY(demo, m) {
            m.def("bins(Tensor x) -> int", &bins);
        }
        """,
    "pkg/bins.py": """\
        # NOTE
        import torch
        def bins(x):
            return torch.ops.demo.bins(x)  # NOTE
        """,
    "setup.py": """\
        # NOTE
        setup(
            ext_modules=[
                CppExtension(
                    "pkg._C",  # NOTE
                    ["native/bins.cpp"],
                ),
            ],
        )
        """,
    "CMakeLists.txt": """\
        set(CMAKE_CXX_STANDARD 14)  # NOTE
        add_library(demo native/bins.cpp)
        """,
    "pyproject.toml": """\
        [tool.migrate]  # NOTE
        target = "2.12"
        """,
}
CLEAN = {name: dedent(text).encode() for name, text in FILES.items()}
FORMS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "BOM": lambda data: codecs.BOM_UTF8 + data,
    "Latin-1": lambda data: data.replace(b"NOTE", "déjà vu \x85\xa0.".encode("latin-1")),
    "CJK": lambda data: data.replace(b"NOTE", "行の数を返す".encode()),
    "GBK": lambda data: data.replace(b"NOTE", "返回行数".encode("gbk")),
    "no final newline": lambda data: data.removesuffix(b"\n"),
}


def ported(root, files):
    done = harness.migrate("all", "-C", harness.make_project(root, files), "--jobs", "1")
    assert done.returncode == 0, done.stdout + done.stderr
    return harness.snapshot(root)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    found = ported(tmp_path_factory.mktemp("clean"), CLEAN)
    assert [name for name in CLEAN if found[name] == CLEAN[name]] == ["pyproject.toml"]
    assert b"0x020c" in found["setup.py"]
    return found


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_kept(tmp_path, expected, form):
    saved = FORMS[form]
    found = ported(tmp_path, {name: saved(data) for name, data in CLEAN.items()})
    assert found == {name: saved(x) if name in CLEAN else x for name, x in expected.items()}


def test_mixed_line_ends_stay_with_their_lines(tmp_path, expected):
    found = ported(tmp_path, {x: data.replace(b"NOTE\n", b"NOTE\r\n") for x, data in CLEAN.items()})
    assert {x: data.replace(b"\r\n", b"\n") for x, data in found.items()} == expected
    assert not any(b"NOTE\n" in data for data in found.values())
    assert b"\r\nimport torch\ndef" in found["pkg/bins.py"]


def test_tabs_stay_tabs(tmp_path, expected):
    found = ported(tmp_path, {name: data.replace(b"    ", b"\t") for name, data in CLEAN.items()})
    assert {x: data.split() for x, data in found.items()} == {
        x: y.split() for x, y in expected.items()
    }
    assert [name for name in CLEAN if re.search(rb"(?m)^\t*  ", found[name])] == []


@pytest.mark.parametrize(("source", "header"), [("cc", "hpp"), ("cxx", "cuh")])
def test_names_suffixes_modes_and_links_make_no_difference(tmp_path, expected, source, header):
    def renamed(text):
        text = text.replace("bins.cpp", f"bins.{source}").replace("bins.h", f"mes bacs é.{header}")
        return text.replace("native/", "opérations/")

    root = tmp_path / "mon projet [é]"
    harness.make_project(root, {renamed(x): renamed(y.decode()).encode() for x, y in CLEAN.items()})
    for file in root.rglob("*.*"):
        file.chmod(0o750)
    (tmp_path / "link").symlink_to(root)
    ported(tmp_path / "link", {})
    assert harness.snapshot(root) == {
        renamed(x): renamed(y.decode()).encode() for x, y in expected.items()
    }
    assert {(root / renamed(name)).stat().st_mode & 0o777 for name in CLEAN} == {0o750}


def test_the_patch_and_the_copy_of_such_files_equal_the_port_in_place(tmp_path):
    files = {name: FORMS["BOM"](FORMS["CRLF"](FORMS["Latin-1"](x))) for name, x in CLEAN.items()}
    in_place = ported(tmp_path / "in place", files)
    root = harness.make_project(tmp_path / "patched", files)
    assert harness.migrate("all", "-C", root, "--out", tmp_path / "copy").returncode == 0
    command = [sys.executable, "-m", "migrator", "all", "--diff"]
    patch = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout
    assert harness.snapshot(root) == files
    subprocess.run(["git", "apply"], input=patch, cwd=root, check=True)
    (tmp_path / "copy/.migrate-copy").unlink()
    assert harness.snapshot(root) == harness.snapshot(tmp_path / "copy") == in_place


@pytest.mark.parametrize("name", ["native/bins.cpp", "native/bins.h"])
def test_utf_16_is_named_and_nothing_is_written(tmp_path, name):
    files = CLEAN | {name: CLEAN[name].decode().encode("utf-16")}
    done = harness.migrate("all", "-C", harness.make_project(tmp_path, files))
    assert done.returncode == 2 and f"{name} is saved as UTF-16" in done.stdout + done.stderr
    assert harness.snapshot(tmp_path) == files


def test_two_runs_at_once_give_one_port(tmp_path, expected):
    harness.make_project(tmp_path, CLEAN)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: harness.migrate("all", "-C", tmp_path), range(2)))
    assert [each.returncode for each in runs] == [0, 0]
    assert harness.snapshot(tmp_path) == expected
