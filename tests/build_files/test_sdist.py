"""A generated header gets into the source distribution, by setuptools' own reading."""

import pytest
from setuptools.command.egg_info import FileList

from tests.build_files.ports import LEGACY, port_build

HEADER = "my src/stable_compat.h"
FILES = {
    "my src/a.cpp": LEGACY,
    "setup.py": 'setup(ext_modules=[CppExtension("_C", ["my src/a.cpp"])])',
}


@pytest.mark.parametrize(
    ("manifest", "covers"),
    [
        (None, False),
        ("include *.h", False),
        ("recursive-include docs *\n# global-include *.h\n", False),
        ("include LICENSE */*.h\n", True),
        ("global-include *.h\n", True),
        ("recursive-include . *.cu *.h\n", True),
    ],
)
def test_the_manifest_gains_a_line_only_if_it_needs_one(tmp_path, monkeypatch, manifest, covers):
    files = FILES | ({"MANIFEST.in": manifest} if manifest else {})
    after = port_build(tmp_path, files, generated=[HEADER])["MANIFEST.in"]
    monkeypatch.chdir(tmp_path)
    packed = FileList()
    for line in after.splitlines():
        if not line.startswith("#"):
            packed.process_template_line(line)
    assert HEADER in [name.removeprefix("./") for name in packed.files]
    assert (after == manifest) == covers


def test_a_project_that_packs_its_headers_in_another_way_is_left_alone(tmp_path):
    port_build(
        tmp_path,
        FILES | {"my src/own.h": "", "my src/a.cpp": LEGACY + '#include "own.h"\n'},
        generated=[HEADER],
    )
    assert not (tmp_path / "MANIFEST.in").exists()
