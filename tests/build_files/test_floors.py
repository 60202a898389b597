"""A package's requirements follow the floors of its ported sources."""

import pytest

from migrator.core.release import Release
from tests.build_files.ports import LEGACY, PIN_2_14, port_build

SETUP = 'setup(ext_modules=[CppExtension("_C", ["a.cpp", "b.cpp", "a.mm"])]{})\n'
SOURCES = dict.fromkeys(["a.cpp", "b.cpp", "a.mm"], LEGACY)
MAC = 'torch>=2.14; sys_platform == "darwin"'


@pytest.mark.parametrize(
    ("stated", "paths", "wanted"),
    [
        (["torch>=2.1"], ["a.cpp"], ["torch>=2.11"]),
        (["torch>=2.1"], ["a.mm"], ["torch>=2.1", MAC]),
        (["torch>=2.1"], None, ["torch>=2.11", MAC]),
        (None, ["a.cpp"], None),
        (None, None, ["torch>=2.11", MAC]),
        (["numpy"], None, ["numpy"]),
        (["torch<2.5"], None, ["torch<2.5"]),
    ],
)
def test_torch_is_required_by_platform(tmp_path, stated, paths, wanted):
    setup = SETUP.format(f", install_requires={stated}" if stated else "")
    ported, found = port_build(tmp_path, SOURCES | {"setup.py": setup}, paths), {}
    exec(ported["setup.py"], {"setup": found.update, "CppExtension": lambda *_, **k: k})
    assert found.get("install_requires") == wanted
    assert ("pip may install it beside" in ported.notes) == bool(stated and stated == wanted)


def test_a_module_that_keeps_pybind_sets_its_librarys_floor_and_gets_no_abi3(tmp_path):
    files = SOURCES | {"setup.py": SETUP.format(', install_requires=["torch"]')}
    ported = port_build(tmp_path, files, floors={"a.cpp": Release(2, 14)}, keeps_pybind={"a.cpp"})
    assert '["torch>=2.14"]' in ported["setup.py"]
    assert PIN_2_14 in ported["setup.py"]
    assert "py_limited_api" not in ported["setup.py"]
    assert [path for path in SOURCES if "TORCH_TARGET_VERSION" in ported[path]] == []
