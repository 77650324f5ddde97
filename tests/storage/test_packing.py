"""Loose objects get packed beside writes, and only when there are many."""

import subprocess

import pygit2
import pytest

from cortex_git.storage.git import packing
from tests.support import git


@pytest.fixture
def packers(monkeypatch):
    """The packing processes that were started, and which end with the test."""
    started, start = [], subprocess.Popen

    def watched(command, **options):
        process = start(command, **options)
        started.extend([process] * (packing.__name__ in command))
        return process

    monkeypatch.setattr(subprocess, "Popen", watched)
    yield started
    for process in started:
        process.wait()


def litter(kb):
    """Enough loose objects in the sampled folders to stand for many."""
    repository = pygit2.Repository(kb.root)
    texts = (b"%d" % number for number in range(2000))
    return [str(repository.create_blob(text)) for text in texts if str(pygit2.hash(text))[1] == "7"]


def loose(kb):
    return int(git(kb.root, "count-objects").split()[0])


def test_a_write_starts_one_packer_when_due_and_nothing_is_lost(kb, packers):
    kb.create_node("Plan")
    assert packers == []
    blobs = litter(kb)
    kb.update_node("plan", append="first")
    writes = 1
    while packers[0].poll() is None and writes < 30:
        kb.update_node("plan", append=f"line {(writes := writes + 1)}")
    assert packers[0].wait() == 0
    assert not any((kb.root / ".git/objects" / blob[:2] / blob[2:]).exists() for blob in blobs)
    assert "missing" not in git(kb.root, "cat-file", "--batch-check", stdin="\n".join(blobs).encode())
    assert "garbage: 0" in git(kb.root, "count-objects", "-v")
    git(kb.root, "fsck", "--strict")
    assert len([each.content for each in kb.get_node_history("plan")]) == writes + 1


@pytest.mark.parametrize("obstacle", ["setting", "lock"])
def test_packing_yields_to_gits_setting_and_to_a_purge(kb, packers, obstacle):
    count = len(litter(kb))
    git(kb.root, "config", "gc.auto", "0" if obstacle == "setting" else "1")
    with packing.alone(kb.root / ".git" if obstacle == "lock" else kb.root.parent):
        kb.create_node("Plan")
        packers[0].wait()
    assert loose(kb) > count
