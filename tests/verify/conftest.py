import os

import pytest

from tests.verify.support import git


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty repository that no setting of the user's reaches."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    root = tmp_path / "repository"
    root.mkdir()
    git(root, "init", "--initial-branch=main")
    git(root, "config", "user.name", "Test")
    git(root, "config", "user.email", "test@example.invalid")
    return root
