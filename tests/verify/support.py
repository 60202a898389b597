import shutil
from pathlib import Path

from migrator.output.commit.git import git
from migrator.verify.recording import Call
from migrator.verify.session import Options, Session
from migrator.verify.trees import Revision

FIXTURES = Path(__file__).parent / "fixtures"


def verify(before, after, work, **options):
    trees = Revision("before", before), Revision("after", after)
    return Session(Options(*trees, work, **options), print).verify()


def recorded(target, arguments, names):
    """A call on the CPU, as a recording holds it."""
    return Call(target, "cpu", False, list(names), len(names), None, "", arguments.to_bytes())


def planted(source, destination, faults):
    """A copy of a project with each (file, right, wrong) replaced."""
    shutil.copytree(source, destination)
    for name, right, wrong in faults:
        text = (destination / name).read_text()
        assert text.count(right) == 1, right
        (destination / name).write_text(text.replace(right, wrong))
    return destination


def result(verification, op, backend="cpu"):
    (found,) = (each for each in verification.ops if (each.op, each.backend) == (op, backend))
    return found


def aspects(differences):
    return {each.aspect: each for each in differences}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def commit(root, files, message="Start"):
    write(root, files)
    git(root, "add", "--all")
    git(root, "commit", "--message", message)
