"""`retag`, `update --all` and `restore --folder`: one commit, a dry run that foretells it, and one undo."""

import pytest

from cortex_git import InvalidInput, NodeNotFound, UnreadableNode
from tests.support import commit, git, tree, write

JANUARY = {
    "run/a.md": "---\ntags: [Infra, x] # kept\nowner: al\nlevel: 1\n---\nSee [b](b.md) and [[far]].\n",
    "run/b.md": "B, which has #infra/db and enough text to be followed.\n",
    "run/c.md": "C ![p](p.png)\n",
    "run/p.png": "picture",
    "run/same.md": "owner:: al\n\nUnchanged.\n",
    "far.md": "Far [b](run/b.md)\n",
    "guest.md": "A guest.\n",
}


@pytest.fixture
def january(kb):
    """The base has changed in every way since this commit."""
    first = commit(kb.root, JANUARY, at="2024-01-01T00:00:00Z")
    kb.update_node("a", append="Later.")
    kb.move_node("b", "out/b2.md")
    kb.move_node("guest", "run/")
    commit(kb.root, {"run/c.md": None, "run/p.png": None})
    kb.create_node("New", "C, almost.\n", folder="run")
    return first


@pytest.mark.parametrize(
    "words",
    [
        "retag infra platform",
        "update --all --where owner=al --set owner=bo --tag moved",
        "update --all --folder run --append Checked.",
        "restore --folder run --at 2024-06",
    ],
)
def test_a_dry_run_foretells_the_one_commit_and_one_undo_takes_it_back(cortex, kb, january, words):
    head = git(kb.root, "rev-parse", "HEAD")
    planned = cortex.json(*words.split(), "--dry-run")
    assert git(kb.root, "rev-parse", "HEAD") == head and not git(kb.root, "status", "--porcelain")
    made = cortex.json(*words.split())
    keys = ("id", "path", "version", "change", "tags")
    assert len(made) > 1 and git(kb.root, "rev-parse", "HEAD^") == head
    assert [[each[key] for key in keys] for each in planned] == [[each[key] for key in keys] for each in made]
    cortex("undo")
    assert not git(kb.root, "diff", head, "HEAD") and not git(kb.root, "status", "--porcelain")


def test_a_restored_folder_is_what_git_had_and_its_nodes_keep_their_ids(kb, january):
    write(kb.root, "run/unsaved.md", "Never committed.")
    kb.restore_folder("run", at=january)
    assert not git(kb.root, "diff", january, "HEAD")
    assert [each.id for each in kb.list_nodes()] == [each.id for each in kb.list_nodes(at=january)]
    assert kb.get_node("unsaved", version=1).content == "Never committed."
    assert kb.restore_folder("run", at=january) == []
    for folder, at in (("run", "2020"), ("typo", "2024-06")):
        with pytest.raises(NodeNotFound, match="no folder"):
            kb.restore_folder(folder, at=at)


def test_a_restored_folder_follows_what_moved_outside_it(kb, january):
    kb.move_node("far", "away/distant.md")
    kb.restore_folder("run", at="2024-06")
    assert kb.get_node("a").content == "See [b](b.md) and [[distant]].\n" and not kb.broken_links()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#old #OLD/x, #older #old-ish #x/old **#old**", "#new #new/x, #older #old-ish #x/old **#new**"),
        (
            "#old `#old` [a](b#old) [[b#old]] x#old\r\n```\r\n#old\r\n```\r\n- #[[old]]",
            "#new `#old` [a](b#old) [[b#old]] x#old\r\n```\r\n#old\r\n```\r\n- #[[new]]",
        ),
        (
            "---\ntags:\n  - a # one\n  - old/x\n  - b\n---\n",
            "---\ntags:\n  - a # one\n  - new/x\n  - b\n---\n",
        ),
        ("---\ntags: [old, a, New]\ntitle: old\n---\nold", "---\ntags: [new, a]\ntitle: old\n---\nold"),
        ('+++\ntags = ["old"]\n+++\n', '+++\ntags = ["new"]\n+++\n'),
        ("tags:: old, a\n\n- #old\n", "tags:: new, a\n\n- #new\n"),
    ],
)
def test_retag_changes_the_tag_and_no_other_byte(kb, before, after):
    file = write(kb.root, "a.md", before)
    kb.retag("#old", "new")
    assert file.read_bytes().decode() == after


def test_one_node_that_cannot_be_changed_stops_all(kb):
    head = commit(kb.root, {"a.md": "---\ntags: [t]\n---\n", "b.md": "#t", "c.md": "---\nx: [\n---\n"})
    with pytest.raises(InvalidInput, match=r"b\.md.*#two words"):
        kb.retag("t", "two words")
    with pytest.raises(UnreadableNode, match=r"c\.md"):
        kb.update_nodes(folder=".", status="done")
    assert git(kb.root, "rev-parse", "HEAD") == head and not git(kb.root, "status", "--porcelain")


def test_update_all_selects_only_by_where_and_folder(cortex, kb, january):
    for words in (
        "--all --tag x",
        "--all --status a",
        "a --all --folder run",
        "a --where x --tag y",
        "--tag x",
    ):
        cortex.fails("update", *words.split(), status=2)
    with pytest.raises(InvalidInput):
        kb.update_nodes(folder="", where=["owner"], status="x")
    made = kb.update_nodes(where=["owner=al"], replace=("Later", "Soon"))
    assert [each.path for each in made] == ["run/a.md"] and "Soon." in made[0].content


def test_untag_says_that_an_inline_tag_stays(kb, notices):
    kb.create_node("A", "Still #db.", tags=["db", "x"], path="a.md")
    kb.update_node("a", remove_tags=["x"])
    assert not notices
    kb.update_node("a", remove_tags=["DB"])
    assert notices == ["#DB is still written in the text of a.md, and so is still a tag there"]


def test_undo_selects_by_author_and_folder(cortex, kb):
    commit(kb.root, {"x/a.md": "a\n", "y/b.md": "b\n", "x/c.md": "c\n"}, at="2024-01-01T00:00:00Z")
    for path in ("x/a.md", "y/b.md", "y/p.png"):
        write(kb.root, path, "Ada's\n")
    git(kb.root, "add", "-A")
    git(kb.root, "commit", "-qm", "Edit", "--author", "Ada Byron <ada@example.org>")
    commit(kb.root, {"x/c.md": "Someone else's\n"})
    files = tree(kb.root)
    cortex("undo", "--author", "ada", "--folder", "x", "--since", "2025")
    assert [path for path, blob in tree(kb.root).items() if files[path] != blob] == ["x/a.md"]
    assert (kb.root / "y/p.png").exists()


def test_a_dry_run_has_the_fields_that_the_text_would_have(kb):
    kb.create_node("Task", "owner:: ops\n", folder="tasks")
    (planned,) = kb.update_nodes(folder="tasks", append="due:: soon", dry_run=True)
    assert planned.fields == {"owner": "ops", "due": "soon"}
