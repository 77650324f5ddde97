"""A pytest plugin that gives every test the defaults planned for Git 3: `pytest -p tests.systems.git3`."""

import pytest


@pytest.fixture(autouse=True)
def git3(isolated, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
