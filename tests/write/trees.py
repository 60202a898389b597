"""Small folders to write to, and a way to stop a write at any one of its steps."""

import os
import signal
import stat
import sys

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange

BEFORE = {
    "setup.py": b"setup()\n",
    "csrc/op.cpp": b"legacy\r\n",
    "csrc/gone.h": b"old shader\n",
    "csrc/other.cpp": b"untouched",
}
CHANGES = (
    FileChange("csrc/gone.h", b"old shader\n", None),
    FileChange("csrc/new/deep/shader.h", None, b"new shader\n"),
    FileChange("csrc/op.cpp", b"legacy\r\n", b"stable\r\n"),
    FileChange("setup.py", b"setup()\n", b"setup(abi3)\n"),
)
_WRITING = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.chmod", "os.symlink"}


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def snapshot(root):
    """Every folder, link and file below the root, with its mode and content."""
    found = {}
    for path in root.rglob("*"):
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        found[path.relative_to(root).as_posix()] = stat.S_IMODE(path.lstat().st_mode), content
    return found


def contents(root):
    return {name: data for name, (_, data) in snapshot(root).items() if data is not False}


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def run_until(step, fault, action):
    """Runs `action` in a child, and `fault` just before its write number `step`.

    Returns "finished" if there is no such write, or else how the action ended.
    """
    endings = ["finished", "survived", "refused", "interrupted", "crashed"]
    child = os.fork()
    if child:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return "killed" if status == -signal.SIGKILL else endings[status]
    writes = 0

    def count(event, arguments):
        nonlocal writes
        if event in _WRITING or (event == "open" and arguments[2] & os.O_WRONLY):
            writes += 1
            if writes == step + 1:
                fault()

    ending = "crashed"
    try:
        sys.addaudithook(count)
        action()
        ending = "survived" if writes > step else "finished"
    except MigrateError:
        ending = "refused"
    except KeyboardInterrupt:
        ending = "interrupted"
    finally:
        os._exit(endings.index(ending))
