"""`kb.batch()`: one commit or none."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cortex_git import Cortex, HookRefused, InvalidInput, StaleVersion, WriteRefused
from tests.support import commit, git, write


@pytest.fixture
def head(kb):
    return commit(kb.root, {"a.md": "A [[b]]\n", "b.md": "B\n", "c.md": "The same.\n"})


def is_untouched(kb, head):
    return git(kb.root, "rev-parse", "HEAD") == head and not git(kb.root, "status", "--porcelain")


def work(kb):
    new = kb.create_node("New", "One.\n", path="new.md")
    kb.update_node(new.id, append="Two.", expected_version=1)
    kb.move_node("b", "x/b2.md")
    kb.delete_node("c")
    kb.create_node("Other", "The same.\n", path="c.md")
    kb.delete_node(kb.create_node("Brief").id)
    return new


def test_the_writes_see_each_other_and_become_one_commit(kb, head):
    ids = {each.path: each.id for each in kb.list_nodes()}
    with kb.batch(message="Tidy", created_by="agent:x", run="r") as batch:
        new = work(kb)
        assert [hit.id for hit in kb.query("two")] == [new.id] and is_untouched(kb, head)
        with ThreadPoolExecutor() as other:
            assert len(other.submit(kb.list_nodes).result()) == 3
        assert kb.get_node("a").content == "A [[b2]]\n"
    assert git(kb.root, "rev-parse", "HEAD^") == head and not git(kb.root, "status", "--porcelain")
    assert {(each.message, each.created_by, each.run) for each in batch.versions} == {
        ("Tidy", "agent:x", "r")
    }
    assert sorted((each.path, each.change, each.version) for each in batch.versions) == [
        ("a.md", "updated", 2),
        ("c.md", "created", 1),
        ("c.md", "deleted", 2),
        ("new.md", "created", 1),
        ("x/b2.md", "renamed", 2),
    ]
    assert kb.get_node(new.id).content == "One.\nTwo.\n" and kb.get_node("b2").id == ids["b.md"]
    log = kb.log()
    kb._store.discard_index()
    assert kb.log() == log
    kb.undo()
    assert not git(kb.root, "diff", head, "HEAD") and {each.path: each.id for each in kb.list_nodes()} == ids


def test_an_error_or_a_dry_run_leaves_nothing(kb, head):
    with pytest.raises(ZeroDivisionError), kb.batch():
        work(kb)
        raise ZeroDivisionError
    with kb.batch(dry_run=True) as batch:
        work(kb)
    assert len(batch.versions) == 5 and "+Two." in "".join(each.diff.patch for each in batch.versions)
    assert is_untouched(kb, head) and not kb.query("two", ever=True) and len(kb.log()) == 3


def test_others_may_write_meanwhile_but_not_the_same_file(kb, head):
    with Cortex.open(kb.root) as other:
        with kb.batch():
            kb.update_node("a", append="Mine.")
            other.update_node("b", append="Theirs.")
        assert "Mine." in kb.get_node("a").content and "Theirs." in kb.get_node("b").content
        with pytest.raises(StaleVersion, match=r"b\.md"), kb.batch():
            kb.update_node("a", append="Lost.")
            kb.update_node("b", append="Lost.")
            write(kb.root, "b.md", "By hand.")
    assert not kb.grep("Lost") and kb.get_node("b").content == "By hand."


def test_a_hand_edit_stays_its_editors_and_a_date_its_nodes(kb, head):
    write(kb.root, "a.md", "By hand.\n")
    write(kb.root, "d.md", "New by hand.\n")
    with kb.batch():
        kb.update_node("a", content="A [[b]]\n")
        kb.move_node("d", "e.md")
        kb.create_node("Old", date="2020-02-02")
        assert git(kb.root, "rev-parse", "HEAD") == head
    for name in "ae":
        assert [each.created_by for each in kb.get_node_history(name)][:2] == ["user", "editor"]
    assert [each.title for each in kb.list_nodes(at="2021")] == ["Old"]


def test_what_a_batch_cannot_hold_back_is_refused(kb, head):
    with kb.batch():
        for call in (kb.sync, kb.undo, kb.record, lambda: kb.purge("a")):
            with pytest.raises(WriteRefused, match="in a batch"):
                call()
        with pytest.raises(InvalidInput, match="one writer"):
            kb.update_node("a", append="x", created_by="agent:x")
        with pytest.raises(InvalidInput, match="already"), kb.batch():
            pass
    assert is_untouched(kb, head)


def test_the_hooks_judge_the_one_commit(kb, head):
    write(kb.root, ".git/hooks/pre-commit", "#!/bin/sh\necho ran >> .git/ran\nexit 1\n").chmod(0o755)
    with pytest.raises(HookRefused), kb.batch():
        work(kb)
    assert is_untouched(kb, head) and (kb.root / ".git/ran").read_text() == "ran\n"


def test_a_proposers_batch_goes_to_its_proposal(kb, head):
    with Cortex.open(kb.root, propose="p") as agent:
        with agent.batch():
            work(agent)
        assert agent.get_node("new").version == 1
    assert is_untouched(kb, head) and len(kb.diff_proposal("p")) == 5


def test_git_may_prune_what_a_failed_batch_left(kb, head):
    with pytest.raises(ZeroDivisionError), kb.batch():
        work(kb)
        kb.when("One.")
        raise ZeroDivisionError
    git(kb.root, "gc", "-q", "--prune=now")
    assert kb.count_nodes() == 3 and not kb.when("One.") and not kb.query("two", ever=True)
    assert kb.update_node("a", append="Later.").version == 2
