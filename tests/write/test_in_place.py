import json
import threading

import pytest

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange
from migrator.output.write import apply, locked, recover
from tests.write.trees import BEFORE, CHANGES, contents, make, snapshot


@pytest.fixture
def root(tmp_path):
    return make(tmp_path / "my projéct", BEFORE)


def refused(root, changes, message):
    before = snapshot(root.parent)
    with pytest.raises(MigrateError, match=message):
        apply(root, changes)
    return snapshot(root.parent) == before


def test_files_are_edited_added_and_removed_and_keep_their_modes(root):
    (root / "setup.py").chmod(0o751)
    apply(root, CHANGES)
    assert contents(root) == {
        "setup.py": b"setup(abi3)\n",
        "csrc/op.cpp": b"stable\r\n",
        "csrc/new/deep/shader.h": b"new shader\n",
        "csrc/other.cpp": b"untouched",
    }
    assert snapshot(root)["setup.py"][0] == 0o751


@pytest.mark.parametrize("path", ["setup.py", "csrc/gone.h", "csrc/new/deep/shader.h"])
def test_a_file_that_changed_since_it_was_read_stops_everything(root, path):
    make(root, {path: b"saved meanwhile"})
    assert refused(root, CHANGES, f"{path} changed while")


def test_a_read_only_file_stops_everything(root):
    (root / "setup.py").chmod(0o444)
    assert refused(root, CHANGES, "setup.py is read-only")


def test_a_link_inside_the_project_stays_a_link(root):
    (root / "alias.cpp").symlink_to("csrc/op.cpp")
    (root.parent / "way in").symlink_to(root)
    apply(root.parent / "way in", [FileChange("alias.cpp", b"legacy\r\n", b"stable")])
    assert contents(root) == BEFORE | {"alias.cpp": "csrc/op.cpp", "csrc/op.cpp": b"stable"}


def test_removing_a_link_keeps_its_file(root):
    (root / "alias.h").symlink_to("csrc/gone.h")
    apply(root, [FileChange("alias.h", b"old shader\n", None)])
    assert contents(root) == BEFORE


def test_one_file_under_two_names_cannot_get_two_edits(root):
    (root / "alias.cpp").symlink_to("csrc/op.cpp")
    assert refused(root, [*CHANGES, FileChange("alias.cpp", b"legacy\r\n", b"other")], "one file")


@pytest.mark.parametrize("path", ["../shared/x.h", "linked/x.h", "x.h"])
def test_nothing_outside_the_project_is_written(root, path):
    make(root.parent, {"shared/x.h": b"theirs"})
    (root / "linked").symlink_to("../shared")
    (root / "x.h").symlink_to("../shared/x.h")
    assert refused(root, [*CHANGES, FileChange(path, b"theirs", b"ours")], "outside the project")


def test_another_name_of_the_same_file_keeps_the_old_text(root):
    (root.parent / "backup.cpp").hardlink_to(root / "csrc/op.cpp")
    apply(root, CHANGES)
    assert (root.parent / "backup.cpp").read_bytes() == b"legacy\r\n"


@pytest.mark.parametrize(
    "record", ["{", json.dumps({"files": [["../theirs.h", None, "0"]], "folders": []})]
)
def test_a_journal_that_cannot_be_trusted_is_named_and_not_acted_on(root, record):
    (root / ".migrate-write.json").write_text(record)
    with pytest.raises(MigrateError, match="cannot be used"):
        recover(root)


def test_a_second_run_waits_for_the_first_and_then_sees_its_work(root):
    waiting, seen = threading.Event(), []

    def second_run():
        with locked(root, on_wait=lambda _: waiting.set()):
            seen.append((root / "setup.py").read_bytes())

    second = threading.Thread(target=second_run)
    with locked(root):
        second.start()
        assert waiting.wait(30)
        apply(root, CHANGES)
    second.join()
    assert seen == [b"setup(abi3)\n"]
