"""Files changed in an editor: seen at once, and recorded by the next write."""

import os
import sys

import pytest

from cortex_git import Cortex, WriteRefused
from tests.support import commit, git, write


def committed(kb):
    return set(git(kb.root, "ls-tree", "-r", "--name-only", "HEAD").splitlines()) - {".cortex.toml"}


def test_a_read_sees_a_pending_edit_and_commits_nothing(kb):
    head = commit(kb.root, {"a.md": "Old."})
    write(kb.root, "a.md", "Zebra.")
    (hit,) = kb.query("zebra")
    assert (hit.version, hit.commit, hit.created_by, hit.content) == (2, None, "editor", "Zebra.")
    assert git(kb.root, "rev-parse", "HEAD") == head
    write(kb.root, "a.md", "Old.")
    assert (kb.get_node("a").version, kb.query("zebra"), kb.status().pending) == (1, [], [])


def test_a_write_records_it_first_at_its_own_time(kb):
    notices = []
    write(kb.root, "a.md", "By hand.")
    with Cortex.open(kb.root, notify=notices.append) as base:
        pending = base.get_node("a")
        base.update_node("a", append="By command.", expected_version=1)
        newer, older = base.get_node_history("a")
    assert (older.id, older.valid_from, older.content) == (pending.id, pending.valid_from, "By hand.")
    assert (older.created_by, newer.created_by, notices) == ("editor", "user", ["recorded 1 hand edit"])


def test_an_edit_that_keeps_size_and_mtime_is_seen(kb):
    file = write(kb.root, "a.md", "One.")
    for text in ("Two.", "Six.", "Ten."):
        os.utime(file, (1_600_000_000, 1_600_000_000))
        kb.record()
        kb.status()
        file.write_text(text)
        os.utime(file, (1_600_000_000, 1_600_000_000))
        assert kb.get_node("a").content == text


def test_a_rename_and_a_deletion_by_hand(kb):
    commit(kb.root, {"a.md": "Moved text.", "b.md": "Gone."})
    (kb.root / "a.md").rename(kb.root / "c.md")
    (kb.root / "b.md").unlink()
    pending = [(each.path, each.change, each.valid_from) for each in kb.status().pending]
    assert [each[:2] for each in pending] == [("b.md", "deleted"), ("c.md", "renamed")]
    assert [(each.path, each.change, each.valid_from) for each in kb.record()] == pending
    assert git(kb.root, "status", "--porcelain") == ""


def test_only_nodes_and_their_attachments_are_recorded(kb):
    write(kb.root, "a.md", "![[plan.png]] [notes](files/n.txt) [env](.env) `![[code.png]]`")
    for path in (
        "img/plan.png",
        "files/n.txt",
        ".env",
        "stray.txt",
        "code.png",
        "new.png",
        ".hidden/x.md",
        "._a.md",
    ):
        write(kb.root, path, "data")
    kb.create_node("B", "![](new.png)", path="b.md")
    assert committed(kb) == {"a.md", "b.md", "img/plan.png", "new.png"}


def test_staged_work_waits_to_be_asked_for(kb):
    for path in ("a.md", "b.md", "code.py"):
        write(kb.root, path, "Staged.")
    git(kb.root, "add", "-A")
    kb.update_node("a", append="More.")
    assert git(kb.root, "status", "--porcelain").splitlines() == ["A  b.md", "A  code.py"]
    assert [version.path for version in kb.record()] == ["b.md"]
    assert git(kb.root, "status", "--porcelain") == "A  code.py"


def test_many_deletions_wait_to_be_asked_for(kb):
    commit(kb.root, {f"{number}.md": f"Note {number}" for number in range(22)})
    for number in range(22):
        (kb.root / f"{number}.md").unlink()
    assert kb.record() == []
    kb.restore_node("0.md")
    assert len(committed(kb)) == 22
    assert len(kb.record(deletions=True)) == 21


def test_the_loss_of_most_of_a_small_base_waits_too(kb):
    commit(kb.root, {f"{name}.md": f"Note {name}" for name in "abc"})
    for name in "ab":
        (kb.root / f"{name}.md").unlink()
    assert kb.record() == []
    assert [each.path for each in kb.status().waiting] == ["a.md", "b.md"]


def test_a_file_past_the_limit_is_skipped_and_listed(kb):
    write(kb.root, "huge.md", b"x" * 11_000_000)
    kb.create_node("A", path="a.md")
    assert committed(kb) == {"a.md"}
    assert [(problem.path, "10 MB" in problem.message) for problem in kb.status().problems] == [
        ("huge.md", True)
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_stops_nothing(kb):
    commit(kb.root, {"caf\udce9.md": "Old.", "a.md": "Fine."})
    write(kb.root, "th\udce9.md", "New.")
    assert kb.update_node("a", append="More.").version == 2
    assert [problem.path for problem in kb.status().problems] == ["caf\\xe9.md", "th\\xe9.md"]


def test_a_file_that_is_not_utf8_is_kept_and_searched(kb):
    write(kb.root, "old.md", b"Caf\xe9 opening hours")
    kb.record()
    assert kb.query("hours")[0].raw == b"Caf\xe9 opening hours"
    assert [problem.path for problem in kb.status().problems] == ["old.md"]


@pytest.mark.parametrize(
    ("command", "cause"), [(("switch", "--detach"), "detached"), (("bisect", "start"), "bisect")]
)
def test_nothing_is_written_while_git_is_busy(kb, command, cause):
    write(kb.root, "a.md", "Typed.")
    git(kb.root, *command)
    with pytest.raises(WriteRefused, match=cause):
        kb.record()
    assert kb.get_node("a").commit is None


def test_a_file_outside_a_sparse_checkout_is_no_deletion(kb):
    commit(kb.root, {"in/a.md": "A", "out/b.md": "B"})
    git(kb.root, "sparse-checkout", "set", "in")
    kb.update_node("a", append="More.")
    assert committed(kb) == {"in/a.md", "out/b.md"}
    assert kb.get_node("b").version == 1
    assert git(kb.root, "status", "--porcelain") == ""
