"""However a write stops, and at whichever step, the tree ends up wholly old or wholly new."""

import errno
import itertools
import os
import resource
import signal
from functools import partial

import pytest

from migrator.core.outcome import FileChange
from migrator.output.write import apply, recover, write_copy
from tests.write.trees import BEFORE, CHANGES, contents, kill, make, run_until, snapshot

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def project(folder):
    make(folder, BEFORE)
    (folder / "setup.py").chmod(0o755)
    return folder


@pytest.fixture
def states(tmp_path):
    root = project(tmp_path / "model")
    old = snapshot(root)
    apply(root, CHANGES)
    return old, snapshot(root)


def stopped_trees(tmp_path, fault):
    for step in itertools.count():
        root = project(tmp_path / str(step))
        ending = run_until(step, fault, partial(apply, root, CHANGES))
        if ending == "finished":
            return
        yield root, ending


def half_written(tmp_path):
    trees = stopped_trees(tmp_path, kill)
    return next(root for root, _ in trees if contents(root)["csrc/op.cpp"] != b"legacy\r\n")


def test_a_kill_at_any_step_is_mended_by_the_next_run(tmp_path, states):
    found = []
    for root, ending in stopped_trees(tmp_path, kill):
        assert ending == "killed"
        recover(root)
        found.append(states.index(snapshot(root)))
    assert found == sorted(found) and found.count(0) > 10 and 1 in found


def test_a_kill_at_any_step_of_the_mending_loses_nothing(tmp_path, states):
    for step in itertools.count():
        root = half_written(tmp_path / f"round{step}")
        ending = run_until(step, kill, partial(recover, root))
        recover(root)
        assert snapshot(root) == states[0]
        if ending == "finished":
            break
    assert step > 5


def test_ctrl_c_at_any_step_leaves_the_files_old_or_new(tmp_path, states):
    def interrupt():
        raise KeyboardInterrupt

    for root, ending in stopped_trees(tmp_path, interrupt):
        assert ending == "interrupted"
        if contents(root)["setup.py"] == BEFORE["setup.py"]:
            assert snapshot(root) == states[0]
        else:
            recover(root)
            assert snapshot(root) == states[1]


def test_a_full_disk_at_any_step_is_refused_with_the_tree_as_it_was(tmp_path, states):
    def full():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    endings = set()
    for root, ending in stopped_trees(tmp_path, full):
        endings.add(ending)
        if ending == "survived":
            recover(root)
        assert snapshot(root) == states[ending == "survived"]
    assert endings == {"refused", "survived"}


def test_a_file_that_only_half_fits_is_not_left_behind(tmp_path):
    def with_little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        apply(root, [*CHANGES, FileChange("big.h", None, b"x" * 5000)])

    root = project(tmp_path)
    old = snapshot(root)
    assert run_until(1000, kill, with_little_room) == "refused"
    assert snapshot(root) == old


def test_a_save_at_any_step_is_never_lost(tmp_path):
    def save():
        with open(root / "csrc/op.cpp", "ab") as stream:
            stream.write(b"typed meanwhile")

    for step in itertools.count():
        root = project(tmp_path / str(step))
        ending = run_until(step, save, partial(apply, root, CHANGES))
        if ending == "finished":
            break
        assert contents(root)["csrc/op.cpp"].endswith(b"typed meanwhile")
        if ending == "refused":
            assert contents(root) == BEFORE | {"csrc/op.cpp": b"legacy\r\ntyped meanwhile"}


def test_an_edit_after_a_kill_stays_and_so_does_the_old_text(tmp_path):
    root = half_written(tmp_path)
    (root / "csrc/op.cpp").write_bytes(b"my edit")
    assert "csrc/op.cpp.before-migrate" in recover(root)[-1]
    kept = {"csrc/op.cpp": b"my edit", "csrc/op.cpp.before-migrate": b"legacy\r\n"}
    assert contents(root) == BEFORE | kept


def test_a_half_written_tree_is_mended_after_it_has_moved(tmp_path, states):
    moved = half_written(tmp_path).rename(tmp_path / "moved")
    recover(moved)
    assert snapshot(moved) == states[0]


@pytest.mark.parametrize("has_earlier_copy", [False, True])
def test_a_copy_killed_at_any_step_is_finished_by_the_next_run(tmp_path, has_earlier_copy):
    root = project(tmp_path / "project")
    changes = [*CHANGES, FileChange("../shaders/op.h", None, b"kernel")]
    write_copy(root, tmp_path / "model/out", changes)
    for step in itertools.count():
        out = tmp_path / str(step) / "out"
        if has_earlier_copy:
            write_copy(root, out, [])
        ending = run_until(step, kill, partial(write_copy, root, out, changes))
        write_copy(root, out, changes)
        assert snapshot(out.parent) == snapshot(tmp_path / "model")
        if ending == "finished":
            break
    assert step > 10 and contents(root) == BEFORE
