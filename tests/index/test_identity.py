"""Which node a file continues, and how its versions are timed, in histories that plain git wrote."""

import pytest

from cortex_git import Cortex, NodeNotFound
from cortex_git.index import names
from tests.support import commit, git

TEXT = "".join(f"Line {number} of a note that is long enough to recognise.\n" for number in range(10))


def with_id(node_id, text=TEXT):
    return f"---\nid: {node_id}\n---\n{text}"


def day(number):
    return f"2024-01-{number:02}T12:00:00Z"


@pytest.fixture
def base(repo):
    with Cortex.open(repo) as opened:
        yield opened


def story(base, name):
    return [(version.change, version.path) for version in reversed(base.get_node_history(name))]


def merge(repo, branch, files, at):
    git(repo, "merge", "--no-commit", "--no-ff", "--allow-unrelated-histories", branch, check=False)
    return commit(repo, files, at)


@pytest.mark.parametrize(
    "renamed", [TEXT, TEXT + "One more line.\n", TEXT.replace("\n", "\r\n")], ids=["same", "edited", "crlf"]
)
def test_a_rename_keeps_the_history_and_the_id(repo, base, renamed):
    commit(repo, {"a.md": TEXT})
    before = base.get_node("a").id
    commit(repo, {"a.md": None, "sub/b.md": renamed})
    assert story(base, "b") == [("created", "a.md"), ("renamed", "sub/b.md")]
    assert base.get_node("a.md").id == before


def test_unlike_files_and_different_ids_are_no_rename(repo, base):
    commit(repo, {"a.md": "Some.\n", "c.md": with_id("c"), "empty.md": ""})
    commit(
        repo,
        {"a.md": None, "b.md": "Other.\n", "c.md": None, "d.md": with_id("d"), "empty.md": None, "e.md": ""},
    )
    assert [node.version for node in base.list_nodes()] == [1, 1, 1]


def test_an_id_follows_a_file_that_is_moved_and_rewritten(repo, base):
    commit(repo, {"a.md": with_id("k1")})
    commit(repo, {"a.md": "A new note.\n", "b.md": with_id("k1", "All new.\n")})
    assert story(base, "k1") == [("created", "a.md"), ("renamed", "b.md")]
    assert story(base, "a.md") == [("created", "a.md")]


def test_old_ids_still_find_a_node(repo, base):
    commit(repo, {"a.md": TEXT})
    derived = base.get_node("a").id
    commit(repo, {"a.md": with_id("first")})
    commit(repo, {"a.md": with_id("second")})
    assert [base.get_node(name).version for name in (derived, "first", "second")] == [3, 3, 3]
    assert base.get_node(derived).id == "second"


@pytest.mark.parametrize("first_day", [1, 9], ids=["in order", "skewed"])
def test_a_copy_is_a_new_node_with_a_derived_id(repo, base, first_day):
    commit(repo, {"b.md": with_id("k1")}, day(first_day))
    commit(repo, {"a.md": with_id("k1")}, day(2))
    commit(repo, {"a.md": with_id("k1", "Changed.\n")}, day(3))
    assert base.get_node("k1").path == "b.md"
    assert base.get_node("a.md").id != "k1"
    assert story(base, "a.md") == [("created", "a.md"), ("updated", "a.md")]


@pytest.mark.parametrize(("text", "first"), [(TEXT + "More.\n", "old.md"), ("Another matter.\n", "copy.md")])
def test_a_copy_that_outlives_its_original_continues_it_if_alike(repo, base, text, first):
    commit(repo, {"old.md": with_id("k1")}, day(1))
    commit(repo, {"copy.md": with_id("k1")}, day(2))
    commit(repo, {"old.md": None, "copy.md": with_id("k1", text)}, day(3))
    assert story(base, "k1")[0] == ("created", first)


@pytest.mark.parametrize("copy_goes_to", ["docs/k1.md", "docs/old/k1.md", None])
@pytest.mark.parametrize("copy_has_a_past", [False, True])
def test_a_generated_copy_and_its_source_each_keep_their_past(repo, base, copy_goes_to, copy_has_a_past):
    commit(repo, {"vault/zen.md": with_id("k1")}, day(1))
    commit(repo, {"docs/k1.md": with_id("k1", TEXT + "Generated.\n")}, day(2))
    if copy_has_a_past:
        commit(repo, {"docs/k1.md": with_id("k1", TEXT + "Generated again.\n")}, day(3))
    copy = {"docs/k1.md": None} | {
        path: with_id("k1", TEXT + "New. Generated.\n") for path in [copy_goes_to] if path
    }
    commit(repo, {"vault/zen.md": None, "vault/ref.zen.md": with_id("k1", TEXT + "New.\n"), **copy}, day(4))
    assert story(base, "k1") == [("created", "vault/zen.md"), ("renamed", "vault/ref.zen.md")]
    assert story(base, "docs/k1.md")[0] == ("created", "docs/k1.md")


def test_a_name_means_one_node_at_every_time(repo, base):
    commit(repo, {"other.md": "# Plan\n"}, day(1))
    commit(repo, {"sub/plan.md": "Later."}, day(3))
    assert base.get_node_at_time("plan", day(2)) is None


