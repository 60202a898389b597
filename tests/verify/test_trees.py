"""What is compared with what, and what a copy holds."""

import pytest

from migrator.core.errors import MigrateError
from migrator.output.commit.git import TRAILER
from migrator.verify import scratch, trees
from tests.verify.support import commit, git, write


def copied(tree, destination):
    tree.copy_to(destination)
    files = (path for path in destination.rglob("*") if path.is_file())
    return {path.relative_to(destination).as_posix(): path.read_text() for path in files}


@pytest.fixture
def project(repository):
    """In a subfolder of its repository, with a file that `git archive` would leave out."""
    files = {"ext/op é.cpp": "old", "ext/test.py": "t", "other.txt": "", ".gitignore": "data/\n"}
    commit(repository, files | {".gitattributes": "ext/test.py export-ignore\n"})
    return repository / "ext"


def test_by_default_the_working_tree_is_compared_with_head(project, tmp_path):
    write(project, {"op é.cpp": "new", "added.h": "h", "data/big": "", "_C.so": "", "build/a": ""})
    status = git(project, "status", "--porcelain")
    before, after = trees.choose(project, None, None)
    assert copied(before, tmp_path / "a") == {"op é.cpp": "old", "test.py": "t"}
    assert copied(after, tmp_path / "b") == {"op é.cpp": "new", "test.py": "t", "added.h": "h"}
    assert git(project, "status", "--porcelain") == status


def test_the_default_base_is_the_commit_before_those_of_the_port(project, tmp_path):
    for text in ("half", "whole"):
        commit(project, {"op é.cpp": text}, f"Port\n\n{TRAILER}")
    before, _ = trees.choose(project, None, None)
    assert copied(before, tmp_path / "a")["op é.cpp"] == "old"


def test_a_ported_copy_is_compared_with_its_project_even_where_git_ignores_it(project, tmp_path):
    write(project, {"data/out/op.cpp": "new", "data/out/pkg/_C.so": "stale"})
    before, after = trees.choose(project, None, project / "data/out")
    assert before.folder == project
    assert copied(after, tmp_path / "b") == {"op.cpp": "new"}


def test_links_work_in_the_copy_and_do_not_lead_back_into_the_project(tmp_path):
    write(tmp_path, {"project/a.h": "inside", "shared.h": "outside"})
    (tmp_path / "project/in.h").symlink_to(tmp_path / "project/a.h")
    (tmp_path / "project/out.h").symlink_to("../shared.h")
    files = copied(trees.Revision("", tmp_path / "project"), tmp_path / "deep/copy")
    assert files == {"a.h": "inside", "in.h": "inside", "out.h": "outside"}
    assert (tmp_path / "deep/copy/in.h").resolve() == tmp_path / "deep/copy/a.h"


def test_an_unknown_base_is_named(project):
    with pytest.raises(MigrateError, match="--base nowhere is neither a folder nor a commit"):
        trees.choose(project, "nowhere", None)


def test_outside_git_a_base_must_be_given(tmp_path):
    with pytest.raises(MigrateError, match="no git history; pass --base"):
        trees.choose(tmp_path, None, None)


def test_a_work_folder_with_other_files_is_refused(tmp_path):
    write(tmp_path, {"before/precious.txt": ""})
    with pytest.raises(MigrateError, match="holds other files"), scratch.held(tmp_path):
        pass


def test_two_runs_cannot_share_a_work_folder(tmp_path):
    second = scratch.held(tmp_path)
    with scratch.held(tmp_path), pytest.raises(MigrateError, match="another verify"), second:
        pass
