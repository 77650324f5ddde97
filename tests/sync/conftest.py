"""Two machines that share a bare repository."""

import pytest

from cortex_git import Cortex
from tests.support import commit, git


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def pair(kb, remote, tmp_path):
    """Give the first machine these files, and clone it as the second."""
    opened = []

    def start(files):
        commit(kb.root, files)
        kb.sync(remote)
        opened.append(Cortex.clone(remote, tmp_path / "other"))
        return kb, opened[0]

    yield start
    for base in opened:
        base.close()
