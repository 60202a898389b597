"""`migrate all` asks for an abi3 wheel only where nothing ties it to one Python."""

import pytest

from tests.build_files.ports import LEGACY, port_build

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
