"""Nothing is committed because of what someone else wrote."""

import json
import os
import pickle

import pytest

from cortex_git import Cortex, CortexError, InvalidPath, WriteRefused, errors
from cortex_git.hints import Command, Hint
from tests.support import commit, git, write


def committed(kb):
    return set(git(kb.root, "ls-tree", "-r", "--name-only", "HEAD").splitlines()) - {".cortex.toml"}


def waiting(kb):
    return [each.path for each in kb.status().waiting]


@pytest.fixture
def team(kb, tmp_path):
    """My base and a teammate's, who has the same git identity."""
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    kb.sync(tmp_path / "remote.git")
    with Cortex.clone(tmp_path / "remote.git", tmp_path / "theirs") as theirs:
        yield kb, theirs


def test_my_link_records_a_picture_in_a_commit_of_its_own(kb):
    write(kb.root, "img/a.png", "picture")
    node = kb.create_node("A", "![[a.png]]", path="a.md")
    assert git(kb.root, "show", "--format=", "--name-only", node.commit) == "a.md"
    earlier = git(kb.root, "show", "--format=%(trailers:key=Created-By)", "--name-only", "HEAD~")
    assert earlier.split() == ["Created-By:", "editor", "img/a.png"]


@pytest.mark.parametrize("how", ["command", "editor", "git"])
def test_a_picture_may_arrive_after_my_link(kb, how):
    if how == "command":
        kb.create_node("A", "![[a.png]]", path="a.md")
    elif how == "git":
        commit(kb.root, {"a.md": "![[a.png]]"})
    else:
        write(kb.root, "a.md", "![[a.png]]")
    kb.update_node("a.md", append="More.", created_by="agent:x")
    write(kb.root, "a.png", "picture")
    kb.record()
    assert committed(kb) == {"a.md", "a.png"}


@pytest.mark.parametrize("source", ["agent", "teammate"])
def test_no_change_of_mine_adopts_anothers_link(team, source):
    mine, theirs = team
    write(mine.root, "private/scan.pdf", "bank")
    text = "![[scan.pdf]] and [again](private/scan.pdf)\n\nOne.\n"
    if source == "agent":
        mine.create_node("R", text, path="r.md", created_by="agent:x")
    else:
        theirs.create_node("R", text, path="r.md")
        theirs.sync()
    mine.sync()
    mine.update_node("R", append="Two.")
    file = mine.root / "r.md"
    file.write_text(f"{file.read_text()}\nThree.\n")
    mine.move_node("R", "deep/r.md")
    (mine.root / "deep/r.md").rename(mine.root / "deep/s.md")
    mine.delete_node("R")
    mine.restore_node("R")
    mine.record()
    assert committed(mine) == {"deep/s.md"}
    assert waiting(mine) == ["private/scan.pdf"]
    with pytest.raises(WriteRefused, match="person"):
        mine.record("private/scan.pdf", created_by="agent:x")
    mine.update_node("R", append="![[scan.pdf]]")
    assert committed(mine) == {"deep/s.md", "private/scan.pdf"}


def test_a_teammate_cannot_turn_my_link_to_a_private_file(team):
    mine, theirs = team
    write(mine.root, "scan.pdf", "public")
    mine.create_node("R", "![[scan.pdf]]", path="r.md")
    write(mine.root, "private/scan.pdf", "bank")
    mine.sync()
    theirs.sync()
    commit(theirs.root, {"scan.pdf": None})
    theirs.sync()
    mine.sync()
    mine.sync()
    assert committed(mine) == {"r.md"}


def test_tracked_media_follows_the_files_and_source_waits(kb):
    commit(kb.root, {"README.md": "[c](src/c.py)", "src/c.py": "1", "a.png": "a", "b.png": "b", "c.png": "c"})
    write(kb.root, "src/c.py", "2")
    write(kb.root, "a.png", "A")
    (kb.root / "b.png").unlink()
    (kb.root / "c.png").rename(kb.root / "src/c.png")
    kb.create_node("N", path="n.md")
    assert git(kb.root, "status", "--porcelain") == "M src/c.py"
    assert waiting(kb) == ["src/c.py"]
    write(kb.root, "other.md", "Pending.")
    assert kb.record("src/c.py") == []
    assert git(kb.root, "status", "--porcelain") == "?? other.md"


