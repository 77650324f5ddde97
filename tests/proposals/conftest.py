"""A base with an agent that proposes, and clones of it."""

from contextlib import ExitStack

import pytest

from cortex_git import Cortex
from tests.support import git

BOT = {"created_by": "agent:bot", "run": "run-1"}


@pytest.fixture
def opened():
    """Open a base until the test ends. Its notices collect in `heard`."""
    with ExitStack() as stack:

        def open_(root, **options):
            heard = []
            base = stack.enter_context(Cortex.open(root, notify=heard.append, **options))
            base.heard = heard
            return base

        yield open_


@pytest.fixture
def bot(kb, opened):
    kb.create_node("Plan", "one\n\ntwo\n\nthree\n", path="plan.md")
    return opened(kb.root, propose="bot")


@pytest.fixture
def remote(kb, bot, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    kb.sync(tmp_path / "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def clone(remote, tmp_path):
    def make(name, *options):
        git(tmp_path, "clone", "-q", *options, remote.as_uri(), name)
        return tmp_path / name

    return make


def titles(base):
    return sorted(node.title for node in base.list_nodes())


def branches(root):
    return git(root, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()
