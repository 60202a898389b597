"""`migrate all` asks for an abi3 wheel only where nothing ties it to one Python."""

import shutil
import tomllib

import pytest

from tests.build_files.ports import LEGACY, port_build
from tests.harness import run

SETUP = 'limited = False\nsetup(ext_modules=[CppExtension("_C", ["a.cpp"]{})]{})\n'
PLAIN = SETUP.format("", "")
STUB = "#include <Python.h>\nPyMODINIT_FUNC PyInit__C() { return PyModule_Create(&def); }\n"


def arguments_of_setup(ported):
    found = {}
    exec(ported["setup.py"], {"setup": found.update, "CppExtension": lambda *_, **k: k})
    return found


@pytest.mark.parametrize(
    "setup",
    [
        PLAIN,
        SETUP.format(", py_limited_api=False", ', options={"build": {}}'),
        SETUP.format(
            ", py_limited_api=limited",
            ', options={"bdist_wheel": {"py_limited_api": "cp310"}} if limited else {}',
        ),
    ],
)
def test_a_module_stub_is_no_obstacle(tmp_path, setup):
    found = arguments_of_setup(port_build(tmp_path, {"a.cpp": LEGACY + STUB, "setup.py": setup}))
    assert found["ext_modules"][0]["py_limited_api"] is True
    assert found["options"]["bdist_wheel"] == {"py_limited_api": "cp310"}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"a.cpp": LEGACY + STUB + "auto x = PyList_GET_ITEM(l, 0);"}, "uses PyList_GET_ITEM"),
        ({"a.cpp": LEGACY + "#include <nanobind/nanobind.h>"}, "nanobind"),
        ({"setup.py": PLAIN + 'CppExtension("fast", ["fast.pyx"])'}, "not known to be free"),
        ({"setup.py": SETUP.format("", ', cmdclass={"bdist_wheel": Own}')}, "command of its own"),
        ({"pkg/load.py": 'name = "_C" + get_config_var("EXT_SUFFIX")'}, "pkg/load.py looks"),
    ],
)
def test_what_ties_the_wheel_to_one_python_is_named(tmp_path, files, reason):
    ported = port_build(tmp_path, {"a.cpp": LEGACY, "setup.py": PLAIN} | files)
    assert "py_limited_api" not in ported["setup.py"]
    assert reason in ported.notes


def test_porting_one_op_leaves_the_wheel_alone(tmp_path):
    assert (
        port_build(tmp_path, {"a.cpp": LEGACY, "setup.py": PLAIN}, ["a.cpp"])["setup.py"] == PLAIN
    )


def test_a_free_threaded_python_still_builds_a_wheel_of_its_own(tmp_path, monkeypatch):
    ported = port_build(tmp_path, {"a.cpp": LEGACY, "setup.py": PLAIN})
    monkeypatch.setattr("sysconfig.get_config_var", {"Py_GIL_DISABLED": 1}.get)
    found = arguments_of_setup(ported)
    assert (found["ext_modules"][0]["py_limited_api"], found["options"]) == (False, {})


SCIKIT = '[build-system]\nbuild-backend = "scikit_build_core.build"\n\n[project]\nname = "demo"\n'
# Runs a CMakeLists.txt in script mode, with a stand-in for FindPython.
FIND_PYTHON = """\
cmake_policy(SET CMP0054 NEW)
macro(find_package)
endmacro()
function(Python_add_library)
  message(STATUS "${ARGV}")
endfunction()
function(target_compile_definitions)
endfunction()
file(READ CMakeLists.txt script)
string(REPLACE "TARGET Python::SABIModule" "HAS_SABI" script "${script}")
cmake_language(EVAL CODE "${script}")
"""


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
@pytest.mark.parametrize(
    "command", ["Python_add_library(_C MODULE WITH_SOABI a.cpp)", "pybind11_add_module(_C a.cpp)"]
)
def test_a_cmake_module_uses_the_limited_api_where_there_is_one(tmp_path, command):
    files = {"a.cpp": LEGACY, "CMakeLists.txt": command + "\n", "pyproject.toml": SCIKIT}
    ported = port_build(tmp_path, files | {"run.cmake": FIND_PYTHON})
    assert (
        tomllib.loads(ported["pyproject.toml"])["tool"]["scikit-build"]["wheel"]["py-api"]
        == "cp310"
    )
    for suffix, switch in (("cpython-313", "USE_SABI;3.10;"), ("cpython-313t", "")):
        flags = ["-DHAS_SABI=1", f"-DPython_SOABI={suffix}-x86_64-linux-gnu"]
        shown = run(["cmake", *flags, "-P", "run.cmake"], cwd=tmp_path)
        assert shown == f"-- _C;MODULE;{switch}WITH_SOABI;a.cpp\n"
    assert port_build(tmp_path, {}).findings == []
