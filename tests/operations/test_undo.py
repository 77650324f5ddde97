"""Undo takes back what was chosen, and nothing else."""

import pytest

from cortex_git import Cortex, InvalidInput, NodeLocked, VersionNotFound, WriteRefused
from cortex_git.errors import UndoConflict
from cortex_git.storage.git.repository import Repository
from tests.support import commit, git, tree, write

TEXT = "one\n\ntwo\n\nthree\n"
AGENT = {"created_by": "agent:a", "run": "r1"}
IN_RUN = "Change\n\nCreated-By: import\nCortex-Run: r1"


def test_the_last_change_is_undone_and_so_is_the_undo(kb):
    kb.create_node("Plan", TEXT)
    first = tree(kb.root)
    kb.update_node("plan", content="new\n", add_tags=["x"])
    second = tree(kb.root)
    (version,) = kb.undo()
    assert (version.version, version.change, tree(kb.root)) == (3, "restored", first)
    assert kb.undo("HEAD^") == []
    kb.undo()
    assert tree(kb.root) == second
    assert git(kb.root, "status", "--porcelain") == ""


def test_a_run_goes_in_one_commit_and_later_changes_stay(kb):
    kb.create_node("Plan", TEXT, tags=["old"])
    gone = kb.create_node("Gone", "text\n")
    kb.update_node("plan", replace=("one", "ONE"), add_tags=["agent"], **AGENT)
    kb.update_node("plan", replace=("two", "mine"), status="done")
    kb.update_node("plan", append="from the agent", **AGENT)
    kb.delete_node("gone", **AGENT)
    kb.create_node("Junk", "junk\n", **AGENT)
    kb.update_node("plan", append="from me")
    head = git(kb.root, "rev-parse", "HEAD")
    made = kb.undo(of_run="r1")
    assert git(kb.root, "rev-parse", "HEAD^") == head
    assert {each.title: each.change for each in made} == {
        "Plan": "restored",
        "Gone": "restored",
        "Junk": "deleted",
    }
    plan = kb.get_node("plan")
    assert (plan.content.split(), plan.tags, plan.status) == (
        ["one", "mine", "three", "from", "me"],
        ["old"],
        "done",
    )
    assert kb.get_node("gone").id == gone.id


def test_a_writer_is_undone_only_since_the_time(kb):
    kb.create_node("Early", created_by="agent:a", date="2024-01-01")
    kb.create_node("Late", created_by="agent:a", date="2024-03-01")
    kb.create_node("Other", created_by="agentive", date="2024-03-01")
    mark = git(kb.root, "rev-parse", "HEAD~2")
    assert [each.title for each in kb.undo(of_writer="agent", since=mark, dry_run=True)] == ["Late"]
    assert [each.title for each in kb.undo(of_writer="agent", since="2024-02", until="2024-12")] == ["Late"]


def test_typing_in_progress_is_kept_even_when_the_write_starts_again(kb, monkeypatch):
    node = kb.create_node("Plan", TEXT)
    kb.update_node("plan", replace=("one", "ONE"))
    write(kb.root, node.path, kb.get_node("plan").raw.replace(b"three", b"typing"))
    move, tries = Repository.move_branch, []

    def lose_the_second(self, *args):
        tries.append(args)
        return len(tries) != 2 and move(self, *args)

    monkeypatch.setattr(Repository, "move_branch", lose_the_second)
    kb.undo()
    assert len(tries) == 3
    assert kb.get_node("plan").content == "one\n\ntwo\n\ntyping\n"
    assert [each.created_by for each in kb.get_node_history("plan")] == ["user", "editor", "user", "user"]


