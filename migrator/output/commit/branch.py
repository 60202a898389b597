"""The branch that `--commit` makes. It appears with its first commit, and is never pushed."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange
from migrator.output import write
from migrator.output.commit.git import git, in_repository, listed, succeeds
from migrator.output.report.layout import some

_NAME = "stable-abi"
_PATHS_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")


class Branch:
    def __init__(self, root: Path) -> None:
        """Refuses a repository that is not ready, before any work is done."""
        if not in_repository(root) or not succeeds(root, "rev-parse", "--verify", "HEAD"):
            raise MigrateError(
                f"--commit needs {root} to be in a git repository with a commit; "
                "make one, or leave --commit out"
            )
        dirty = listed(root, "status", "--porcelain", "--untracked-files=no", "--no-renames")
        if dirty:
            raise MigrateError(
                f"--commit needs a clean tree; commit or stash {some([e[3:] for e in dirty], 3)}"
            )
        if not all(succeeds(root, "var", f"GIT_{who}_IDENT") for who in ("AUTHOR", "COMMITTER")):
            raise MigrateError("--commit needs a git identity; set user.name and user.email")
        self._root = root
        self._started = False
        taken = git(root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
        names = itertools.chain([_NAME], (f"{_NAME}-{number}" for number in itertools.count(2)))
        self.name = next(name for name in names if name not in {t.split("/")[0] for t in taken})

    def check_can_hold(self, changes: Sequence[FileChange]) -> None:
        """An edit to a file that git does not track could not be undone by leaving the branch."""
        tracked = set(listed(self._root, "ls-files"))
        loose = [c.path for c in changes if c.before is not None and c.path not in tracked]
        if loose:
            raise MigrateError(
                f"--commit cannot edit {some(loose, 3)}, which git does not track here; "
                "commit them first, or leave --commit out"
            )

    def commit(self, changes: Sequence[FileChange], message: str) -> None:
        """Writes and commits the changes, or leaves files and branches as they were."""
        root, first = self._root, not self._started
        paths = "".join(f":(literal){change.path}\0" for change in changes)
        write.apply(root, changes)
        switched = False
        try:
            if first:
                git(root, "checkout", "--quiet", "-b", self.name)
                switched = True
            git(root, "add", "--force", *_PATHS_FROM_STDIN, stdin=paths)
            git(root, "commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=message)
        except (MigrateError, KeyboardInterrupt) as error:
            self._undo(changes, paths, leave_branch=switched)
            if isinstance(error, KeyboardInterrupt):
                raise
            kept = "nothing was changed" if first else f"the earlier commits are on {self.name}"
            raise MigrateError(f"{error}\nThat step was undone; {kept}.") from None
        self._started = True

    def _undo(self, changes: Sequence[FileChange], paths: str, *, leave_branch: bool) -> None:
        root = self._root
        git(root, "reset", "--quiet", *_PATHS_FROM_STDIN, stdin=paths)
        # A hook may have reformatted the files, so start from what is on disk.
        now = {c.path: (root / c.path).read_bytes() for c in changes if (root / c.path).exists()}
        write.apply(root, [FileChange(c.path, now.get(c.path), c.before) for c in changes])
        if leave_branch:
            git(root, "checkout", "--quiet", "-")
            git(root, "branch", "--quiet", "-D", self.name)
