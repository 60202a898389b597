"""What is known of a build from reading its files."""

import json
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrator.build.reading import read_build
from migrator.build.scripts.cmake_syntax import commands
from migrator.core.errors import MigrateError
from migrator.core.release import Release
from migrator.core.workspace import Workspace
from tests.harness import make_project
from tests.write.trees import make

SOURCES = ["csrc/op.cpp", "csrc/cpu/op.cpp", "csrc/cuda/op.cu", "csrc/op.h", "extra/é x.cc"]
KERNELS = {"csrc/op.cpp", "csrc/cpu/op.cpp", "csrc/cuda/op.cu"}
IMPORTS = """\
import glob, os, sys, torch
import os.path as osp
from pathlib import Path
from setuptools import setup
from torch.utils.cpp_extension import CppExtension, CUDAExtension
"""


@pytest.fixture
def read(tmp_path):
    def read(files, build_dir=None):
        texts = {name: dedent(text).encode() for name, text in files.items()}
        root = make(tmp_path / "my [project]", dict.fromkeys(SOURCES, b"") | texts)
        return read_build(Workspace(root), SOURCES, build_dir and root / build_dir)

    return read


@pytest.mark.parametrize(
    "script",
    [
        'sources = ["csrc/op.cpp", "./csrc/cpu/op.cpp", "csrc/cuda/op.cu", "missing.cpp"]',
        'sources = glob.glob("csrc/**/*.c[pu]*", recursive=True)',
        """
        here = osp.dirname(osp.abspath(__file__))
        sources = glob.glob(osp.join(here, "csrc", "*.cpp"))
        for kind, suffix in {"cpu": "cpp", "cuda": "cu"}.items():
            sources += [f"{here}/csrc/{kind}/op.{suffix}"]
        """,
        """
        top = Path(__file__).resolve().parent / "csrc"
        sources = sorted(map(str, top.rglob("*.cpp")))
        if torch.cuda.is_available() or os.environ["FORCE"]:
            sources.extend(str(p.relative_to(top.parent)) for p in top.glob("cuda/*"))
        """,
        """
        def find(top, *suffixes):
            for folder, _, names in os.walk(top):
                for name in names:
                    if not name.endswith(suffixes):
                        continue
                    yield osp.join(folder, name)
        sources = list(find("csrc", ".cpp", ".cu"))
        """,
        """
        try:
            import something
            last = "cuda/op.cu"
        except ImportError:
            last = "cpu/op.cpp"
        sources = something.more() + ["csrc/%s" % last, "{}/{name}.cpp".format("csrc", name="op")]
        """,
        'sources = glob.glob(osp.join(osp.dirname(osp.curdir), "csrc/**/*.c*"), recursive=True)',
        "from tools.sources import every\nsources = every()",
    ],
)
def test_sources_are_found_however_the_script_lists_them(read, script):
    info = read(
        {
            "setup.py": f'{IMPORTS}{dedent(script)}\nCppExtension("a.b._C", sources)',
            "tools/sources.py": f"def every():\n    return {sorted(KERNELS)}",
        }
    )
    assert [(x.name, x.directory, x.sources) for x in info.extensions] == [
        ("a.b._C", "a/b", KERNELS)
    ]


