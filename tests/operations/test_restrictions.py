"""Opening a base for a writer that is not fully trusted."""

import json

import pytest

from cortex_git import Cortex, InvalidPath, NodeLocked, NodeNotFound, WriteRefused, to_json
from tests.support import commit, git, write


def test_nothing_outside_the_folder_exists(kb):
    commit(
        kb.root, {"private/salary.md": "Salary figures.", "private/plan.md": "---\nid: p1\n---\nSalary plan."}
    )
    commit(
        kb.root, {"private/plan.md": None, "agents/plan.md": "---\nid: p1\n---\nPlan."}, message="Drop salary"
    )
    write(kb.root, "private/salary.md", "Salary, typed.")
    with Cortex.open(kb.root, folder="agents") as base:
        assert base.create_node("Todo").path == "agents/todo.md"
        seen = [
            base.log(),
            base.get_node_history("p1"),
            base.query("salary", ever=True),
            base.diff_base("2001"),
        ]
        assert len(seen[0]) == 2
        assert "salary" not in json.dumps(to_json([*seen, base.status()])).lower()
        with pytest.raises(NodeNotFound) as caught:
            base.get_node("salar")
        assert "salary" not in caught.value.hint
        for path in ("private/salary.md", "private/none.md", "agents/../x.md", "agents-2/x.md"):
            with pytest.raises(InvalidPath, match="outside agents/"):
                base.create_node("X", path=path)
    assert git(kb.root, "status", "--porcelain") == "M private/salary.md"


def test_read_only_makes_no_commit(kb):
    write(kb.root, "a.md", "Typed.")
    with Cortex.open(kb.root, read_only=True) as base, pytest.raises(WriteRefused):
        base.record()
    assert kb.get_node("a").commit is None


def test_a_lock_binds_only_those_who_honour_it(kb):
    kb.create_node("Rules", "One.")
    kb.update_node("Rules", metadata={"locked": True})
    with Cortex.open(kb.root, honour_locks=True) as base:
        for attempt in (
            lambda: base.update_node("Rules", unset=["locked"]),
            lambda: base.restore_node("Rules", 1),
            lambda: base.delete_node("Rules"),
        ):
            with pytest.raises(NodeLocked):
                attempt()
    assert kb.update_node("Rules", append="Two.").version == 3


def test_a_writer_can_undo_only_its_own_lock(kb):
    kb.create_node("Rules", "One.")
    with Cortex.open(kb.root, honour_locks=True) as base:
        mine = base.update_node("Rules", metadata={"locked": True}, created_by="agent:a")
        with pytest.raises(NodeLocked):
            base.undo(mine.commit, created_by="agent:b")
        base.undo(mine.commit, created_by="agent:a")
        assert base.get_node("Rules").metadata == {}
        theirs = kb.update_node("Rules", metadata={"locked": True})
        with pytest.raises(NodeLocked):
            base.undo(theirs.commit, created_by="agent:a")


@pytest.mark.parametrize("folder", ["", " ", ".", "./", "/", "users/a/../b", "users/..", "users/.", "a\0"])
def test_a_folder_that_would_open_more_than_it_names_is_refused(kb, folder):
    with pytest.raises(InvalidPath):
        Cortex.open(kb.root, folder=folder)
