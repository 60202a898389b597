"""Ported files join a build's list of stable sources, in the list's own style."""

from textwrap import dedent

import pytest
from torch.utils.hipify.hipify_python import get_hip_file_path

from migrator.build.edit.entries import hipified_name
from migrator.core.span import Span
from migrator.engine.analysis import Analysis
from migrator.engine.walker import Links
from migrator.model.symbols import Symbol, SymbolKind
from tests.build_files.ports import LEGACY, PIN_2_11, STABLE, port_build

POOL = ["src/pool.cpp", "src/cuda/pool.cu", "src/mps/pool.mm"]
SOURCES = dict.fromkeys([*POOL, "src/old.cpp"], LEGACY)
SOURCES |= dict.fromkeys(["src/crop.cpp", "src/cuda/crop.cu"], STABLE)
PINNED = f'define_macros=[("TORCH_TARGET_VERSION", "{PIN_2_11}"), ("USE_CUDA", None)]'
# In each script, the lines that end in "# new" are those that the port adds, and "# old" removes.
FILTER = f"""\
    from pathlib import Path
    SRC = Path("src")
    STABLE_SOURCES = {{
        SRC / "crop.cpp",  # first
        SRC / "pool.cpp",  # new
        SRC / "mps/pool.mm",  # new
    }}
    STABLE_SOURCES.add(SRC / ("hip/crop.hip" if ROCM else "cuda/crop.cu"))
    STABLE_SOURCES.add(SRC / ("hip/pool.hip" if ROCM else "cuda/pool.cu"))  # new
    every = list(SRC.rglob("*.*"))
    CppExtension("_C", [x for x in every if x not in STABLE_SOURCES])
    CppExtension("_C_new", [x for x in every if x in STABLE_SOURCES], {PINNED})
"""
TWO_LISTS = f"""\
    import os
    sources = [
        os.path.join('src', 'old.cpp'),
        os.path.join('src', 'pool.cpp'),  # old
        os.path.join('src', 'cuda', 'pool.cu'),  # old
    ]
    stable = [
        os.path.join('src', 'crop.cpp'),
        os.path.join('src', 'pool.cpp'),  # new
    ]
    if ROCM:
        stable += [
            'src/hip/crop.hip',
            'src/hip/pool.hip',  # new
        ]
    else:
        stable.append('src/cuda/crop.cu')
        stable.append('src/cuda/pool.cu')  # new
    CppExtension("_C", sources)
    CppExtension("_C_new", stable, {PINNED})
"""
CMAKE = f"""\
    file(GLOB_RECURSE EVERY src/*.*)
    set(SRC src)
    set(STABLE_SOURCES
      ${{SRC}}/crop.cpp
      ${{SRC}}/hip/crop.hip
      ${{SRC}}/cuda/crop.cu  # kernel
      ${{SRC}}/pool.cpp  # new
      ${{SRC}}/cuda/pool.cu  # new
      ${{SRC}}/hip/pool.hip  # new
      ${{SRC}}/mps/pool.mm  # new
    )
    set_source_files_properties(${{STABLE_SOURCES}} PROPERTIES
      COMPILE_DEFINITIONS TORCH_TARGET_VERSION={PIN_2_11})
    add_library(demo SHARED ${{EVERY}})
"""


def without(script, mark):
    lines = dedent(script).splitlines(keepends=True)
    kept = "".join(line for line in lines if not line.endswith(f"# {mark}\n"))
    return kept.replace("  # new", "").replace("  # old", "")


@pytest.mark.parametrize(
    ("name", "script"), [("setup.py", FILTER), ("setup.py", TWO_LISTS), ("CMakeLists.txt", CMAKE)]
)
@pytest.mark.parametrize("runs", [[POOL], [POOL[:2], POOL[2:]], [POOL[2:], POOL[:2]]])
def test_files_and_copies_join_in_one_order_whichever_backend_is_first(
    tmp_path, name, script, runs
):
    files = SOURCES | {name: without(script, "new")}
    for paths in runs:
        ported = port_build(tmp_path, files, paths)
        files = {}
    assert ported[name] == without(script, "old")
    assert ported["src/pool.cpp"] == STABLE


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"src/old.cpp": LEGACY + "int n = ns::bins(3);"}, "share bins"),
        ({"setup.py": without(FILTER, "new").replace(" if x not in STABLE_SOURCES", "")}, "twice"),
    ],
)
def test_a_file_that_cannot_change_libraries_pins_itself(tmp_path, files, reason):
    files = SOURCES | {"setup.py": without(FILTER, "new")} | files
    analyses = {POOL[0]: Analysis(POOL[0], links=Links(defined={"ns::bins": False}))}
    ported = port_build(tmp_path, files, POOL[:1], analyses)
    assert ported["setup.py"] == files["setup.py"]
    assert reason in ported.notes
    assert ported.macro(POOL[0], "TORCH_TARGET_VERSION") == PIN_2_11


def test_a_headers_template_does_not_tie_a_file_to_its_library(tmp_path):
    files = SOURCES | {
        "setup.py": without(FILTER, "new"),
        "src/old.cpp": LEGACY + "int n = bins(3);",
    }
    copy = Symbol("bins", SymbolKind.FUNCTION, Span("src/bins.h", 0, 1), False, False, "copy")
    analyses = {POOL[0]: Analysis(POOL[0], links=Links(defined={"bins": False}, symbols={copy}))}
    ported = port_build(tmp_path, files, POOL[:1], analyses)
    assert ported.build.extension_of(POOL[0]).name == "_C_new"


def test_the_file_that_names_its_library_stays_in_it(tmp_path):
    files = {"setup.py": without(FILTER, "new"), "src/old.cpp": LEGACY + "void* PyInit__C();"}
    ported = port_build(tmp_path, SOURCES | files, ["src/old.cpp"])
    assert ported.build.extension_of("src/old.cpp").name == "_C"


@pytest.mark.parametrize("path", ["ops/cuda/a_kernel.cu", "a_cuda.cu", "a.cu", "cuda/launch.cpp"])
def test_copies_have_the_names_that_hipify_gives(path):
    assert hipified_name(path) == get_hip_file_path(path, is_pytorch_extension=True)