def test_flags_are_those_of_a_linux_build_with_cuda(read):
    script = """
        macros, flags = [("LEVEL", 3)], {"cxx": ["-D", "HOST"], "nvcc": ["-UHALF", "-Iextra"]}
        if torch.version.hip:
            macros.append(("USE_ROCM", None))
        elif os.getenv("MY_CUDA") == "1":
            macros.append(("WITH_CUDA", None))
        if sys.platform == "win32" or os.getenv("DEBUG"):
            flags["cxx"] += ["-DNOT_THIS"]
        flags["nvcc"].append(f"-DTORCH_TARGET_VERSION={0x020c000000000000:#x}")
        kind = CUDAExtension if macros else CppExtension
        options = dict(define_macros=macros, extra_compile_args=flags, include_dirs=[Path("csrc")])
        setup(package_dir={"": "src"}, ext_modules=[kind("pkg._C", ["csrc/op.cpp"], **options)])
    """
    info = read({"setup.py": IMPORTS + dedent(script)})
    assert info.defines == ("LEVEL=3", "WITH_CUDA", "HOST")
    assert (info.undefines, info.include_dirs) == (("HALF",), ("csrc", "extra"))
    assert (info.pin, info.pin_source) == (Release(2, 12), "setup.py:14")
    (extension,) = info.extensions
    assert extension.directory == "src/pkg"
    assert (extension.pin_for("a.cpp"), extension.pin_for("a.cu")) == (None, Release(2, 12))


def test_a_script_in_a_subfolder_names_paths_from_there(read):
    info = read({"extra/setup.py": IMPORTS + 'CppExtension("top", ["é x.cc"], ["../csrc"])'})
    (extension,) = info.extensions
    assert (extension.sources, extension.directory) == ({"extra/é x.cc"}, "extra")
    assert info.include_dirs == ("csrc",)


@pytest.mark.parametrize(
    "odd",
    [
        'open("ran", "w"); os.system("touch ran"); Path("ran").touch()',
        "while True:\n    pass",
        "def f(): return f() + f()\nf()",
        'x = "a"\nfor _ in range(10000):\n    x += x',
        'x = f"{1:999999999999}" + "%999999999999d" % 1',
        "x = [1]\nfor _ in range(10000):\n    x += x\n    x.append(x)\nx == [x]",
        "[1 for a in range(9999) for b in range(9999) for c in range(9999)]",
        "x = " + "1 + " * 900 + "1",
        'os.path.join(3, None); [][4]; {}.pop(); "a".split(1, 2, 3); a, b = 1; Path().parents[9]',
    ],
)
def test_an_odd_script_is_not_run_and_keeps_what_was_learnt(read, tmp_path, monkeypatch, odd):
    monkeypatch.chdir(tmp_path)
    info = read({"setup.py": f'{IMPORTS}CppExtension("_C", ["csrc/op.cpp"])\n{odd}\n'})
    assert [x.sources for x in info.extensions] == [{"csrc/op.cpp"}]
    assert not list(tmp_path.rglob("ran"))


def test_broken_scripts_say_nothing(read):
    info = read({"setup.py": "print 'old'\0", "CMakeLists.txt": 'if(A\nendif()) "add_library('})
    assert (info.extensions, info.pin) == ((), None)


def test_cmake_targets_take_their_module_names_from_setup_py(read):
    info = read(
        {
            "setup.py": 'setup(ext_modules=[CMakeExtension("pkg._C")])',
            "CMakeLists.txt": """
                project(demo)  # add_library(not_this csrc/op.cpp)
                option(WITH_CUDA "Build (the) kernels" OFF)
                include_directories(${PROJECT_SOURCE_DIR}/extra ${TORCH_INCLUDE_DIRS})
                add_subdirectory(csrc)
            """,
            "csrc/CMakeLists.txt": """
                FILE(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS "*.cpp")
                if(WITH_CUDA AND NOT WIN32)
                  list(APPEND SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/cuda/op.cu)
                  add_definitions(-DWITH_CUDA)
                else()
                  add_definitions(-DCPU_ONLY)
                endif()
                function(module NAME)
                  pybind11_add_module(${NAME} ${ARGN})
                  target_include_directories(${NAME} PRIVATE $<BUILD_INTERFACE:cpu>)
                endfunction()
                module(_C ${SOURCES})
                set_source_files_properties(cpu/op.cpp PROPERTIES
                  COMPILE_DEFINITIONS TORCH_TARGET_VERSION=0x020b000000000000)
            """,
        }
    )
    (target,) = info.extensions
    assert (target.name, target.directory, target.sources) == ("pkg._C", "pkg", KERNELS)
    assert (info.defines, info.include_dirs) == (("WITH_CUDA",), ("extra", "csrc/cpu"))
    assert info.pin_source == "csrc/CMakeLists.txt:15"
    assert [x for x in SOURCES if target.pin_for(x)] == ["csrc/cpu/op.cpp"]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from([*'()"\\#[]= \n${};é', "set", "#[[", "]]", "[=["])).map("".join))
