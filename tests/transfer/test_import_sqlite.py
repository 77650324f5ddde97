"""Importing a SQLite database."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from cortex_git import Cortex, InvalidInput, InvalidPath, LimitExceeded, StorageError, WriteRefused
from tests.support import git, write

DAY = 86_400
START = 1_700_000_000


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def node(id, content="text", **more):
    return {"id": id, "title": f"Title {id}", "content": content, "created_at": START, **more}


def version(id, number, content, **more):
    times = {"valid_from": START + (number - 1) * DAY}
    return {"node_id": id, "version": number, "title": f"Title {id}", "content": content, **times, **more}


def history(kb, name):
    return [(v.content, v.valid_from, v.created_by) for v in reversed(kb.get_node_history(name))]


def contents(kb, name):
    return [content for content, _, _ in history(kb, name)]


def test_a_row_is_version_one_with_its_id_and_fields(kb, database):
    metadata = {"owner": "ops", "n": 1.5, "when": "2024-01-01", "no": "no", "deep": {"a": [1, None, True]}}
    row = node("0123", "Body", status="no", tags='["a b", "#c", 7]', metadata=json.dumps(metadata), rank=3)
    report = kb.import_from(database(nodes=[row]))
    found = kb.get_node("0123")
    assert (report.kind, report.nodes, report.versions, report.left_out) == ("sqlite", 1, 1, [])
    assert (found.id, found.title, found.content, found.status) == ("0123", "Title 0123", "Body", "no")
    assert (found.tags, found.metadata) == (["a b", "c", "7"], metadata | {"rank": 3})
    assert (found.version, found.valid_from, found.run) == (1, moment(START), report.run)
    assert found.path == "nodes/2023-11/title-0123.md"
    assert git(kb.root, "status", "--porcelain") == ""
    assert git(kb.root, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    git(kb.root, "fsck", "--strict")


def test_fields_are_spelled_as_add_spells_them(kb, database):
    values = [
        "word",
        "two words",
        "No",
        "OFF",
        "y",
        "null",
        "a-b_c",
        "end ",
        "a: b",
        "é",
        "1",
        "1e3",
        "",
        "x" * 200,
    ]
    values += [0, -7, 10**30, 0.25, 1e-9, 1e22, True, None, [], ["a", 1], ["on"], [["a"]], {"a": "b"}]
    metadata = {f"k{n}": value for n, value in enumerate(values)} | {"yes": 1, "two words": 2, "1": 3}
    added = kb.create_node("Title a", "text", metadata=metadata)
    kb.import_from(database(nodes=[node("a", metadata=json.dumps(metadata))]))
    assert kb.get_node("a").raw == added.raw.replace(added.id.encode(), b"a")


def test_times_in_every_spelling(kb, database):
    spellings = [START, START * 1000, float(START), str(START), "2023-11-14T22:13:20Z", "2023-11-14 22:13:20"]
    spellings += ["2023-11-15T00:13:20.000+02:00"]
    kb.import_from(database(nodes=[node(n, created_at=each) for n, each in enumerate(spellings)]))
    assert [each.valid_from for each in kb.list_nodes()] == [moment(START)] * len(spellings)


def test_nulls_commas_and_content_that_looks_like_frontmatter(kb, database):
    content = "---\nid: other\n---\r\nbody\0"
    source = database(nodes=[{"id": 1}, node("b", content, tags=" x, y z,", metadata="[1]")])
    before = datetime.now(UTC)
    kb.import_from(source)
    assert (kb.get_node("1").content, kb.get_node("1").metadata) == ("", {})
    assert kb.get_node("1").valid_from >= before
    found = kb.get_node("b")
    assert (found.content, found.tags, found.metadata) == (content, ["x", "y z"], {"metadata": [1]})
    assert kb.import_from(source).versions == 0


def test_colliding_keys_are_kept_under_other_names(kb, database):
    metadata = {"id": 9, "Title": "x", "source_id": 8, "owner": "a"}
    report = kb.import_from(database(nodes=[node("a", metadata=json.dumps(metadata), owner="b")]))
    kept = {"source_source_id": 9, "source_Title": "x", "source_id": 8, "owner": "a", "source_owner": "b"}
    assert kb.get_node("a").metadata == kept
    assert len(report.adjusted) == 3


def test_versions_keep_their_order_times_and_writers(kb, database):
    versions = [
        version("a", 3, "two"),
        version("a", 4, "one", created_by="agent:x", valid_until=START + 9 * DAY),
        version("a", 1, "one", created_by="user"),
        version("a", 2, "two"),
        version("gone", 1, "was here", valid_until=START + DAY),
        version("same", 1, "kept"),
    ]
    nodes = [node("a", "newest", rank=None), node("same", "kept", rank=1)]
    report = kb.import_from(database(nodes=nodes, node_versions=versions))
    assert history(kb, "a") == [
        ("one", moment(START), "user"),
        ("two", moment(START + DAY), "import"),
        ("one", moment(START + 3 * DAY), "agent:x"),
        ("newest", moment(START + 9 * DAY), "import"),
    ]
    deletion = kb.get_node_history("gone")[0]
    assert (deletion.change, deletion.valid_from) == ("deleted", moment(START + DAY))
    assert (kb.get_node("same").version, kb.get_node("same").metadata) == (1, {"rank": 1})
    assert (report.nodes, report.versions, report.skipped) == (3, 7, 1)


def test_impossible_times_are_moved_and_reported(kb, database):
    versions = [
        version("a", 1, "1"),
        version("a", 2, "2", valid_from=5),
        version("a", 3, "3", valid_from=None),
    ]
    source = database(nodes=[node("b", created_at="2999-01-01")], node_versions=versions)
    assert len(kb.import_from(source).adjusted) == 2
    assert contents(kb, "a") == ["1", "2", "3"]
    assert kb.get_node("b").valid_from.year < 2999
    again = kb.import_from(source)
    assert (again.versions, again.kept) == (0, [])


def test_edges_become_typed_links(kb, database):
    nodes = [node("a"), node("b"), node("c#1"), node("2024"), node("year", title="2024")]
    ends = [("b", "uses"), ("c#1", "uses"), ("2024", None), ("missing", "status")]
    edges = [{"source": "a", "target": target, "relation": relation} for target, relation in ends]
    report = kb.import_from(database(nodes=nodes, edges=[*edges, {"source": "nobody", "target": "a"}]))
    found = [(link.target, link.relation) for link in kb.links("a").outgoing]
    assert found == [("b", "uses"), ("c#1", "uses"), ("2024", "related"), (None, "source_status")]
    assert (report.links, [each.item for each in report.left_out]) == (4, ["edges row 5"])


def test_what_is_not_understood_is_listed(kb, database):
    edge = {"source": "a", "target": "a", "weight": 1}
    report = kb.import_from(
        database(nodes=[node("a", embedding=b"\xff")], edges=[edge], sessions=[{"id": 1}])
    )
    items = {each.item for each in report.left_out}
    assert items == {"column nodes.embedding", "column edges.weight", "table sessions"}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"metadata": "{oops"}, "metadata is not valid JSON"),
        ({"metadata": '{"a": NaN}'}, "cannot be stored"),
        ({"metadata": "[" * 100_000}, "nested"),
        ({"tags": '{"a": 1}'}, "tags is not a list"),
        ({"title": b"\xff"}, "not valid UTF-8"),
        ({"valid_from": "01/02/2024"}, "valid_from is '01/02/2024'"),
        ({"valid_from": 10**18}, "valid_from is"),
        ({"version": "two"}, "not a number"),
        ({"created_by": "me\nCortex-Run: x"}, "cannot label a writer"),
        ({"node_id": None}, "no id"),
    ],
)
def test_a_bad_row_is_named_and_nothing_comes_in(kb, database, fault, cause):
    source = database(nodes=[node("a")], node_versions=[version("a", 1, "x"), version("z", 1, "x") | fault])
    write(kb.root, "draft.md", "typing")
    head = git(kb.root, "rev-parse", "HEAD")
    with pytest.raises(InvalidInput, match=f"node_versions row 2 .*{cause}"):
        kb.import_from(source)
    assert git(kb.root, "rev-parse", "HEAD") == head
    assert git(kb.root, "status", "--porcelain") == "?? draft.md"


def test_the_checks_of_every_write_apply(kb, database):
    source = database(nodes=[node("a")])
    with Cortex.open(kb.root, read_only=True) as reader, pytest.raises(WriteRefused):
        reader.import_from(source)
    write(kb.root, ".gitignore", "nodes/\n")
    with pytest.raises(InvalidPath, match="ignores"):
        kb.import_from(source)
    write(kb.root, ".gitignore", "")
    write(kb.root, ".gitattributes", "*.md filter=crypt\n")
    with pytest.raises(WriteRefused, match="filter"):
        kb.import_from(source)
    with pytest.raises(LimitExceeded, match="nodes row 2"):
        kb.import_from(database(nodes=[node("b", "x" * (11 << 20))]))
    assert kb.log() == []


def test_an_import_that_reads_back_wrong_changes_nothing(kb, database, monkeypatch):
    monkeypatch.setattr("cortex_git.storage.git.fast_import.raw", lambda path: b"garbled.md")
    with pytest.raises(StorageError, match="did not read back"):
        kb.import_from(database(nodes=[node("a")]))
    assert (kb.log(), list(kb.root.glob("**/*.md"))) == ([], [])


def test_the_write_ahead_log_is_read_and_the_source_left_alone(kb, empty, database, tmp_path):
    source = database(nodes=[node("a")])
    with closing(sqlite3.connect(source, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; INSERT INTO nodes (id, title) VALUES ('b', 'Logged')")
        left = {
            name: write(tmp_path / "left", name, (tmp_path / name).read_bytes())
            for name in ("memory.db", "memory.db-wal")
        }
        assert kb.import_from(source).nodes == 2
    before = {file: file.read_bytes() for file in left.values()}
    assert empty().import_from(left["memory.db"]).nodes == 2
    assert {file: file.read_bytes() for file in (tmp_path / "left").iterdir()} == before


def test_a_dry_run_counts_and_changes_nothing(kb, database):
    source = database(nodes=[node("a"), node("b")])
    write(kb.root, "draft.md", "typing")
    objects = git(kb.root, "count-objects", "-v")
    dry = kb.import_from(source, dry_run=True)
    assert (dry.run, git(kb.root, "count-objects", "-v")) == (None, objects)
    assert kb.import_from(source)._replace(run=None) == dry
    assert kb.get_node("draft").created_by == "editor"


def test_a_grown_source_adds_what_is_new_and_keeps_local_changes(kb, database):
    ids = ("grows", "edited", "typing", "deleted", "moved", "ends")
    source = database(
        nodes=[node(id, "1") for id in ids[:-1]], node_versions=[version(id, 1, "1") for id in ids]
    )
    kb.import_from(source)
    head = git(kb.root, "rev-parse", "HEAD")
    assert (kb.import_from(source).run, git(kb.root, "rev-parse", "HEAD")) == (None, head)
    kb.update_node("edited", content="mine")
    kb.delete_node("deleted")
    kb.move_node("moved", "elsewhere.md")
    typing = kb.root / kb.get_node("typing").path
    typing.write_bytes(typing.read_bytes() + b" and mine")
    later = [version(id, 2, "2") for id in ids[:-1]] + [version("ends", 2, "2", valid_until=START + 5 * DAY)]
    database(nodes=[*(node(id, "2") for id in ids[:-1]), node("new")], node_versions=later)
    report = kb.import_from(source)
    assert history(kb, "grows") == [("1", moment(START), "import"), ("2", moment(START + DAY), "import")]
    now = {each.id: each.content for each in kb.list_nodes()}
    assert now == {"grows": "2", "edited": "mine", "typing": "1 and mine", "moved": "2", "new": "text"}
    assert (kb.get_node("moved").path, len(report.kept)) == ("elsewhere.md", 3)
    assert kb.import_from(source).versions == 0


def test_a_row_changed_in_place_adds_a_version_each_time(kb, database):
    for content in ("1", "2", "1", "3"):
        source = database(nodes=[node("a", content)])
        assert [kb.import_from(source).versions for _ in range(2)] == [1, 0]
    assert contents(kb, "a") == ["1", "2", "1", "3"]


def test_a_current_row_that_later_gets_its_version_is_not_added_twice(kb, database):
    kb.import_from(database(nodes=[node("a", "2", rank=1)], node_versions=[version("a", 1, "1")]))
    source = database(
        nodes=[node("a", "3", rank=1)], node_versions=[version("a", 2, "2"), version("a", 3, "3")]
    )
    kb.import_from(source)
    assert contents(kb, "a") == ["1", "2", "3"]


def test_an_older_copy_or_another_database_overwrites_nothing(kb, database, tmp_path):
    older = write(
        tmp_path,
        "older.db",
        database(nodes=[node("a", "1")], node_versions=[version("a", 1, "1")]).read_bytes(),
    )
    source = database(nodes=[node("a", "2"), node("b")], node_versions=[version("a", 2, "2")])
    kb.import_from(source)
    assert kb.import_from(older).versions == 0
    report = kb.import_from(database(nodes=[node("b", "unrelated", created_at=START - DAY)]))
    assert (report.versions, len(report.kept), kb.get_node("b").content) == (0, 1, "text")


def test_undo_takes_an_import_back_and_it_can_be_run_again(kb, database):
    kb.create_node("Mine")
    source = database(nodes=[node("a", "2")], node_versions=[version("a", 1, "1"), version("a", 2, "2")])
    kb.undo(of_run=kb.import_from(source).run)
    assert [each.title for each in kb.list_nodes()] == ["Mine"]
    assert [kb.import_from(source).versions for _ in range(2)] == [1, 0]
    assert kb.get_node("a").content == "2"


def test_many_versions_share_commits_and_keep_their_own_times(kb, database, monkeypatch):
    monkeypatch.setattr("cortex_git.operations.importer.plan_commits._SEPARATE", 0)
    monkeypatch.setattr("cortex_git.operations.importer.plan_commits._COMMITS", 5)
    monkeypatch.setattr("cortex_git.operations.importer.plan_commits._FOLDER_FILES", 15)
    versions = [
        version(f"n{n}", k, f"v{k}", title="Same", valid_from=START + n * 10 + k, created_by=f"w{k % 2}")
        for n in range(20)
        for k in (1, 2, 3)
    ]
    kb.import_from(database(nodes=[], node_versions=versions))
    assert int(git(kb.root, "rev-list", "--count", "HEAD")) < 10
    assert len({each.path.lower() for each in kb.list_nodes()}) == 20
    for n in range(20):
        assert history(kb, f"n{n}") == [(f"v{k}", moment(START + n * 10 + k), f"w{k % 2}") for k in (1, 2, 3)]


def test_an_embedded_base_touches_nothing_around_it(repo, database):
    write(repo, "code.py", "pass")
    with Cortex.init(repo / "memory", embed=True) as kb:
        kb.import_from(database(nodes=[node("a")]))
    assert git(repo, "ls-files").split() == ["memory/.cortex.toml", "memory/nodes/2023-11/title-a.md"]


def test_an_undo_is_told_from_a_deletion_whatever_their_messages(kb, database):
    source = database(nodes=[node("a"), node("b")])
    run = kb.import_from(source).run
    kb.delete_node("a", message="Undocumented")
    kb.undo(of_run=run, message="Not yet"), kb.undo(), kb.undo()
    assert kb.import_from(source).nodes == 1
    assert contents(kb, "b")[-1] == "text"
    assert kb.get_node_history("a")[0].change == "deleted"


def test_a_purged_text_does_not_come_in_again(kb, database):
    source = database(nodes=[node("a", "key sk-4f9a2c7d1")])
    kb.import_from(source)
    kb.purge(text="sk-4f9a2c7d1")
    report = kb.import_from(source)
    assert (report.versions, contents(kb, "a")) == (0, ["key REDACTED"])
    assert "purged" in report.kept[0].message


def test_the_year_one_is_no_time(kb, database):
    kb.import_from(database(nodes=[node("a", created_at="0001-01-01T00:00:00Z")]))
    found = kb.get_node("a")
    assert (found.created_by, found.valid_from > moment(START)) == ("import", True)


def test_a_node_that_was_purged_whole_comes_in_again(kb, database):
    source = database(nodes=[node("a")])
    kb.import_from(source)
    kb.purge("a")
    assert kb.import_from(source).nodes == 1


def test_the_versions_of_a_node_are_stored_as_differences(kb, database):
    texts = {name: random.Random(name).randbytes(5000).hex() for name in "ab"}
    rows = [
        {
            "node_id": name,
            "version": number,
            "content": f"{text} {number}",
            "valid_from": 1_700_000_000 + number,
        }
        for number in range(1, 21)
        for name, text in texts.items()
    ]
    assert kb.import_from(database(nodes=[], node_versions=rows)).versions == 40
    # One version of each takes 5,000 bytes at best, and all of them whole would take 200,000.
    assert sum(pack.stat().st_size for pack in kb.root.glob(".git/objects/pack/*.pack")) < 50_000
