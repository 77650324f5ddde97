"""Fixtures for every test: an isolated home, and real bases."""

import os
from pathlib import Path

import pytest

from tests.support import git


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the developer's git configuration, base or editor."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        ours = name.startswith(("GIT_", "CORTEX_")) and name != "CORTEX_TEST_DATA"
        if ours or name in ("EDITOR", "VISUAL", "PAGER", "NO_COLOR", "XDG_CONFIG_HOME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def kb(tmp_path):
    """An empty base, open."""
    from cortex_git import Cortex

    with Cortex.init(tmp_path / "notes") as base:
        yield base


@pytest.fixture
def repo(tmp_path):
    """An empty git repository that cortex has never seen."""
    git(tmp_path, "init", "-q", "-b", "main", "repo")
    return tmp_path / "repo"


@pytest.fixture(scope="session")
def test_data():
    """The folder that holds other people's data: corpora, cases and labelled questions."""
    folder = os.environ.get("CORTEX_TEST_DATA")
    if not folder:
        pytest.skip("CORTEX_TEST_DATA is not set, so the real corpora are not available")
    return Path(folder)


@pytest.fixture
def corpus(test_data, tmp_path):
    """Clone a real knowledge base by name."""

    def clone(name):
        git(tmp_path, "clone", "-q", str(test_data / "corpora" / f"{name}.bundle"), name)
        return tmp_path / name

    return clone
