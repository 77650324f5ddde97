"""When a commit takes effect: on one line, by a landing, by a join, applied by another, or with a wrong clock."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from cortex_git import Cortex, NodeNotFound, VersionNotFound
from tests.support import commit, git, write

RUNBOOK = "Restart the web server.\n\nWait a minute.\n\nCall Ada.\n"


def march(day):
    return f"2024-03-{day:02}T12:00:00Z"


def instant(text):
    return datetime.fromisoformat(text)


def merge(repo, branch, at, message):
    git(repo, "merge", "-q", "--no-ff", "-m", message, branch, at=at)


def two_lines(repo, message):
    """`topic` edits the runbook on 1 and 2 March, main edits it on 28 February, and they merge on 10 March."""
    commit(repo, {"runbook.md": RUNBOOK}, "2024-01-01T12:00:00Z")
    git(repo, "switch", "-qc", "topic")
    commit(repo, {"runbook.md": RUNBOOK.replace("web", "zebra"), "new.md": "[[runbook]] #fresh\n"}, march(1))
    commit(repo, {"runbook.md": RUNBOOK.replace("web", "queue")}, march(2))
    git(repo, "switch", "-q", "main")
    commit(repo, {"runbook.md": RUNBOOK.replace("Ada", "Grace")}, "2024-02-28T12:00:00Z")
    merge(repo, "topic", march(10), message)


@pytest.mark.parametrize(
    "message",
    [
        "Merge pull request #7 from fork/master",
        "Restart the queue (#7)",
        "Merge branch 'master' into 'master'\n\nRestart\n\nSee merge request team/notes!7",
        "Merged in topic (pull request #7)",
        "Pull request #7: Restart the queue",
        "Merged PR 7: Restart the queue",
        "Merge pull request 7 from topic into main",
        "Merge pull request 'Restart' (#7) from topic into main",
        "Merge branch 'topic'",
        "Merge branch 'topic' into develop",
        "Merge branch 'topic' of example.org:team/notes",
        "Merge remote-tracking branch 'origin/topic' into main",
        "Merge branches 'topic', 'two' and 'three'",
    ],
)
def test_a_branch_counts_from_its_landing(repo, base, notices, message):
    two_lines(repo, message)
    assert base.get_node("runbook", at=march(3)).content == RUNBOOK.replace("Ada", "Grace")
    assert [node.path for node in base.list_nodes(at=march(9))] == ["runbook.md"]
    assert base.get_node("runbook", at=march(10)).raw == (repo / "runbook.md").read_bytes()
    assert notices == []


@pytest.mark.parametrize(
    "message",
    [
        "vault backup: 2024-03-10",
        "Merge branch 'main' of example.org:team/notes",
        "Merge branch 'notes' of example.org:team/notes into notes",
        "Merge branch 'origin/main' into main",
        "Merge remote-tracking branch 'origin/develop' into develop",
        "Merge remote-tracking branch 'refs/remotes/origin/master'",
        "Merge branch 'main' into topic",
        "Merge commit '0123abc'",
        "Merge origin/notes\n\nCreated-By: merge",
    ],
)
def test_every_other_merge_joins(repo, base, message):
    two_lines(repo, message)
    then = base.get_node("runbook", at=march(3))
    assert (then.content, then.blend) == (RUNBOOK.replace("Ada", "Grace").replace("web", "queue"), True)
    assert base.get_node("new", at=march(1)).valid_from == instant(march(1))


def test_landed_versions_stay_in_history_and_in_the_log_of_their_landing(repo, base):
    two_lines(repo, "Merge branch 'topic'")
    landed = instant(march(10))
    assert [
        (each.version, each.valid_from, each.valid_until, each.recorded_at)
        for each in base.get_node_history("runbook", limit=3)
    ] == [
        (5, landed, None, landed),
        (4, landed, landed, instant(march(2))),
        (3, landed, landed, instant(march(1))),
    ]
    assert [(each.path, each.version) for each in base.log(since="2024-03-08", until="2024-03-14")] == [
        ("runbook.md", 5),
        ("runbook.md", 4),
        ("new.md", 1),
        ("runbook.md", 3),
    ]
    assert [each.version for each in base.log(since=march(2), until=march(3))] == [4]
    assert "zebra" in base.get_node("runbook", version=3).content
    assert base.query("zebra", ever=True) == []
    assert base.query("queue", ever=True)[0].spans == [(landed, None)]
    assert (base.tags(at=march(9)), base.links("runbook", at=march(9)).incoming) == ([], [])
    assert [each.path for each in base.diff_base("2024-03-09")] == ["new.md", "runbook.md"]


def test_the_outermost_landing_counts(repo, base):
    commit(repo, {"a.md": "One.\n"}, march(1))
    git(repo, "switch", "-qc", "release")
    git(repo, "switch", "-qc", "topic")
    commit(repo, {"a.md": "Two.\n"}, march(2))
    git(repo, "switch", "-q", "release")
    merge(repo, "topic", march(4), "Merge branch 'topic' into release")
    assert base.get_node("a").valid_from == instant(march(4))
    git(repo, "switch", "-q", "main")
    merge(repo, "release", march(8), "Merge branch 'release'")
    assert base.get_node("a").valid_from == instant(march(8))
    git(repo, "switch", "-q", "topic")
    assert base.get_node("a").valid_from == instant(march(2))


def test_a_landing_that_keeps_mains_text_shows_it(repo, base):
    commit(repo, {"a.md": "One.\n"}, march(1))
    git(repo, "switch", "-qc", "topic")
    commit(repo, {"a.md": "Topic.\n"}, march(2))
    git(repo, "switch", "-q", "main")
    commit(repo, {"a.md": "Main.\n"}, march(3))
    git(repo, "merge", "-q", "-s", "ours", "topic", at=march(5))
    assert [base.get_node("a", at=at).content for at in (march(4), march(5), None)] == ["Main.\n"] * 3
    assert base.query("topic", ever=True) == []
    assert [line.version for line in base.blame("a")] == [2]


def test_an_attachment_and_a_title_wait_for_their_landing(repo, base):
    commit(repo, {"a.md": "![](p.png) [[Draft]]\n", "b.md": "B\n\nx\n\ny\n", "p.png": b"old"}, march(1))
    git(repo, "switch", "-qc", "topic")
    commit(repo, {"p.png": b"new", "b.md": "# Draft\nB\n\nx\n\ny\n"}, march(2))
    git(repo, "switch", "-q", "main")
    commit(repo, {"b.md": "B\n\nx\n\nz\n"}, march(3))
    merge(repo, "topic", march(10), "Merge branch 'topic'")
    assert [base.get_attachment("p.png", at=march(day)) for day in (5, 11)] == [b"old", b"new"]
    assert [len(base.broken_links(at=march(day))) for day in (5, 11)] == [1, 0]


def commit_as_another(repo, monkeypatch, files, authored, committed):
    for path, text in files.items():
        write(repo, path, text)
    git(repo, "add", "-A")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", committed)
        git(repo, "commit", "-qm", "Edit", "--author", "Ada <ada@example.org>", "--date", authored)


def test_a_commit_applied_by_another_counts_from_then(repo, base, monkeypatch):
    commit(repo, {"a.md": "One.\n"}, march(1))
    commit_as_another(repo, monkeypatch, {"a.md": "Draft.\n"}, march(2), march(9))
    commit_as_another(repo, monkeypatch, {"a.md": "Final.\n"}, march(3), march(9))
    assert [base.get_node("a", at=march(day)).content for day in (8, 9)] == ["One.\n", "Final.\n"]
    assert (base.get_node("a").author, base.get_node("a").recorded_at) == ("Ada", instant(march(3)))
    assert base.query("draft", ever=True) == []


def test_a_history_rewritten_from_its_root_keeps_its_authors_times(repo, base, monkeypatch, notices):
    commit_as_another(repo, monkeypatch, {"a.md": "One.\n"}, march(1), march(20))
    commit_as_another(repo, monkeypatch, {"a.md": "Two.\n"}, march(5), march(20))
    commit_as_another(repo, monkeypatch, {"a.md": "Three.\n"}, march(21), march(25))
    assert [base.get_node("a", at=march(day)).version for day in (2, 6, 22, 25)] == [1, 2, 2, 3]
    assert notices == []


def test_an_answer_says_when_git_cannot_tell(repo, base, notices, monkeypatch):
    commit(repo, {"a.md": "One.\n", "b.md": "One.\n"}, march(1))
    git(repo, "switch", "-qc", "topic")
    commit(repo, {"a.md": "Topic.\n"}, march(2))
    git(repo, "switch", "-q", "main")
    commit(repo, {"b.md": "Main.\n"}, march(3))
    git(repo, "switch", "-q", "topic")
    git(repo, "merge", "-q", "main", at=march(6))
    write(repo, "b.md", "Rebased.\n")
    monkeypatch.setenv("GIT_COMMITTER_DATE", march(12))
    git(repo, "commit", "-qam", "Edit", "--date", march(8))
    base.get_node("b", at=march(4))
    base.list_nodes(at=march(7))
    assert notices == []
    assert base.get_node("a", at=march(4)).content == "Topic.\n"
    assert "may not have reached this branch" in notices.pop()
    assert base.get_node("b", at=march(9)).content == "Rebased.\n"
    assert "committed later, on 2024-03-12" in notices.pop()


@pytest.mark.parametrize("ahead", [1, 3])
def test_a_fast_clock_spoils_nothing_else(repo, base, ahead):
    commit(repo, {"a.md": "One.\n"}, march(1))
    for number in range(ahead):
        commit(repo, {"a.md": f"Fast {number}.\n"}, f"2028-03-0{number + 2}T12:00:00Z")
    base.get_node("a")
    commit(repo, {"a.md": "Two.\n"}, march(5))
    commit(repo, {"a.md": "Three.\n"}, march(7))
    days = ("2024-03-04", "2024-03-06", "2024-03-08")
    assert [base.get_node("a", at=day).content for day in days] == ["One.\n", "Two.\n", "Three.\n"]
    assert [node.version for node in base.list_nodes(at=days[1], limit=1)] == [ahead + 2]
    assert base.log(since="2025") == []


def test_a_slow_clock_spoils_nothing_else(repo, base):
    for day in (1, 5, 9):
        commit(repo, {"a.md": f"Day {day}.\n"}, march(day))
    commit(repo, {"b.md": "Slow.\n"}, march(2))
    assert [base.get_node("a", at=march(day)).version for day in (4, 8, 9)] == [1, 2, 3]


def test_backdating_leaves_a_trace(kb):
    kb.create_node("Fee", "4%", date="2024-01-10")
    before = datetime.now(UTC)
    made = kb.update_node("fee", content="5%", date="2024-02-01", created_by="agent:bot")
    assert before <= made.recorded_at <= datetime.now(UTC)
    assert kb.log(since=before) == kb.log(since="2024-02", until="2024-02") == kb.log(limit=1)
    assert kb.log(since="2024-03", until="2024-12") == []
    command = [sys.executable, "-m", "cortex_git", "-C", kb.root]
    assert "RECORDED" in subprocess.check_output([*command, "history", "fee"], text=True)
    shown = subprocess.run(
        [*command, "show", "fee", "--at", "2024-03", "--json"], capture_output=True, text=True
    )
    assert json.loads(shown.stdout)["recorded_at"] and "committed later" in shown.stderr
    with pytest.raises(VersionNotFound):
        kb.undo(of_writer="agent", since="2024-03", until="2024-12")
    assert [each.content.strip() for each in kb.undo(of_writer="agent", since="today")] == ["4%"]


def test_what_init_and_import_brought_in_goes_by_its_own_time(tmp_path, kb):
    write(tmp_path, "old/a.md", "---\ncreated: 2020-01-01\n---\nOld.\n")
    kb.import_from(tmp_path / "old")
    with Cortex.init(tmp_path / "old") as migrated:
        for base in (kb, migrated):
            assert (len(base.log(since="2020")), base.log(since="today")) == (1, [])


@pytest.mark.parametrize(
    ("writers", "runs", "expected"),
    [
        (["agent:bot"], ["r1"], ("agent:bot", "r1")),
        (["agent:bot", "agent:bot"], ["r1", "r1"], ("agent:bot", "r1")),
        (["agent:bot", "agent:bot"], ["r1", "r2"], ("agent:bot", None)),
        (["agent:bot", "agent:bot"], ["r1", None], ("agent:bot", None)),
        (["agent:bot", "editor"], ["r1", "r2"], ("user", None)),
    ],
)
def test_a_squash_of_one_writer_is_that_writers(kb, writers, runs, expected):
    git(kb.root, "switch", "-qc", "topic")
    for number, (writer, run) in enumerate(zip(writers, runs, strict=True)):
        kb.create_node(f"Note {number}", created_by=writer, run=run, date="2020")
    git(kb.root, "switch", "-q", "main")
    git(kb.root, "merge", "-q", "--squash", "topic")
    git(kb.root, "commit", "-q", "--no-edit")
    assert {(each.created_by, each.run, each.valid_from.year > 2020) for each in kb.log()} == {
        (*expected, True)
    }


@pytest.fixture
def machines(kb, tmp_path):
    """Two clones of a base with one note, which has a fee and an owner."""
    kb.create_node("Terms", "fee 4%\n\nmiddle\n\nowner Web\n")
    kb.create_node("Sales")
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    kb.sync(tmp_path / "remote.git")
    with Cortex.clone(tmp_path / "remote.git", tmp_path / "other") as other:
        yield kb, other


def synced(machines):
    """Sync both machines, and return an instant from just before."""
    then = datetime.now(UTC)
    for each in (*machines, machines[0]):
        each.sync()
    return then


def test_changes_on_two_machines_read_as_a_blend(machines, tmp_path):
    here, there = machines
    here.update_node("terms", replace=("fee 4%", "fee 5% #raised"), created_by="ada")
    later = there.update_node("terms", replace=("Web", "[[Sales]]"), created_by="grace")
    then = synced(machines)
    for kb in machines:
        blend = kb.get_node("terms", at=then)
        assert (blend.raw, blend.version, blend.blend) == (kb.get_node("terms").raw, 3, True)
        assert kb.get_node("terms", version=3).raw == later.raw
        assert not any(each.blend for each in kb.get_node_history("terms") + kb.log())
        assert [hit.blend for hit in kb.query("raised sales", at=then, limit=1)] == [True]
        assert kb.query("raised", ever=True)[0].spans[0].valid_until is None
        assert kb.tags(at=then) == [("raised", 1)]
        assert [link.target_title for link in kb.links("terms", at=then).outgoing] == ["Sales"]
        blamed = {line.text: line.created_by for line in kb.blame("terms", at=then)}
        assert (blamed["fee 5% #raised"], blamed["owner [[Sales]]"], blamed["middle"]) == (
            "ada",
            "grace",
            "user",
        )
        assert kb.diff_times("terms", then).patch == ""
    here.export(tmp_path / "out", at=then)
    assert (tmp_path / "out" / blend.path).read_bytes() == blend.raw
    here.update_node("terms", content="Other.")
    assert here.restore_node("terms", at=then).raw == blend.raw
    assert here.doctor().ok


def test_a_blend_holds_the_conflict_and_cannot_be_restored(machines):
    here, there = machines
    here.update_node("terms", replace=("4%", "5%"))
    there.update_node("terms", replace=("4%", "6%"))
    then = synced(machines)
    conflicted = here.get_node("terms").raw
    here.resolve("terms", "newer")
    blend = here.get_node("terms", at=then)
    assert (blend.raw, blend.conflict) == (conflicted, True)
    with pytest.raises(VersionNotFound, match="two machines"):
        here.restore_node("terms", at=then)


def test_a_deletion_does_not_hide_the_other_machines_edit(machines):
    here, there = machines
    here.update_node("terms", replace=("4%", "5%"))
    there.delete_node("terms")
    then = synced(machines)
    assert here.get_node("terms", at=then).raw == here.get_node("terms").raw


def test_a_blend_ends_when_a_merge_chooses_one_side(repo, base):
    commit(repo, {"a.md": RUNBOOK}, march(1))
    git(repo, "branch", "laptop")
    commit(repo, {"a.md": RUNBOOK.replace("web", "queue")}, march(3))
    git(repo, "switch", "-q", "laptop")
    commit(repo, {"a.md": RUNBOOK.replace("Ada", "Grace")}, march(2))
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "-s", "ours", "-m", "backup", "laptop", at=march(6))
    for _ in range(2):
        assert [len(base.query("grace", at=march(day))) for day in (1, 2, 4, 7, 5)] == [0, 1, 1, 0, 1]
        assert (base.get_node("a").version, base.get_node("a", at=march(6)).blend) == (3, False)
        shutil.rmtree(repo / ".git" / "cortex")
    with pytest.raises(NodeNotFound):
        base.get_node("a", at="2024-02")


def test_a_landing_from_a_slow_clock_does_not_backdate_its_branch(repo, base):
    commit(repo, {"a.md": "Old\n"}, at="2024-01-01T12:00:00Z")
    git(repo, "switch", "-qc", "topic")
    commit(repo, {"new.md": "New\n"}, at="2024-03-01T12:00:00Z")
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "--no-ff", "--no-edit", "topic", at="2020-01-01T12:00:00Z")
    assert [base.count_nodes(at=day) for day in ("2021", "2024-02", "2024-03")] == [0, 1, 2]