def test_record_refuses_paths_that_it_cannot_take(kb):
    commit(kb.root, {".gitignore": "*.log"})
    write(kb.root, "a.log", "x")
    for path in ("", "../x", ".git/config", "none.md", "a.log"):
        with pytest.raises(InvalidPath):
            kb.record(path)


def test_canvases_and_bases_are_recorded_as_notes_are(kb):
    write(kb.root, "plan.canvas", json.dumps({"nodes": [{"type": "file", "file": "img/a.png"}]}))
    for path, text in {"img/a.png": "a", "books.base": "views:\n", "Dockerfile.base": "FROM x"}.items():
        write(kb.root, path, text)
    kb.create_node("N", path="n.md")
    assert committed(kb) == {"n.md", "plan.canvas", "img/a.png", "books.base"}


@pytest.mark.parametrize("pull", ["sync", "git"])
@pytest.mark.parametrize("change", [{".gitignore": None}, {".gitignore": "diary/*\n!diary/*.md"}])
def test_a_note_that_a_pulled_rule_uncovers_waits(team, pull, change):
    mine, theirs = team
    commit(mine.root, {".gitignore": "diary/"})
    write(mine.root, "diary/monday.md", "Dear diary. ![[me.png]]")
    write(mine.root, "me.png", "face")
    mine.sync()
    theirs.sync()
    commit(theirs.root, change)
    theirs.sync()
    mine.sync() if pull == "sync" else git(mine.root, "pull", "-q", "--ff-only")
    write(mine.root, "diary/tuesday.md", "Again.")
    write(mine.root, "public.md", "Hello.")
    mine.sync()
    mine.record()
    with pytest.raises(WriteRefused, match="was ignored"):
        mine.update_node("monday", append="Seen.", created_by="agent:x")
    assert committed(mine) - {".gitignore"} == {"public.md"}
    assert waiting(mine) == ["diary/monday.md", "diary/tuesday.md", "me.png"]
    assert len(mine.record("diary")) == 2
    mine.record()
    write(mine.root, "diary/wednesday.md", "Shared now.")
    mine.record()
    assert git(mine.root, "status", "--porcelain") == ""


def test_a_rule_that_i_remove_uncovers_at_once(kb):
    commit(kb.root, {".gitignore": "diary/"})
    write(kb.root, "diary/monday.md", "Dear diary.")
    kb.record()
    git(kb.root, "rm", "-q", ".gitignore")
    git(kb.root, "commit", "-qm", "Share it")
    assert [each.path for each in kb.record()] == ["diary/monday.md"]


def test_installed_packages_are_no_notes(tmp_path):
    for path in ("mine.md", "web/node_modules/a/README.md", "env/pyvenv.cfg", "env/share/doc.md"):
        write(tmp_path / "kb", path, "Text.")
    with Cortex.init(tmp_path / "kb") as kb:
        kb.record()
        assert (committed(kb), kb.status().nodes) == ({"mine.md"}, 1)


def test_status_names_a_stale_lock(kb):
    lock = write(kb.root, ".git/index.lock", "")
    assert kb.status().problems == []
    os.utime(lock, (1_600_000_000, 1_600_000_000))
    assert [each.path for each in kb.status().problems] == [".git/index.lock"]


def test_an_open_base_follows_a_new_clone_in_its_place(team, tmp_path):
    mine, theirs = team
    mine.create_node("A", "One.")
    theirs.create_node("B", "Two.")
    for _ in range(4):
        mine.status()
    mine.root.rename(tmp_path / "old")
    theirs.root.rename(mine.root)
    assert mine.get_node("B").content.strip() == "Two."
    assert mine.update_node("B", append="Three.").commit == git(mine.root, "rev-parse", "HEAD")


def test_records_and_errors_can_be_pickled(kb):
    kb.create_node("A", "Zebra.", metadata={"k": 1})
    write(kb.root, "b.md", "Pending.")
    results = [kb.get_node("A"), kb.query("zebra"), kb.status(), kb.log()]
    copies = pickle.loads(pickle.dumps(results))
    assert copies == results
    assert (copies[1][0].raw, copies[0].metadata) == (results[0].raw, {"k": 1})
    hint = Hint("run ", Command("init"))
    for error in (errors.StaleVersion("m", hint, 3), errors.HookRefused("h", "no"), CortexError("m")):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
    assert pickle.loads(pickle.dumps(hint)).parts == hint.parts
