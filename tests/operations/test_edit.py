"""Writing one node, and reading its past."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import pytest

from cortex_git import (
    AmbiguousNode,
    Cortex,
    InvalidInput,
    InvalidPath,
    InvalidTime,
    LimitExceeded,
    NodeNotFound,
    StaleVersion,
    VersionNotFound,
    WriteRefused,
    to_json,
    when,
)
from tests.support import commit, git, git_bytes, write


@pytest.fixture
def auth(kb):
    node = kb.create_node("Authentication", "Text 1.\n", tags=["security"])
    for number in (2, 3, 4):
        kb.update_node(node.id, content=f"Text {number}.\n")
    return node


@pytest.mark.parametrize("frozen", [False, True])
def test_four_versions_touch_and_never_overlap(kb, monkeypatch, frozen):
    if frozen:
        monkeypatch.setattr(when, "now", lambda: 1_700_000_000_250_000)
    node = kb.create_node("Authentication", "Text 1.\n")
    for number in (2, 3, 4):
        kb.update_node(node.id, content=f"Text {number}.\n")
    versions = kb.get_node_history(node.id)
    assert [version.version for version in versions] == [4, 3, 2, 1]
    assert versions[0].valid_until is None
    for newer, older in pairwise(versions):
        assert older.valid_from < older.valid_until == newer.valid_from
        assert (
            kb.get_node_at_time(node.id, to_json(newer)["valid_from"]).content == f"Text {newer.version}.\n"
        )
        assert (
            kb.get_node_at_time(node.id, newer.valid_from - timedelta(microseconds=1)).version
            == older.version
        )
    assert kb.get_node_at_time(node.id, node.valid_from - timedelta(microseconds=1)) is None


def test_each_change_is_one_clean_commit(kb):
    node = kb.create_node("A", "One.", created_by="auto-capture", run="r1", message="Why")
    assert (
        git(kb.root, "log", "-1", "--format=%H %s %(trailers:key=Created-By,valueonly)")
        == f"{node.commit} Why auto-capture"
    )
    assert git(kb.root, "status", "--porcelain") == git(kb.root, "fsck", "--strict") == ""
    assert (kb.root / node.path).read_bytes() == node.raw
    assert kb.update_node("A", content="One.") == node
    assert git(kb.root, "rev-list", "--count", "HEAD") == "2"
    assert [version.id for version in kb.log(run="r1")] == [node.id]
    assert kb.log(created_by="user") == []


def test_diffs_show_the_real_change(kb, auth):
    kb.update_node(auth.id, title="Auth", add_tags=["web"], metadata={"owner": "ops"})
    last = kb.diff_versions(auth.id)
    assert (last.v1, last.v2, last.patch) == (4, 5, "")
    assert last.fields == {
        "title": ("Authentication", "Auth"),
        "tags": (["security"], ["security", "web"]),
        "owner": (None, "ops"),
    }
    assert kb.diff_versions(auth.id, 1, 3).patch.endswith("-Text 1.\n+Text 3.\n")
    assert kb.diff_versions(auth.id, v2=1).v1 is None


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("---\nx: [\n---\n", "---\nx: [ secret\n---\n", "frontmatter"),
        ("---\na: 1 # one\n---\n", "---\na: 1 # two\n---\n", "frontmatter"),
        ("---\na: 1\n---\n", "---\na: 1\nb:\n---\n", "b"),
        ("One.\n", "One.\r\n", "line ends"),
        (b"caf\xe9", b"caf\xe8", None),
    ],
)
def test_no_change_of_bytes_is_hidden_from_a_diff(kb, old, new, field):
    commit(kb.root, {"a.md": old})
    write(kb.root, "a.md", new)
    diff = kb.diff_versions("a")
    assert list(diff.fields) == [field] if field else "+caf\\xe8" in diff.patch


def test_many_writes_can_be_dated_on_one_day(kb):
    kb.create_node("A", date="2024-01-10")
    for number in range(3):
        kb.update_node("A", content=str(number), date="2024-01-10")
    assert kb.get_node("A", at="2024-01-10").version == kb.get_node("A", at=2024).version == 4


def test_an_added_node_continues_no_deleted_one(kb):
    commit(kb.root, {"a.md": "Old."})
    kb.delete_node("a")
    node = kb.create_node("New", path=kb.root / "a.md")
    assert (node.version, node.change) == (1, "created")


def test_a_restore_takes_no_living_nodes_id(kb):
    commit(kb.root, {"a.md": "---\nid: one\n---\nA"})
    commit(kb.root, {"a.md": "---\nid: two\n---\nA"})
    commit(kb.root, {"b.md": "---\nid: one\n---\nB"})
    kb.restore_node("two", 1)
    assert kb.get_node("one").path == "b.md"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_private_file_stays_private(kb):
    write(kb.root, "a.md", "Mine.").chmod(0o600)
    kb.update_node("a", append="More.")
    kb.move_node("a", "b")
    assert (kb.root / "b.md").stat().st_mode & 0o777 == 0o600


def test_a_span_runs_from_the_start_of_one_day_to_the_end_of_another(kb):
    kb.create_node("A", "One.\n", date="2024-01-01")
    kb.create_node("Still", "Same.\n", date="2024-01-01")
    kb.update_node("A", content="Two.\n", date="2024-02-01")
    kb.create_node("B", "New.\n", date="2024-02-02 23:00")
    changes = kb.diff_base("2024-02-01", "2024-02-02")
    assert [(diff.title, diff.v1, diff.v2) for diff in changes] == [("A", 1, 2), ("B", None, 1)]
    assert kb.diff_times("A", "2024-02") == changes[0]
    assert [version.title for version in kb.log(since="2024-02-01", until="2024-02-01")] == ["A"]


def test_restore_destroys_nothing(kb, auth):
    restored = kb.restore_node(auth.id, version=1)
    assert (restored.version, restored.change) == (5, "restored")
    assert (kb.root / auth.path).read_bytes() == git_bytes(kb.root, "show", f"{auth.commit}:{auth.path}")
    assert [version.content[5] for version in kb.get_node_history(auth.id)] == list("14321")


def test_restore_brings_back_a_deleted_node_beside_its_successor(kb, auth):
    assert kb.delete_node(auth.id).change == "deleted"
    with pytest.raises(NodeNotFound, match="was deleted"):
        kb.get_node(auth.id)
    other = kb.create_node("Authentication", "Another.")
    back = kb.restore_node(auth.id, version=2)
    assert (back.id, back.version, back.content) == (auth.id, 6, "Text 2.\n")
    assert other.path == auth.path != back.path
    assert kb.get_node(other.id) == other


def test_a_node_without_an_id_is_restored_as_itself(kb):
    commit(kb.root, {"a.md": "Mine."})
    gone = kb.delete_node("a")
    kb.create_node("A", path="b.md")
    git(kb.root, "mv", "b.md", "a.md")
    back = kb.restore_node(gone.id)
    assert (back.id, back.version, back.path) == (gone.id, 3, f"a-{gone.id}.md")


def test_names(kb):
    write(kb.root, "one/note.md", "---\nid: abcd1234\ntitle: First\naliases: [Primus]\n---\n")
    write(kb.root, "two/note.md", "---\ntitle: Second\n---\n")
    for name in (
        "abcd1234",
        "ABCD",
        "one/note.md",
        "one/note",
        "first",
        "PRIMUS",
        str(kb.root / "one/note.md"),
    ):
        assert kb.get_node(name).title == "First"
    with pytest.raises(AmbiguousNode, match=r"one/note\.md.*two/note\.md"):
        kb.get_node("note")
    with pytest.raises(NodeNotFound) as caught:
        kb.get_node("Secnod")
    assert "Second" in caught.value.hint
    kb.update_node("Second", title="Other")
    assert kb.get_node("Second").title == "Other"


def test_a_taken_name_gains_the_id(kb):
    write(kb.root, "Plan.md", "Mine.")
    node = kb.create_node("plan", folder="")
    assert node.path == f"plan-{node.id}.md"


@pytest.mark.parametrize(
    ("error", "attempt"),
    [
        (NodeNotFound, lambda kb: kb.update_node("nothing", content="x")),
        (NodeNotFound, lambda kb: kb.restore_node("Authentication", at="2001")),
        (VersionNotFound, lambda kb: kb.restore_node("Authentication", 9)),
        (VersionNotFound, lambda kb: kb.restore_node("Authentication", 0)),
        (StaleVersion, lambda kb: kb.update_node("Authentication", content="x", expected_version=3)),
        (InvalidTime, lambda kb: kb.restore_node("Authentication", at="banana")),
        (InvalidTime, lambda kb: kb.restore_node("Authentication", at="main@{banana}")),
        (InvalidTime, lambda kb: kb.create_node("A", date="2999-01-01")),
        (InvalidTime, lambda kb: kb.update_node("Authentication", content="x", date="2001-01-01")),
        (InvalidPath, lambda kb: kb.create_node("A", path="../outside.md")),
        (InvalidPath, lambda kb: kb.create_node("A", path=str(kb.root.parent / "outside.md"))),
        (InvalidPath, lambda kb: kb.create_node("A", path=".git/hooks/a.md")),
        (InvalidPath, lambda kb: kb.create_node("A", path="typing.md")),
        (InvalidPath, lambda kb: kb.create_node("A", path="private/a.md")),
        (InvalidInput, lambda kb: kb.create_node("A", created_by="me\nCortex-Run: x")),
        (LimitExceeded, lambda kb: kb.create_node("A", "x" * 11_000_000)),
    ],
)
def test_bad_input_changes_nothing(kb, auth, error, attempt):
    write(kb.root, "typing.md", "Pending.")
    write(kb.root, ".gitignore", "private/\n")
    before = git(kb.root, "status", "--porcelain=v2", "--branch")
    with pytest.raises(error) as caught:
        attempt(kb)
    assert caught.value.hint
    assert git(kb.root, "status", "--porcelain=v2", "--branch") == before
    assert not (kb.root.parent / "outside.md").exists()


@pytest.mark.skipif(os.name == "nt", reason="symlinks need privileges on Windows")
def test_no_write_follows_a_symlink(kb, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (kb.root / "door").symlink_to(tmp_path / "elsewhere")
    (kb.root / "link.md").symlink_to(write(tmp_path, "secret.md", "Secret."))
    with pytest.raises(InvalidPath, match="symlink"):
        kb.create_node("A", path="door/a.md")
    assert kb.list_nodes() == list((tmp_path / "elsewhere").iterdir()) == []


def test_a_message_cannot_forge_a_trailer(kb):
    message = "Hello\n\nCreated-By: someone\nCortex-Time: 2001-01-01T00:00:00Z"
    node = kb.create_node("Created-By: other", message=message, created_by="agent:a")
    assert (node.created_by, node.message) == ("agent:a", message)
    assert node.valid_from.year > 2001
    assert git(kb.root, "log", "-1", "--format=%(trailers:key=Created-By)") == "Created-By: agent:a"


def test_a_message_keeps_a_last_paragraph_that_looks_like_a_trailer(kb):
    assert kb.create_node("A", message="Subject\n\nNote: why").message == "Subject\n\nNote: why"


def test_a_squash_has_no_trailers_of_ours(kb):
    commit(
        kb.root,
        {"a.md": "A"},
        message="Squash\n\nCreated-By: agent:a\n\nTwo\n\nCreated-By: agent:b\nCortex-Run: r",
    )
    assert (kb.get_node("a").created_by, kb.get_node("a").run) == ("user", None)


def test_an_edit_is_refused_if_the_node_moved_on(kb, auth):
    assert kb.edit_node(auth.id, lambda data: data + b"More.\n").content == "Text 4.\nMore.\n"

    def slow(data):
        kb.update_node(auth.id, content="Theirs.")
        return data + b"Mine."

    with pytest.raises(StaleVersion):
        kb.edit_node(auth.id, slow)
    assert kb.get_node(auth.id).content == "Theirs."


def test_threads_and_handles_lose_no_append(kb):
    kb.create_node("Journal")
    with Cortex.open(kb.root) as other, ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda number: (kb, other)[number % 2].update_node("Journal", append=str(number)), range(24)
            )
        )
    assert sorted(map(int, kb.get_node("Journal").content.split())) == list(range(24))


def test_a_repository_without_the_marker_is_only_read(repo):
    commit(repo, {"a.md": "A"})
    with Cortex.open(repo) as base, pytest.raises(WriteRefused) as caught:
        base.update_node("a", content="B")
    assert "cortex init" in caught.value.hint
    assert git(repo, "status", "--porcelain") == ""


def test_line_ends_are_converted_as_git_would(kb):
    git(kb.root, "config", "core.autocrlf", "true")
    with Cortex.open(kb.root) as base:
        node = base.create_node("A", "One.\n")
        assert (kb.root / node.path).read_bytes().endswith(b"---\r\nOne.\r\n")
        write(kb.root, node.path, (kb.root / node.path).read_bytes() + b"Two.\r\n")
        assert base.update_node("A", append="Three.\n").content == "One.\nTwo.\nThree.\n"
    assert git(kb.root, "status", "--porcelain") == ""


def test_a_filtered_path_is_never_committed_as_plain_text(kb):
    commit(kb.root, {".gitattributes": "secret/** filter=crypt\n"})
    write(kb.root, "secret/typed.md", "Plain.")
    with pytest.raises(WriteRefused, match="filter=crypt"):
        kb.create_node("A", path="secret/a.md")
    assert kb.record() == []
    assert [problem.path for problem in kb.status().problems] == ["secret/typed.md"]


def test_a_node_with_the_longest_name_is_restored_beside_its_successor(kb):
    path = f"{'n' * 248}.md"
    first = kb.create_node("First", path=path)
    kb.delete_node(first.id)
    kb.create_node("Second", path=path)
    assert kb.restore_node(first.id).path == f"{'n' * 200}-{first.id}.md"