def test_a_conflict_changes_nothing_and_can_be_skipped(kb):
    plan = kb.create_node("Plan", TEXT)
    kb.update_node("plan", replace=("two", "TWO"), **AGENT)
    adopted = kb.create_node("Adopted", "draft\n", **AGENT)
    kb.create_node("Junk", **AGENT)
    kb.update_node("plan", replace=("TWO", "2"))
    write(kb.root, adopted.path, adopted.raw + b"mine\n")
    head = git(kb.root, "rev-parse", "HEAD")
    with pytest.raises(UndoConflict) as caught:
        kb.undo(of_run="r1")
    assert caught.value.paths == [adopted.path, plan.path]
    assert "--skip-conflicts" in caught.value.hint
    assert git(kb.root, "rev-parse", "HEAD") == head
    assert [each.title for each in kb.undo(of_run="r1", skip_conflicts=True)] == ["Junk"]
    assert kb.get_node("adopted").content == "draft\nmine\n"


def test_a_dry_run_foretells_the_undo_and_writes_nothing(kb):
    kb.create_node("Plan", TEXT)
    bad = kb.update_node("plan", replace=("one", "ONE"), status="bad")
    write(kb.root, bad.path, bad.raw.replace(b"three", b"typing"))
    before = (
        git(kb.root, "rev-parse", "HEAD"),
        git(kb.root, "count-objects"),
        (kb.root / bad.path).read_bytes(),
    )
    (foretold,), (diff,) = kb.undo(dry_run=True), kb.diff_undo()
    assert before == (
        git(kb.root, "rev-parse", "HEAD"),
        git(kb.root, "count-objects"),
        (kb.root / bad.path).read_bytes(),
    )
    assert "-ONE\n+one\n" in diff.patch and diff.fields == {"status": ("bad", None)}
    assert "-one\n+ONE\n" in kb.diff_changes(bad.commit)[0].patch
    (made,) = kb.undo()
    assert (foretold.version, foretold.raw, foretold.status, foretold.commit) == (
        made.version,
        made.raw,
        None,
        None,
    )


def test_a_move_is_taken_back_with_its_links_and_later_edits(kb):
    commit(kb.root, {"a.md": TEXT, "b.md": "[a](a.md)\n\nend\n"})
    node = kb.get_node("a")
    move = commit(kb.root, {"a.md": None, "new/c.md": TEXT, "b.md": "[a](new/c.md)\n\nend\n"})
    kb.update_node("c", content="all new\n")
    kb.undo(move)
    assert (kb.get_node("a.md").id, kb.get_node("a.md").content) == (node.id, "all new\n")
    assert kb.get_node("b").content == "[a](a.md)\n\nend\n"


def test_an_edit_is_undone_where_the_node_has_since_moved_and_not_after_its_deletion(kb):
    commit(kb.root, {"a.md": TEXT, "b.md": "b\n"})
    edit = commit(kb.root, {"a.md": TEXT + "\nfour\n", "b.md": "B\n"})
    commit(kb.root, {"a.md": None, "c.md": TEXT + "\nfour\n", "b.md": None})
    assert [(each.path, each.content) for each in kb.undo(edit)] == [("c.md", TEXT)]


def test_a_taken_path_is_never_overwritten(kb):
    kb.create_node("One", "first\n", path="a.md")
    deletion = kb.delete_node("one").commit
    kb.create_node("Two", "second\n", path="a.md")
    (back,) = kb.undo(deletion)
    assert back.path.startswith("a-") and kb.get_node("a.md").title == "Two"
    move = commit(kb.root, {"a.md": None, "b.md": kb.get_node("two").raw})
    kb.create_node("Three", path="a.md")
    with pytest.raises(UndoConflict, match="is taken"):
        kb.undo(move)


def test_a_run_with_attachments_and_many_versions(kb):
    commit(kb.root, {"old.png": b"\0old"})
    start = git(kb.root, "rev-parse", "HEAD^{tree}")
    for number in range(3):
        files = {"a.md": f"![](a.png) {number}\n", "a.png": b"\0%d" % number, "old.png": b"\0new"}
        commit(kb.root, files, message=IN_RUN)
    end = git(kb.root, "rev-parse", "HEAD^{tree}")
    kb.undo(of_run="r1")
    assert git(kb.root, "rev-parse", "HEAD^{tree}") == start
    kb.undo()
    assert git(kb.root, "rev-parse", "HEAD^{tree}") == end


