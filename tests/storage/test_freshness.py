"""An open base sees every change without scanning for it, with each watcher and with none."""

import shutil
import sys

import pytest

from cortex_git import Cortex
from cortex_git.storage.worktree import watcher
from cortex_git.storage.worktree.scan import WorkTree
from tests.support import commit, git, write


@pytest.fixture(params=["system's", "portable", "none"])
def watched(request, kb, monkeypatch):
    if request.param != "system's":
        monkeypatch.setattr(
            watcher, "start", watcher.Portable if request.param == "portable" else lambda _: None
        )
    commit(kb.root, {"sub/a.md": "One."})
    for _ in range(4):
        kb.status()
    return kb


def texts(kb):
    return {node.path: node.content for node in kb.list_nodes()}


def test_every_kind_of_change_is_seen_by_the_next_call(watched, tmp_path):
    root = watched.root
    for number in range(10):
        write(root, "sub/a.md", f"No {number}")
        assert texts(watched) == {"sub/a.md": f"No {number}"}
        watched.update_node("a", content="Ours")
        write(root, "sub/a.md", "Hand")
        assert texts(watched) == {"sub/a.md": "Hand"}
        watched.record()
    write(root, "new/deep/b.md", "Two.")
    assert set(texts(watched)) == {"sub/a.md", "new/deep/b.md"}
    (root / "new").rename(root / "moved")
    watched.record()
    write(root, "moved/deep/b.md", "Three.")
    assert texts(watched) == {"sub/a.md": "Hand", "moved/deep/b.md": "Three."}
    watched.record()
    watched.status()
    shutil.move(root / "moved", tmp_path / "outside")
    assert set(texts(watched)) == {"sub/a.md"}
    watched.record()
    write(root, "c.md", "Ignored soon.")
    assert "c.md" in texts(watched)
    write(root, ".gitignore", "c.md")
    assert "c.md" not in texts(watched)
    with Cortex.open(root) as other:
        other.update_node("a", content="Theirs.")
    assert watched.get_node("a").created_by == "user"
    git(root, "reset", "-q", "--soft", "HEAD~")
    assert watched.get_node("a").commit is None


def test_an_overflow_loses_nothing(watched):
    files = [write(watched.root, f"noise-{number}.txt", "") for number in range(2)]
    watched.status()
    for _ in range(9000):
        for file in files:
            file.touch()
    write(watched.root, "late/b.md", "After the flood.")
    assert watched.query("flood")[0].path == "late/b.md"
    write(watched.root, "late/c.md", "Later still.")
    assert watched.query("still")[0].path == "late/c.md"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a slow watcher rightly causes a scan")
def test_a_quiet_base_is_not_scanned(kb, monkeypatch):
    for _ in range(4):
        kb.status()
    scans = []
    original = WorkTree.start_scan
    monkeypatch.setattr(WorkTree, "start_scan", lambda *args: scans.append(1) or original(*args))
    kb.create_node("A", "One.")
    kb.update_node("A", append="Two.")
    kb.delete_node("A")
    assert (len(kb.get_node_history("A")), scans) == (3, [])
    write(kb.root, "b.md", "Typed.")
    assert (kb.status().nodes, scans) == (1, [1])
