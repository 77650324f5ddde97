"""`merge`: one node with all that two had, whose old names and history are still found."""

import pytest

from cortex_git import Cortex, InvalidInput, NodeLocked, NodeNotFound, UnreadableNode
from tests.support import commit, git, tree, write

FILES = {
    "old/login.md": "---\nid: old1\ntitle: Signing in\ntags: [web]\nowner: bo\nsee: [x]\nlevel: 2\nat: [1, 2]\n---\n"
    "We use cookies. ![map](map.png) [rules](rules.md)\n",
    "old/map.png": "picture",
    "old/rules.md": "Rules.\n",
    "auth.md": "---\ntitle: Authentication\ntags: [security] # why\nowner: al\nsee: [y]\nat: [3, 4]\n---\n"
    "We use JWTs.\n",
    "index.md": "---\nup: '[[login]]'\n---\n[[login#Top|in]] [a](old/login.md) [[Signing in]] [[old1]] `[[login]]`\n",
    "board.canvas": '{"nodes":[{"id":"1","type":"file","file":"old/login.md"}]}',
}


@pytest.fixture
def before(kb):
    return commit(kb.root, FILES, at="2024-01-01T00:00:00Z")


def test_one_commit_joins_the_notes_and_one_undo_parts_them(kb, before, notices):
    made = kb.merge_nodes("login", "auth")
    assert [(each.path, each.change) for each in made] == [
        ("auth.md", "updated"),
        ("index.md", "updated"),
        ("old/login.md", "deleted"),
    ]
    assert git(kb.root, "rev-parse", "HEAD^") == before
    node = kb.get_node("auth")
    assert node.content == "We use JWTs.\n\nWe use cookies. ![map](old/map.png) [rules](old/rules.md)\n"
    assert (node.tags, node.version) == (["security", "web"], 2) and b"# why" in node.raw
    assert node.metadata == {
        "owner": "al",
        "see": ["y", "x"],
        "at": [3, 4],
        "level": 2,
        "merged_from": ["old1"],
        "aliases": ["Signing in", "login"],
    }
    assert any('owner: "bo"' in each for each in notices)
    assert (kb.root / "index.md").read_text() == (
        "---\nup: '[[auth]]'\n---\n[[auth#Top|in]] [a](auth.md) [[auth]] [[auth]] `[[login]]`\n"
    )
    assert '"auth.md"' in (kb.root / "board.canvas").read_text() and not kb.broken_links()
    kb.undo()
    assert not git(kb.root, "diff", before, "HEAD") and kb.get_node("login").id == "old1"


@pytest.mark.parametrize("name", ["login", "Signing in", "old1", "old/login.md"])
def test_an_old_name_finds_the_joined_node_and_the_old_history(kb, before, name):
    kb.merge_nodes("login", "auth")
    assert kb.get_node(name).path == "auth.md"
    assert [each.change for each in kb.get_node_history(name)] == ["deleted", "created"]
    assert kb.get_node(name, at="2024-06").path == kb.get_node(name, version=1).path == "old/login.md"


def test_an_old_id_is_followed_by_reads_and_never_by_writes(kb, before, notices):
    kb.merge_nodes("login", "auth")
    kb.merge_nodes("auth", "rules")
    assert kb.get_node("old1").path == "old/rules.md"
    with pytest.raises(NodeNotFound, match='merged into "rules"'):
        kb.delete_node("old1")
    kb.get_node_history("rules")
    assert sum("was merged into it" in each for each in notices) == 2


@pytest.mark.parametrize(
    ("kept", "other", "joined"),
    [
        ("# A\nOne.\n", "# a\n\nOne.\n", "# A\nOne.\n"),
        ("# A\nOne.\n", "# A\nOne.\nTwo.\n", "# A\nOne.\nTwo.\n"),
        ("", "B\n=\nTwo.", "## B\nTwo.\n"),
        ("One.\r\n", "Two.\nThree.\n", "One.\r\n\r\nTwo.\r\nThree.\r\n"),
        (
            "a[^1] [b][r]\n\n[^1]: x\n\n[r]: http://a\n",
            "c[^1] [d][r] [R] `[^1]`\n\n[^1]: y\n\n[r]: http://b\n",
            "a[^1] [b][r]\n\n[^1]: x\n\n[r]: http://a\n\n"
            "c[^1-2] [d][r-2] [R][r-2] `[^1]`\n\n[^1-2]: y\n\n[r-2]: http://b\n",
        ),
    ],
)
def test_the_text_is_added_once_and_keeps_its_meaning(kb, kept, other, joined):
    write(kb.root, "a.md", kept)
    write(kb.root, "b.md", other)
    kb.merge_nodes("b.md", "a.md")
    assert kb.get_node("a.md").content == joined
    assert [each.change for each in kb.get_node_history("a.md")] == ["updated", "created"]
    assert kb.get_node_history("b.md")[1].content == other


def test_a_dry_run_shows_the_diffs_and_writes_nothing(cortex, kb, before):
    assert "+We use cookies." in cortex("merge", "login", "auth", "--dry-run")
    planned = cortex.json("merge", "login", "auth", "--dry-run")
    assert git(kb.root, "rev-parse", "HEAD") == before and not git(kb.root, "status", "--porcelain")
    made = cortex.json("merge", "login", "auth")
    keys = ("id", "path", "version", "change", "tags")
    assert [[each[key] for key in keys] for each in planned] == [[each[key] for key in keys] for each in made]


def test_what_cannot_be_merged_whole_is_refused(kb, before):
    commit(kb.root, {"broken.md": "---\na: [\n---\nText\n", "locked.md": "---\nlocked: true\n---\n[[login]]"})
    files = tree(kb.root)
    with pytest.raises(InvalidInput, match="both names"):
        kb.merge_nodes("login", "old1")
    with pytest.raises(UnreadableNode, match=r"broken\.md"):
        kb.merge_nodes("broken", "auth")
    with Cortex.open(kb.root, honour_locks=True) as agent, pytest.raises(NodeLocked):
        agent.merge_nodes("login", "auth")
    assert tree(kb.root) == files


def test_what_another_machine_wrote_meanwhile_is_kept(kb, before, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", kb.root, "hub.git")
    git(kb.root, "remote", "add", "origin", tmp_path / "hub.git")
    with Cortex.clone(tmp_path / "hub.git", tmp_path / "other") as other:
        other.update_node("login", append="Also passkeys.")
        other.create_node("Late", "[[Signing in]]", path="late.md")
        other.sync()
    kb.merge_nodes("login", "auth")
    kb.sync()
    assert kb.grep("Also passkeys") and "cookies" in kb.get_node("auth").content and not kb.broken_links()