def test_an_import_is_taken_back(kb, tmp_path):
    start = git(kb.root, "rev-parse", "HEAD^{tree}")
    write(tmp_path, "vault/a.md", "![[a.png]]\n"), write(tmp_path, "vault/a.png", b"\0")
    kb.import_from(tmp_path / "vault")
    kb.undo(of_run=kb.log()[0].run)
    assert git(kb.root, "rev-parse", "HEAD^{tree}") == start


def test_attachments_that_others_use_or_changed_stay(kb):
    run = commit(kb.root, {"a.md": "![](a.png)\n", "a.png": b"\0a", "b.png": b"\0b", ".hidden": "x"})
    kb.create_node("Mine", "![[a.png]]\n")
    write(kb.root, "b.png", b"\0retouched")
    with pytest.raises(UndoConflict) as caught:
        kb.undo(run)
    assert caught.value.paths == ["b.png"]
    kb.undo(run, skip_conflicts=True)
    assert [(kb.root / name).exists() for name in ("a.md", "a.png", "b.png", ".hidden")] == [
        False,
        True,
        True,
        True,
    ]


def test_a_merge_is_undone_only_by_name(kb):
    git(kb.root, "config", "user.name", "Test"), git(kb.root, "config", "user.email", "test@example.org")
    commit(kb.root, {"a.md": TEXT, "gone.md": "gone\n"}, at="2024-01-01T00:00Z")
    git(kb.root, "switch", "-qc", "side")
    commit(
        kb.root, {"a.md": TEXT.replace("one", "1"), "s.md": "s\n", "gone.md": None}, at="2024-01-02T00:00Z"
    )
    git(kb.root, "switch", "-q", "-")
    commit(kb.root, {"a.md": TEXT.replace("three", "3")}, at="2024-01-03T00:00Z")
    ours = tree(kb.root)
    git(kb.root, "merge", "-q", "side", "-m", "Merge")
    assert [each.content for each in kb.undo(dry_run=True)] == [TEXT.replace("one", "1")]
    kb.undo("HEAD")
    assert tree(kb.root) == ours


def test_locks_and_folders_are_respected(kb):
    kb.create_node("Inside", path="agents/in.md", run="r1")
    kb.create_node("Outside", path="out.md", run="r1", metadata={"locked": True})
    with Cortex.open(kb.root, honour_locks=True) as agent, pytest.raises(NodeLocked):
        agent.undo()
    with Cortex.open(kb.root, folder="agents") as agent:
        assert [each.title for each in agent.undo(dry_run=True)] == ["Inside"]
        assert [each.title for each in agent.undo(of_run="r1")] == ["Inside"]
    assert list(tree(kb.root)) == ["out.md"]


def test_what_would_delete_everything_is_refused(tmp_path):
    write(tmp_path, "notes/a.md", TEXT)
    with Cortex.init(tmp_path / "notes") as kb:
        with pytest.raises(WriteRefused, match="cortex init"):
            kb.undo()
        kb.update_node("a", append="more")
    git(tmp_path, "clone", "-q", "--depth=1", (tmp_path / "notes").as_uri(), "shallow")
    with Cortex.open(tmp_path / "shallow") as kb, pytest.raises(WriteRefused, match="shallow"):
        kb.undo("HEAD")


@pytest.mark.parametrize(
    ("choice", "error"),
    [
        ({}, VersionNotFound),
        ({"commit": "--all"}, VersionNotFound),
        ({"of_run": "none"}, VersionNotFound),
        ({"of_writer": "user"}, InvalidInput),
        ({"since": "2024"}, InvalidInput),
        ({"of_writer": "user", "since": "banana"}, InvalidInput),
        ({"commit": "HEAD", "of_run": "r1"}, InvalidInput),
    ],
)
def test_a_bad_choice_is_refused(kb, choice, error):
    with pytest.raises(error):
        kb.undo(**choice)


