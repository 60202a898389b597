import subprocess

import pytest

from migrator.core.outcome import FileChange
from migrator.output.write.patch import unified
from tests.write.trees import contents, make

EDITS = [
    FileChange("pkg/crlf.cpp", b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
    FileChange("mixed.cpp", b"a\nb\r\nc\rd\n\x0c\n", b"a\nB\r\nc\rd\n\x0c\n"),
    FileChange("bom.cpp", b"\xef\xbb\xbf// caf\xe9\n", b"\xef\xbb\xbf#pragma once\n// caf\xe9\n"),
    FileChange("no end.cpp", b"a\nb", b"A\nb"),
    FileChange("gains end.cpp", b"a", b"a\n"),
    FileChange("mes opérations/é 1.h", b"-- x\n", b"++ y\n"),
    FileChange('odd "name"\t.h', b"a\n", b"b\n"),
    FileChange("new dir/new.h", None, b"fresh"),
    FileChange("gone.h", b"old\n", None),
]
EMPTY = [FileChange("pkg/__init__.py", None, b""), FileChange("was empty.h", b"", None)]


@pytest.mark.parametrize("changes", [EDITS, EDITS + EMPTY], ids=["edits", "empty files"])
@pytest.mark.parametrize("folder", ["no git", ".", "ext/my ops", "pkg", "a"])
def test_git_apply_gives_the_changed_tree(tmp_path, folder, changes):
    if folder != "no git":
        subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    root = make(tmp_path / folder, {x.path: x.before for x in changes if x.before is not None})
    (root / "mixed.cpp").chmod(0o755)
    subprocess.run(["git", "apply"], input=unified(root, changes), cwd=root, check=True)
    found = {name: data for name, data in contents(root).items() if not name.startswith(".git/")}
    assert found == {x.path: x.after for x in changes if x.after is not None}
    assert (root / "mixed.cpp").stat().st_mode & 0o100


def test_the_patch_of_a_subfolder_applies_to_a_copy_of_it(tmp_path):
    (tmp_path / "repository/.git").mkdir(parents=True)
    root, copy = (make(tmp_path / x, {"a.h": b"a\n"}) for x in ("repository/ext", "copy"))
    patch = unified(root, [FileChange("a.h", b"a\n", b"b\n")])
    subprocess.run(["git", "apply"], input=patch, cwd=copy, check=True)
    assert contents(copy) == {"a.h": b"b\n"}


def test_an_edit_through_a_link_names_the_file(tmp_path):
    make(tmp_path, {"real.h": b"a\n"})
    (tmp_path / "alias.h").symlink_to("real.h")
    patch = unified(tmp_path, [FileChange("alias.h", b"a\n", b"b\n")])
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True)
    assert contents(tmp_path) == {"real.h": b"b\n", "alias.h": "real.h"}
