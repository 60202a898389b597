import subprocess

import pytest

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange
from migrator.core.workspace import Workspace
from migrator.output.write import apply, write_copy
from tests.write.trees import BEFORE, CHANGES, contents, make, snapshot


@pytest.fixture
def root(tmp_path):
    return make(tmp_path / "project", BEFORE)


def copied(out):
    return {name: data for name, data in contents(out).items() if name != ".migrate-copy"}


def test_the_copy_is_what_a_port_in_place_gives(root, tmp_path):
    (root / "setup.py").chmod(0o755)
    write_copy(root, tmp_path / "out", CHANGES)
    assert contents(root) == BEFORE
    apply(root, CHANGES)
    (tmp_path / "out/.migrate-copy").unlink()
    assert snapshot(tmp_path / "out") == snapshot(root)


def test_copies_are_alike_wherever_they_lie_even_inside_the_project(root, tmp_path):
    places = [tmp_path / "out", root / "ported/one", root / "ported/one", root / "two"]
    for out in places:
        write_copy(root, out, CHANGES)
    assert all(snapshot(out) == snapshot(places[0]) for out in places)


def test_a_second_run_drops_its_stale_files_and_keeps_what_was_built(root, tmp_path):
    write_copy(root, tmp_path / "out", CHANGES)
    make(tmp_path / "out", {"build/op.o": b"object"})
    assert write_copy(root, tmp_path / "out", []) == []
    assert copied(tmp_path / "out") == BEFORE | {"build/op.o": b"object"}


def test_an_edit_made_in_the_copy_is_set_aside(root, tmp_path):
    write_copy(root, tmp_path / "out", CHANGES)
    make(tmp_path / "out", {"csrc/op.cpp": b"finished by hand"})
    (note,) = write_copy(root, tmp_path / "out", CHANGES)
    assert "op.cpp.before-migrate" in note
    assert copied(tmp_path / "out")["csrc/op.cpp.before-migrate"] == b"finished by hand"
    assert copied(tmp_path / "out")["csrc/op.cpp"] == b"stable\r\n"


@pytest.mark.parametrize("out", ["theirs", "theirs/notes.txt", "project", ".", "project/csrc"])
def test_what_is_not_a_copy_is_never_written_over(root, tmp_path, out):
    make(tmp_path, {"theirs/notes.txt": b"mine"})
    before = snapshot(tmp_path)
    with pytest.raises(MigrateError, match="folder"):
        write_copy(root, tmp_path / out, CHANGES)
    assert snapshot(tmp_path) == before


def test_a_path_that_leaves_the_copy_starts_from_it(root, tmp_path):
    write_copy(root, tmp_path / "ops/stable", [FileChange("../../shaders/a.h", None, b"kernel")])
    assert contents(tmp_path / "shaders") == {"a.h": b"kernel"}


def test_a_file_beside_the_copy_is_written_though_the_project_has_its_twin(root, tmp_path):
    (root.parent / "a.h").write_text("kernel")
    workspace = Workspace(root)
    workspace.write("../a.h", "kernel")
    write_copy(root, tmp_path / "elsewhere/copy", workspace.changes())
    assert (tmp_path / "elsewhere/a.h").read_text() == "kernel"


def test_history_build_products_and_ignored_files_stay_behind(root, tmp_path):
    kept = {".gitignore": b"/data\n", "build/recipe.txt": b"tracked", "libvendor.so": b"needed"}
    make(root, kept)
    subprocess.run("git init -q && git add .", shell=True, cwd=root, check=True)
    make(root, {"data/big": b"", "pkg/_C.so": b"", "__pycache__/a.pyc": b"", "env/pyvenv.cfg": b""})
    write_copy(root, tmp_path / "out", [])
    assert copied(tmp_path / "out") == BEFORE | kept


def test_links_never_lead_an_edit_out_of_the_copy(root, tmp_path):
    make(tmp_path, {"shared/x.h": b"theirs", "data/big": b"data"})
    (root / "shared").symlink_to("../shared")
    (root / "data").symlink_to("../data")
    (root / "alias.cpp").symlink_to(root / "csrc/op.cpp")
    changes = [
        FileChange("shared/x.h", b"theirs", b"ours"),
        FileChange("alias.cpp", b"legacy\r\n", b"new"),
    ]
    write_copy(root, tmp_path / "deep/out", changes)
    assert copied(tmp_path / "deep/out") == BEFORE | {
        "alias.cpp": "csrc/op.cpp",
        "csrc/op.cpp": b"new",
        "data": "../../data",
        "shared/x.h": b"ours",
    }
    assert contents(tmp_path / "shared") == {"x.h": b"theirs"}