def test_what_was_undone_by_a_merge_is_not_undone_twice(kb):
    kb.create_node("Plan", "a\n")
    kb.update_node("plan", append="agent", **AGENT)
    kb.update_node("plan", append="mine")
    kb.undo(of_run="r1", message="No")
    assert kb.undo(of_run="r1") == []
    kb.update_node("plan", append="again", **AGENT)
    kb.undo(of_run="r1")
    assert (kb.get_node("plan").content, kb.undo(of_run="r1")) == ("a\nmine\n", [])
    kb.restore_node("plan", version=3)
    kb.update_node("plan", replace=("agent", "reworded"))
    with pytest.raises(UndoConflict):
        kb.undo(of_run="r1")


def test_an_undo_that_was_undone_can_be_made_again(kb):
    kb.create_node("Plan", "a\n")
    kb.update_node("plan", append="agent", **AGENT)
    kb.update_node("plan", append="mine")
    kb.undo(of_run="r1"), kb.undo(), kb.undo(of_run="r1")
    assert kb.get_node("plan").content == "a\nmine\n"


def test_a_line_that_came_back_and_was_edited_does_not_come_back_again(kb):
    kb.create_node("Plan", "a\nb\n")
    kb.update_node("plan", content="a\n", **AGENT)
    kb.undo(of_run="r1")
    kb.update_node("plan", content="a\nb!\n")
    assert kb.undo(of_run="r1") == []


@pytest.mark.parametrize("writer", ["agent", "agent:bot", "agentive"])
def test_log_runs_and_undo_choose_the_same_changes(kb, writer):
    for label in ("agent:bot", "agent:other", "agentive", "user"):
        kb.create_node(label.replace(":", " "), created_by=label)
    logged = {each.title for each in kb.log(created_by=writer)}
    assert len(logged) == (2 if writer == "agent" else 1)
    assert {title for run in kb.runs(created_by=writer) for title in run.titles} == logged
    assert {each.title for each in kb.undo(of_writer=writer, since="2000", dry_run=True)} == logged


def test_a_plain_undo_takes_the_callers_own_change_and_says_so(kb, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Ann"), monkeypatch.setenv("GIT_AUTHOR_EMAIL", "ann@example.org")
    kb.create_node("Mine", **AGENT)
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", "another.ann@example.org")
    kb.create_node("Theirs")
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", "new@example.org")
    with pytest.raises(VersionNotFound, match="yours"):
        kb.undo()
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", "Ann@example.org")
    notices = []
    with Cortex.open(kb.root, notify=notices.append) as ann:
        assert [each.title for each in ann.undo()] == ["Mine"]
    assert any('"Add Mine", by agent:a as Ann' in each for each in notices)


def test_people_without_an_identity_are_told_apart_by_their_clones(kb, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    kb.create_node("Mine")
    kb.sync(tmp_path / "remote.git")
    with Cortex.clone(tmp_path / "remote.git", tmp_path / "other") as other:
        other.create_node("Theirs")
        other.sync(), kb.sync()
    assert [each.title for each in kb.undo()] == ["Mine"]


@pytest.mark.parametrize("trailer", ["", "\nCortex-Change: restored"])
def test_files_that_an_agents_commit_only_took_along_stay(kb, trailer):
    commit(kb.root, {"photo.png": b"\0old"})
    files = {"a.md": "![[scan.pdf]] ![[photo.png]]\n", "scan.pdf": b"\0scan", "photo.png": b"\0retouched"}
    commit(kb.root, files, message=f"Add A\n\nCreated-By: agent:a\nCortex-Run: r1{trailer}")
    kb.undo(of_run="r1")
    assert not (kb.root / "a.md").exists()
    assert all((kb.root / name).read_bytes() == files[name] for name in ("scan.pdf", "photo.png"))


def test_links_written_since_a_move_follow_it_back(kb):
    commit(kb.root, {"old/a.md": TEXT, "old/p.png": b"\0", "b.md": "[a](old/a.md)\n\nend\n"})
    move = kb.move_folder("old", "new")[0].commit
    kb.update_node("b", append="\n[again](new/a.md)\n")
    kb.create_node("C", "[a](new/a.md) ![](new/p.png)\n", path="c.md")
    kb.undo(move)
    assert kb.broken_links() == [] and kb.get_node("c").content == "[a](old/a.md) ![](old/p.png)\n"
