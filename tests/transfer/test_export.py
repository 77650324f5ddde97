"""Exporting, and importing an export."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from cortex_git import Cortex, InvalidInput, InvalidPath
from tests.support import commit, git, git_bytes, tree, write

FILES = ("out.jsonl", "out.db")


def day(number):
    return f"2024-01-{number:02}T12:00:00Z"


def files_in(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


@pytest.fixture
def tangled(repo):
    """Files without ids, a copied id, a swap, a revival, and two nodes that had one path on two branches."""
    one, two = "---\nid: one\n---\nfirst\n", "---\nid: two\n---\nsecond\n"
    commit(repo, {"a.md": one, "b.md": two, "plain.md": b"caf\xe9\r\n![](p.png)", "p.png": "old"}, day(1))
    commit(repo, {"a.md": two, "b.md": one, "copy.md": one, "gone.md": "soon"}, day(2))
    git(repo, "switch", "-qc", "side")
    commit(repo, {"shared.md": "---\nid: side\n---\nside\n"}, day(4))
    commit(repo, {"shared.md": None, "moved.md": "---\nid: side\n---\nside\n"}, day(7))
    git(repo, "switch", "-q", "main")
    commit(repo, {"shared.md": "---\nid: main\n---\nmain\n", "gone.md": None}, day(3))
    git(repo, "merge", "-q", "side", "-m", "Merge", at=day(8))
    commit(repo, {"gone.md": "back", "p.png": "new"}, day(9), "Revive\n\nCreated-By: agent:x")
    with Cortex.init(repo) as kb:
        yield kb


@pytest.mark.parametrize("name", FILES)
def test_a_round_trip_keeps_every_version_on_every_clone(tangled, empty, timeline, tmp_path, name):
    tangled.export(tmp_path / name)
    other = empty()
    report = other.import_from(tmp_path / name)
    git(tmp_path, "clone", "-q", other.root, "clone")
    with Cortex.open(tmp_path / "clone") as clone:
        assert timeline(clone) == timeline(other) == timeline(tangled)
    assert (tree(other.root), (other.root / "p.png").read_text()) == (tree(tangled.root), "new")
    assert (report.kept, report.left_out, report.adjusted) == ([], [], [])
    git(other.root, "fsck", "--strict")
    for base in (other, tangled):
        again = base.import_from(tmp_path / name)
        assert (again.run, again.kept, again.present) == (None, [], report.versions)
    other.undo(of_run=report.run)
    assert other.list_nodes() == []


@pytest.mark.parametrize("seed", range(4))
def test_random_histories_round_trip_in_two_helpings(repo, empty, timeline, tmp_path, seed):
    chance, other = random.Random(seed), empty()
    paths = [f"{name}.md" for name in "abcd"]
    for number in range(1, 25):
        changes = {}
        for path in chance.sample(paths, 2):
            texts = [f"---\nid: {chance.choice('xyz')}\n---\n{number}", f"text {chance.randrange(3)}"]
            changes[path] = chance.choice(texts + [None] * (repo / path).exists())
        commit(repo, changes, day(number))
    with Cortex.init(repo) as kb:
        for at in (day(12), None):
            kb.export(tmp_path / FILES[seed % 2], at=at, force=True)
            other.import_from(tmp_path / FILES[seed % 2])
        assert timeline(other) == timeline(kb)


@pytest.mark.parametrize("name", FILES)
def test_one_file_made_twice_on_two_branches_stays_two_nodes(repo, empty, timeline, tmp_path, name):
    commit(repo, {"first.md": "first"}, day(1))
    for branch in ("side", "other"):
        git(repo, "switch", "-qc", branch, "main")
        commit(repo, {"twice.md": "---\nid: zzz\n---\n"}, day(2), branch)
        commit(repo, {"twice.md": None, f"{branch}.md": f"---\nid: zzz\n---\n{branch}"}, day(3))
    git(repo, "merge", "-q", "-s", "ours", "side", "--no-commit")
    commit(repo, {"side.md": "---\nid: zzz\n---\nside"}, day(4))
    other = empty()
    with Cortex.init(repo) as kb:
        kb.export(tmp_path / name)
        other.import_from(tmp_path / name)
        assert timeline(other) == timeline(kb)
        assert [base.import_from(tmp_path / name).versions for base in (kb, other)] == [0, 0]


# The benchmarks take every corpus through both formats.
@pytest.mark.parametrize(
    ("which", "name"), [("kepano", "out.jsonl"), ("kepano", "out.db"), ("dendron", "out.db")]
)
def test_the_corpora_round_trip(corpus, empty, timeline, tmp_path, which, name):
    other = empty()
    with Cortex.init(corpus(which)) as kb:
        kb.export(tmp_path / name)
        other.import_from(tmp_path / name)
        assert timeline(other) == timeline(kb)
        assert {each.path for each in other.list_nodes()} == {each.path for each in kb.list_nodes()}


def test_a_folder_is_the_base_at_that_moment(tangled, tmp_path):
    first = git(tangled.root, "rev-list", "--max-parents=0", "HEAD")
    expected = {
        path: git_bytes(tangled.root, "show", f"{first}:{path}")
        for path in [*tree(tangled.root, first), "p.png"]
    }
    for name, at in (("commit", first), ("time", day(1))):
        tangled.export(tmp_path / name, at=at)
        assert files_in(tmp_path / name) == expected
    write(tangled.root, "pending.md", "typing")
    tangled.export(tmp_path / "deep" / "now")
    assert files_in(tmp_path / "deep" / "now").items() >= {("pending.md", b"typing"), ("p.png", b"new")}


def test_of_two_nodes_at_one_path_the_earlier_gets_a_suffix(tangled, tmp_path):
    report = tangled.export(tmp_path / "out", at=day(5))
    shared = sorted(
        (len(path), data[-5:]) for path, data in files_in(tmp_path / "out").items() if "shared" in path
    )
    assert ([data for _, data in shared], len(report.adjusted)) == ([b"side\n", b"main\n"], 1)


def test_the_database_answers_sql_and_takes_edits_back(kb, empty, tmp_path):
    first = kb.create_node("Auth", "cookies", tags=["a"], metadata={"n": 1})
    last = kb.update_node("Auth", content="tokens", created_by="agent:x")
    kb.delete_node(kb.create_node("Old").id)
    kb.export(tmp_path / "out", format="sqlite")
    with closing(sqlite3.connect(tmp_path / "out")) as db, db:
        sql = "SELECT n.id, v.content, created_by, raw, v.tags, v.metadata FROM nodes n, node_versions v"
        assert db.execute(f"{sql} WHERE node_id = n.id ORDER BY v.version").fetchall() == [
            (first.id, "cookies", "user", first.raw, '["a"]', '{"n": 1}'),
            (first.id, "tokens", "agent:x", last.raw, '["a"]', '{"n": 1}'),
        ]
        assert db.execute("SELECT title, raw FROM node_versions WHERE deleted").fetchall() == [("Old", None)]
        db.execute("UPDATE nodes SET content = 'passkeys'")
    other = empty()
    other.import_from(tmp_path / "out")
    assert [each.content for each in other.get_node_history(first.id)] == ["passkeys", "tokens", "cookies"]


def test_nothing_is_overwritten_unasked(kb, tmp_path):
    kb.create_node("Note", path="note.md")
    mine = [write(tmp_path, path, "mine") for path in ("out/note.md", "out/other.md", *FILES)]
    for name in ("out", *FILES):
        with pytest.raises(InvalidPath, match=r"exists already|not empty"):
            kb.export(tmp_path / name)
    assert [file.read_text() for file in mine] == ["mine"] * 4
    for name in ("out", *FILES):
        kb.export(tmp_path / name, force=True)
    assert [file.read_bytes() == b"mine" for file in mine] == [False, True, False, False]
    for inside in (kb.root, kb.root / "copy", kb.root / ".git" / "x.db", tmp_path):
        with pytest.raises(InvalidPath):
            kb.export(inside, force=True)


@pytest.mark.parametrize(
    "fault",
    [{"path": "../out.md"}, {"path": ".git/x.md"}, {"path": "run.sh"}, {"lineage": "a b"}, {"raw_base64": "?"},
     {"type": "attachment", "path": ".cortex.toml"}, {"format": 2}],
)  # fmt: skip
def test_a_damaged_export_is_refused(kb, empty, tmp_path, fault):
    kb.create_node("Note")
    file = tmp_path / "out.jsonl"
    kb.export(file)
    file.write_text(json.dumps(json.loads(file.read_text()) | fault))
    with pytest.raises(InvalidInput, match="line 1"):
        empty().import_from(file)


@pytest.mark.parametrize("name", [".cortex.toml", "plan.md"])
def test_a_file_replaces_neither_the_marker_nor_a_node(kb, name):
    kb.create_node("Plan", "text\n", path="plan.md")
    with pytest.raises(InvalidPath):
        kb.export(kb.root / name, format="jsonl", force=True)
    assert git(kb.root, "status", "--porcelain") == ""


def test_content_that_was_changed_beside_the_exact_bytes_is_listed(kb, tmp_path):
    kb.create_node("Plan", "text\n")
    kb.export(file := tmp_path / "out.db")
    with closing(sqlite3.connect(file)) as db:
        db.executescript("UPDATE nodes SET content = 'new'; UPDATE node_versions SET content = 'new'")
    with Cortex.init(tmp_path / "copy") as copy:
        (remark,) = copy.import_from(file).left_out
    assert "differs from its exact bytes" in remark.message
