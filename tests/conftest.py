"""Fixtures for every test: an isolated home, and real bases."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import git


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the developer's git configuration, base or editor."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        ours = name.startswith(("GIT_", "CORTEX_")) and name != "CORTEX_TEST_DATA"
        if ours or name in ("EDITOR", "VISUAL", "PAGER", "NO_COLOR", "XDG_CONFIG_HOME", "EMAIL"):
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


@pytest.fixture
def signing(isolated, tmp_path_factory):
    """Have git sign every commit with a new SSH key, which `git log --format=%G?` trusts. Gives the key's file."""
    if not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")
    folder = tmp_path_factory.mktemp("keys")
    if tuple(map(int, git(folder, "version").split()[2].split(".")[:2])) < (2, 34):
        pytest.skip("git signs with SSH keys from 2.34 on")
    key = folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (folder / "allowed").write_text(f"* {key.with_suffix('.pub').read_text()}")
    settings = {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingKey": key}
    for name, value in (settings | {"gpg.ssh.allowedSignersFile": folder / "allowed"}).items():
        git(folder, "config", "--global", name, value)
    return key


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