def test_cmake_arguments_lie_in_order_within_their_commands(text):
    places = [
        place
        for command in commands(text)
        for place in (command.start, *(x for a in command.arguments for x in a[2:]), command.end)
    ]
    assert places == sorted(places) and all(place <= len(text) for place in places)
    assert all(text[command.end - 1] == ")" for command in commands(text))


def test_compile_commands_give_paths_and_macros_for_each_file(read, tmp_path):
    command = (
        "nvcc -I 'my include' -isystem=/opt/x -DA=1 -DTORCH_TARGET_VERSION=0x020d000000000000 -O3"
    )
    entries = [{"directory": ".", "file": "../csrc/cuda/op.cu", "command": command}]
    info = read({"out/compile_commands.json": json.dumps(entries)}, "out")
    flags = (f"-I{tmp_path}/my [project]/out/my include", "-isystem/opt/x", "-DA=1")
    assert (info.file_flags, info.pin) == ((("csrc/cuda/op.cu", flags),), Release(2, 13))


@pytest.mark.parametrize(("folder", "cure"), [("nowhere", "give -p"), (".", "generate it again")])
def test_only_a_database_that_was_asked_for_must_be_readable(read, folder, cure):
    assert read({"compile_commands.json": "[3]"}).file_flags == ()
    with pytest.raises(MigrateError, match=cure):
        read({}, folder)


def test_response_files_and_forced_includes_are_read(tmp_path):
    command = (
        "nvcc @outer.rsp --options-file=inner.rsp @gone.rsp -Xclang -include-pch -Xclang x.pch"
    )
    entry = {"directory": "build", "file": "../a.cu", "command": f"{command} -include vector"}
    files = {
        "a.cu": "",
        "first.h": "",
        "compile_commands.json": json.dumps([entry]),
        "build/outer.rsp": '-I"../my include"\n@nested.rsp',
        "build/nested.rsp": "-D A=1",
        "build/inner.rsp": "--pre-include ../first.h --define-macro=B",
    }
    build = read_build(Workspace(make_project(tmp_path, files)), ["a.cu"], None)
    flags = (f"-I{tmp_path}/my include", "-DA=1", f"-include{tmp_path}/first.h", "-DB")
    assert build.file_flags == (("a.cu", (*flags, "-includevector")),)


def test_a_module_that_setup_py_loads_from_its_file_is_read(tmp_path):
    setup = """
        import importlib.util
        spec = importlib.util.spec_from_file_location("settings", "pkg/settings.py")
        module = importlib.util.module_from_spec(spec)
        CppExtension("_C", module.settings().sources)
    """
    helper = "from types import SimpleNamespace\ndef settings():\n"
    helper += '    return SimpleNamespace(sources=["a.cpp"])\n'
    make_project(tmp_path, {"a.cpp": "", "setup.py": setup, "pkg/settings.py": helper})
    assert read_build(Workspace(tmp_path), ["a.cpp"], None).extension_of("a.cpp").name == "_C"


def test_a_forced_include_of_setup_py_is_read(tmp_path):
    call = 'CppExtension("_C", ["a.cpp"], extra_compile_args=["-include", "first.h"])'
    make_project(tmp_path, {"a.cpp": "", "first.h": "", "setup.py": call})
    build = read_build(Workspace(tmp_path), ["a.cpp"], None)
    assert build.file_flags == (("a.cpp", (f"-include{tmp_path}/first.h",)),)