def test_a_deleted_path_comes_back_unless_the_ids_differ(repo, base):
    commit(repo, {"a.md": TEXT, "b.md": with_id("old")})
    commit(repo, {"a.md": None, "b.md": None})
    commit(repo, {"a.md": "Again.\n", "b.md": with_id("new")})
    assert [change for change, _ in story(base, "a")] == ["created", "deleted", "restored"]
    assert [change for change, _ in story(base, "b")] == ["created"]
    assert [change for change, _ in story(base, "old")] == ["created", "deleted"]


def test_two_nodes_born_at_one_path_in_one_second_have_two_ids(repo, base):
    commit(repo, {"a.md": TEXT}, day(1))
    commit(repo, {"a.md": None, "b.md": TEXT}, day(1))
    commit(repo, {"a.md": "Another.\n"}, day(1))
    assert len({node.id for node in base.list_nodes()}) == 2


def test_an_edit_on_a_branch_is_there_on_its_own_day(repo, base):
    commit(repo, {"a.md": TEXT, "b.md": "Monday.\n"}, day(1))
    git(repo, "switch", "-qc", "laptop")
    commit(repo, {"a.md": "Top.\n" + TEXT, "b.md": "Tuesday.\n"}, day(2))
    git(repo, "switch", "-q", "main")
    commit(repo, {"a.md": TEXT + "Bottom.\n"}, day(3))
    merge(repo, "laptop", {}, day(5))
    assert base.get_node("b", at=day(2)).content == "Tuesday.\n"
    assert len(story(base, "b")) == 2
    versions = base.get_node_history("a")
    assert [(each.change, each.created_by, each.made_from) for each in versions] == [
        ("merged", "merge", 3),
        ("updated", "user", 1),
        ("updated", "user", 1),
        ("created", "user", None),
    ]
    assert "Top." not in base.diff_versions("a", v2=3).patch


def test_lineages_that_meet_in_a_file_join(repo, base):
    first = commit(repo, {"a.md": TEXT}, day(1))
    ours = base.get_node("a").id
    git(repo, "switch", "-q", "--orphan", "other")
    commit(repo, {"a.md": TEXT}, day(2))
    theirs = base.get_node("a").id
    merge(repo, "main", {}, day(3))
    assert ours != theirs
    assert [(node.id, node.version) for node in base.list_nodes()] == [(ours, 1)]
    assert base.get_node(theirs).id == ours
    assert base.get_node(theirs, at=first).content == TEXT
    commit(repo, {"a.md": "Later.\n"}, day(4))
    assert base.get_node(theirs).version == 2


def test_a_lineage_that_reaches_two_files_stays_with_the_first(repo, base):
    commit(repo, {"a.md": TEXT}, day(1))
    git(repo, "switch", "-qc", "other")
    commit(repo, {"a.md": None, "z.md": TEXT}, day(2))
    git(repo, "switch", "-q", "main")
    commit(repo, {"a.md": None, "b.md": TEXT}, day(3))
    merge(repo, "other", {"b.md": TEXT, "z.md": TEXT}, day(4))
    assert story(base, "z.md")[0] == ("created", "a.md")
    assert story(base, "b.md") == [("created", "b.md")]


def test_a_clock_that_runs_back_keeps_the_order(repo, base):
    commit(repo, {"a.md": "One.\n"}, day(5))
    commit(repo, {"a.md": "Two.\n"}, day(1))
    newer, older = base.get_node_history("a")
    assert (newer.content, (newer.valid_from - older.valid_from).microseconds) == ("Two.\n", 1)


def test_no_time_is_later_than_its_commit(repo, base):
    commit(repo, {"a.md": "One.\n"}, day(1), "Plan\n\nCreated-By: user\nCortex-Time: 2031-06-01T00:00:00Z")
    assert base.get_node("a").valid_from.isoformat() == "2024-01-01T12:00:00.999999+00:00"


def test_a_commit_on_another_branch_can_be_read(repo, base):
    commit(repo, {"a.md": "Main.\n"})
    git(repo, "switch", "-qc", "idea")
    commit(repo, {"a.md": "Zebra.\n", "b.md": "Only here.\n"})
    git(repo, "switch", "-q", "main")
    assert [(hit.path, hit.version) for hit in base.query("zebra", at="idea")] == [("a.md", 2)]
    assert base.get_node("b", at="idea").content == "Only here.\n"
    assert base.query("zebra", ever=True) == []
    with pytest.raises(NodeNotFound):
        base.get_node("b")


@pytest.mark.parametrize("typed", ["meting 250 notes", "meeting 250 ntoes"])
def test_a_large_base_suggests_the_nearest_name(repo, base, monkeypatch, typed):
    monkeypatch.setattr(names, "_SMALL", 10)
    monkeypatch.setattr(names, "_LIKELY", 10)
    commit(repo, {f"meeting {number:03} notes.md": f"{number}\n" for number in range(300)})
    with pytest.raises(NodeNotFound) as failure:
        base.get_node(typed)
    assert failure.value.hint.startswith('did you mean "meeting 250 notes"')
