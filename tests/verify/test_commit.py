"""`--commit`, and the description that `verify --report` gives of its branch."""

import pytest

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange, Level, State
from migrator.core.request import Request
from migrator.output.commit import commit_ports
from migrator.output.commit.branch import Branch
from migrator.output.commit.message import commit_message
from migrator.verify import trees
from migrator.verify.describe import describe
from tests.harness import snapshot
from tests.report.samples import WITH_MARKUP
from tests.verify.support import commit, git, write

SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name="sizes",
    ext_modules=[CppExtension("sizes._C", ["count.cpp", "shape.cpp"])],
    cmdclass={"build_ext": BuildExtension},
)
"""


def source(**bodies):
    text = "#include <ATen/ATen.h>\n#include <torch/library.h>\n\n"
    for op, body in bodies.items():
        text += f"int64_t {op}(const at::Tensor& x) {{ {body} }}\n"
    text += "\nTORCH_LIBRARY_FRAGMENT(sizes, m) {\n"
    text += "".join(f'  m.def("{op}(Tensor x) -> int");\n' for op in bodies)
    text += "}\n\nTORCH_LIBRARY_IMPL(sizes, CPU, m) {\n"
    return text + "".join(f'  m.impl("{op}", &{op});\n' for op in bodies) + "}\n"


FILES = {
    "setup.py": SETUP,
    "count.cpp": source(count="return x.numel();"),
    "shape.cpp": source(rank="return x.dim();", rows="return x.size(0);"),
}
EDIT = [FileChange("a [1].txt", b"old", b"new"), FileChange("added.txt", None, b"")]


def subjects(root):
    return git(root, "log", "--reverse", "--format=%s", "main..").splitlines()


def test_each_op_gets_a_commit_and_the_build_the_last(repository, tmp_path):
    commit(repository, FILES)
    request = Request(repository, jobs=1)
    outcome = commit_ports(request, print)
    assert git(repository, "branch", "--show-current") == "stable-abi\n"
    assert subjects(repository) == [
        "Port count (cpu) to the stable ABI",
        "Port rank, rows (cpu) to the stable ABI",
        "Switch the build to the stable ABI",
    ]
    assert git(repository, "show", "HEAD~2:shape.cpp") == FILES["shape.cpp"]
    assert git(repository, "status", "--porcelain") == ""
    assert {change.path: change.before.decode() for change in outcome.changes} == FILES

    commit_ports(request, print)
    assert git(repository, "branch", "--format=%(refname:short)").split() == ["main", "stable-abi"]

    described = describe(request, *trees.choose(repository, None, None), tmp_path / "work", print)
    assert described.changes == outcome.changes
    assert [each.state for each in described.ops] == [State.AUTOMATIC] * 3
    assert any(message.level is Level.FIX for message in described.messages)


def test_a_port_by_hand_is_not_given_the_reasons_of_the_tool(repository, tmp_path):
    commit(repository, FILES)
    write(repository, {"count.cpp": "#include <torch/csrc/stable/library.h>\nint by_hand;\n"})
    before, after = trees.choose(repository, None, None)
    described = describe(Request(repository, jobs=1), before, after, tmp_path / "work", print)
    assert [each.op for each in described.ops] == ["sizes::count"]
    assert described.messages == ()


def test_a_tree_with_changes_is_refused(repository):
    commit(repository, FILES)
    write(repository, {"setup.py": ""})
    with pytest.raises(MigrateError, match=r"needs a clean tree; commit or stash setup\.py"):
        commit_ports(Request(repository), print)


def test_a_folder_outside_git_is_refused(tmp_path):
    with pytest.raises(MigrateError, match="in a git repository"):
        commit_ports(Request(tmp_path), print)


def test_an_untracked_file_is_not_edited(repository):
    commit(repository, FILES)
    write(repository, {"a [1].txt": "old"})
    with pytest.raises(MigrateError, match="git does not track"):
        Branch(repository).check_can_hold(EDIT)


def test_a_commit_holds_only_the_port_and_takes_no_branch_over(repository):
    commit(repository, {"a [1].txt": "old"})
    write(repository, {"a 1.txt": "untracked, and matched by the other name as a pattern"})
    git(repository, "branch", "stable-abi")
    Branch(repository).commit(EDIT, "Port")
    assert git(repository, "branch", "--show-current") == "stable-abi-2\n"
    assert git(repository, "diff", "--name-only", "main").splitlines() == ["a [1].txt", "added.txt"]


def test_a_commit_that_a_hook_refuses_leaves_everything_as_it_was(repository):
    commit(repository, {"a [1].txt": "old"})
    write(repository, {".git/hooks/pre-commit": "#!/bin/sh\necho x >> added.txt; echo no; exit 1"})
    (repository / ".git/hooks/pre-commit").chmod(0o755)
    files = snapshot(repository)
    with pytest.raises(MigrateError, match=r"(?s)no.*nothing was changed"):
        Branch(repository).commit(EDIT, "Port")
    assert snapshot(repository) == files
    assert git(repository, "branch") + git(repository, "status", "--porcelain") == "* main\n"


def test_source_text_cannot_add_lines_to_a_commit_message():
    _, *body, _ = commit_message(WITH_MARKUP).splitlines()
    assert "\x1b" not in "".join(body)
    assert all(line.startswith(("- ", "  ")) or line.endswith(":") for line in body if line)
