"""Doctor finds each kind of damage, and none where there is none."""

import os
import sqlite3
from contextlib import closing

import pytest

from cortex_git import Cortex
from tests.support import commit, git, write


def kinds(checkup):
    return sorted((each.kind, each.path) for each in checkup.findings)


def test_a_base_that_has_been_used_is_sound(kb):
    kb.create_node("Plan", "see [[other]] #tag\n", path="plan.md")
    kb.query("plan")
    commit(kb.root, {"other.md": "text\n", "gone.md": "gone\n"})
    git(kb.root, "switch", "-qc", "side")
    kb.create_node("Elsewhere")
    git(kb.root, "switch", "-q", "-")
    (kb.root / "gone.md").rename(kb.root / "moved.md")
    write(kb.root, "other.md", "pending\n")
    head = git(kb.root, "rev-parse", "HEAD")
    assert kb.doctor() == (True, False, [])
    assert git(kb.root, "rev-parse", "HEAD") == head


def test_flaws_in_notes_are_warnings(kb):
    node = kb.create_node("Plan", path="a.md", date="2024")
    commit(kb.root, {"b.md": node.raw, "c.md": "[[nowhere]]\n", "d.md": "---\nbad: [\n---\n"})
    checkup = kb.doctor()
    assert checkup.ok
    assert kinds(checkup) == [("broken_link", "c.md"), ("duplicate_id", "b.md"), ("unreadable", "d.md")]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE notes SET title = 'Wrong'",
        "DELETE FROM versions WHERE number = 1",
        "DELETE FROM names",
        "DELETE FROM today_tags",
        "INSERT INTO today_text (today_text) VALUES ('delete-all')",
    ],
)
def test_an_index_that_differs_from_git_is_found_and_rebuilt(kb, damage):
    kb.create_node("Plan", "one\n", tags=["x"])
    kb.update_node("plan", content="two\n")
    kb.query("two")
    with closing(sqlite3.connect(kb.root / ".git/cortex/index.sqlite")) as db, db:
        db.execute(damage)
    assert kinds(kb.doctor()) == [("index", None)]
    assert kb.doctor(rebuild=True) == (True, True, [])


def test_a_missing_object_and_a_stale_lock_are_errors(kb):
    node = kb.create_node("Plan")
    blob = git(kb.root, "rev-parse", f"HEAD:{node.path}")
    kb.close()
    (file := kb.root / ".git/objects" / blob[:2] / blob[2:]).chmod(0o600)
    file.unlink()
    os.utime(lock := write(kb.root, ".git/index.lock", ""), (0, 0))
    with Cortex.open(kb.root) as again:
        checkup = again.doctor()
    assert not checkup.ok and ("lock", str(lock)) in kinds(checkup) and lock.exists()
    assert blob in checkup.findings[0].message


def test_a_state_that_takes_no_writes_is_named(kb):
    git(kb.root, "switch", "-q", "--detach")
    (finding,) = kb.doctor().findings
    assert "detached" in finding.message
