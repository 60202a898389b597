"""The pin and the shims' switches are in force for each ported source, and for no other."""

import pytest

from migrator.core.release import Release
from tests.build_files.ports import LEGACY, PIN_2_11, PIN_2_14, STABLE, port_build
from tests.write.trees import contents

PIN = "TORCH_TARGET_VERSION"
SOURCES = dict.fromkeys(["a.cpp", "a.cu", "a.mm", "b.cpp"], LEGACY)
SETUP = 'setup(ext_modules=[CppExtension("_C", ["a.cpp", "a.cu", "a.mm", "b.cpp"]{})])\n'
PINNED = SETUP.format(f', extra_compile_args=["-D{PIN}={PIN_2_11}"]')
USES_STREAM = "void f() { aoti_torch_get_current_cuda_stream(0, nullptr); }\n"


def test_sources_pin_themselves_while_the_library_is_mixed(tmp_path):
    ported = port_build(
        tmp_path, SOURCES | {"setup.py": SETUP.format("")}, ["a.cpp", "a.cu", "a.mm"]
    )
    assert [ported.macro(x, PIN) for x in SOURCES] == [PIN_2_11, PIN_2_11, PIN_2_14, None]
    assert [x for x in SOURCES if ported.macro(x, "USE_CUDA") is not None] == ["a.cu"]
    assert [x for x in SOURCES if ported.macro(x, "USE_MPS") is not None] == ["a.mm"]
    assert ported["setup.py"] == SETUP.format("")


def test_a_shared_pin_stays_and_mps_overrides_it(tmp_path):
    ported = port_build(tmp_path, SOURCES | {"setup.py": PINNED}, ["a.cpp", "a.mm"])
    assert (ported["setup.py"], ported["a.cpp"]) == (PINNED, STABLE)
    assert ported.macro("a.mm", PIN, f"-D{PIN}={PIN_2_11}") == PIN_2_14


def test_a_target_raises_the_shared_pin(tmp_path):
    files = SOURCES | {"setup.py": PINNED}
    ported = port_build(tmp_path, files, ["a.cpp", "a.mm"], target=Release(2, 14))
    assert ported["setup.py"] == PINNED.replace(PIN_2_11, PIN_2_14)
    assert PIN not in ported["a.cpp"] + ported["a.mm"]


def test_a_pin_for_the_host_compiler_alone_does_not_cover_cuda(tmp_path):
    setup = SETUP.format(f', extra_compile_args={{"cxx": ["-D{PIN}={PIN_2_11}"], "nvcc": []}}')
    ported = port_build(tmp_path, SOURCES | {"setup.py": setup}, ["a.cpp", "a.cu"])
    assert (ported.macro("a.cpp", PIN), ported.macro("a.cu", PIN)) == (None, PIN_2_11)


@pytest.mark.parametrize(
    "head", ["", "// Licence\n\n", "/* Licence\n#no directive\n*/\n", "#ifdef NEVER\n#endif\n"]
)
def test_the_pin_stands_below_a_licence_and_above_all_else(tmp_path, head):
    ported = port_build(tmp_path, {"a.cpp": head + LEGACY, "b.cpp": LEGACY}, ["a.cpp"])
    assert ported.macro("a.cpp", PIN) == PIN_2_11
    assert ported["a.cpp"].startswith(head if "Licence" in head else "// Stable ABI")


def test_a_host_source_gets_use_cuda_only_if_it_calls_those_shims(tmp_path):
    ported = port_build(tmp_path, {"a.cpp": LEGACY + USES_STREAM, "b.cpp": LEGACY})
    assert (ported.macro("a.cpp", "USE_CUDA"), ported.macro("b.cpp", "USE_CUDA")) == ("", None)


def test_a_projects_own_use_cuda_code_is_not_switched_on(tmp_path):
    source = f"{LEGACY}#ifdef USE_CUDA\n#define GPU yes\n#endif\n{USES_STREAM}"
    ported = port_build(tmp_path, {"a.cpp": source})
    assert ported.macro("a.cpp", "GPU") is None
    assert ported.macro("a.cpp", "GPU", "-DUSE_CUDA") == "yes"
    assert "shim.h>\n#undef USE_CUDA" in ported["a.cpp"]


@pytest.mark.parametrize(
    "options",
    [
        "",
        ', define_macros=[("A", 1)]',
        ", define_macros=macros",
        ", define_macros=nothing",
        ", **more",
    ],
)
def test_all_pins_every_source_however_the_macros_are_given(tmp_path, options):
    head = 'macros, nothing = [("A", 1)], None\nmore = {"define_macros": macros}\n'
    ported = port_build(tmp_path, SOURCES | {"setup.py": head + SETUP.format(options)})
    made = {}
    exec(ported["setup.py"], {"setup": dict, "CppExtension": lambda *_, **k: made.update(k)})
    flags = [f"-D{name}={value}" for name, value in made["define_macros"]]
    assert [ported.macro(x, PIN, *flags) for x in SOURCES] == [*[PIN_2_11] * 2, PIN_2_14, PIN_2_11]
    assert ("-DA=1" in flags) == (options not in ("", ", define_macros=nothing"))
    assert ported["a.cpp"] == STABLE


def test_op_by_op_and_then_all_gives_the_tree_of_all_at_once(tmp_path):
    files = SOURCES | {"setup.py": SETUP.format(""), "CMakeLists.txt": "add_library(x a.cpp b.cpp)"}
    port_build(tmp_path / "once", files)
    port_build(tmp_path / "steps", files, ["a.cpp", "a.cu", "a.mm"])
    for _ in range(2):
        ported = port_build(tmp_path / "steps", {})
        assert contents(tmp_path / "steps") == contents(tmp_path / "once")
    assert ported.findings == []
    assert [each.pin_for("b.cpp") for each in ported.build.builders_of("b.cpp")] == [(2, 11)] * 2


def test_a_port_that_the_released_tool_began_is_finished(tmp_path):
    earlier = f"// Stable ABI of torch 2.11.\n#undef {PIN}\n#define {PIN} {PIN_2_11}\n\n{STABLE}"
    files = SOURCES | {"setup.py": SETUP.format(""), "b.cpp": earlier}
    assert port_build(tmp_path, files, ["a.cpp"])["b.cpp"] == earlier
    assert port_build(tmp_path, {})["b.cpp"] == STABLE


def test_a_source_that_was_stable_keeps_the_release_that_it_needs(tmp_path):
    newer = STABLE + "auto f = torch_mps_set_arg_bytes;\n"
    ported = port_build(tmp_path, SOURCES | {"b.cpp": newer, "setup.py": SETUP.format("")})
    assert ported.macro("b.cpp", PIN, f"-D{PIN}={PIN_2_11}") == PIN_2_14


def test_a_standard_below_17_is_raised(tmp_path):
    setup = SETUP.format(', extra_compile_args=["-std=c++{0}", "/std:c++{0}", "-std=c++20"]')
    cmake = "# Not -std=c++11.\nset(CMAKE_CXX_STANDARD {0})\nadd_library(x a.cpp)\n"
    files = {"setup.py": setup.format(14), "CMakeLists.txt": cmake.format(11)}
    other = {"other/CMakeLists.txt": cmake.format(11), "other/a.cpp": LEGACY}
    ported = port_build(tmp_path, SOURCES | files | other, ["a.cpp"])
    assert ported["other/CMakeLists.txt"] == cmake.format(11)
    assert (ported["setup.py"], ported["CMakeLists.txt"]) == (setup.format(17), cmake.format(17))
