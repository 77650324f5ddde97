"""Moving nodes and folders, with the links to them and from them."""

import random

import pytest

from cortex_git import AmbiguousNode, Cortex, InvalidPath, NodeNotFound
from tests.support import commit, git, write


def text(kb, path):
    return (kb.root / path).read_bytes().decode()


def test_every_link_follows_in_one_commit_and_in_its_own_style(kb):
    before = (
        "---\r\nup: '[[old]]'  # kept\r\nsee: [\"[[old|x]]\"]\r\n---\r\n"
        "[[old]] ![[Old#part|label]] [[label|old]] [[x/old.md]] [[Title]] `[[old]]`\r\n"
        '[a](x/old.md#part "t") [b](<./x/old.md>) [c](/x/old) [d][r] [e][r]\r\n\r\n[r]: x/old.md\r\n'
    )
    head = commit(kb.root, {"from.md": before, "x/old.md": "# Title\n"})
    assert kb.move_node("old", "y/it's (new)").path == "y/it's (new).md"
    assert text(kb, "from.md") == (
        "---\r\nup: '[[it''s (new)]]'  # kept\r\nsee: [\"[[it's (new)|x]]\"]\r\n---\r\n"
        "[[it's (new)]] ![[it's (new)#part|label]] [[label|it's (new)]] [[y/it's (new).md]] [[Title]] `[[old]]`\r\n"
        "[a](y/it's%20%28new%29.md#part \"t\") [b](<./y/it's (new).md>) [c](/y/it's%20%28new%29) [d][r] [e][r]\r\n"
        "\r\n[r]: y/it's%20%28new%29.md\r\n"
    )
    assert git(kb.root, "rev-parse", "HEAD~") == head
    assert git(kb.root, "status", "--porcelain") == ""


def test_a_file_that_is_mostly_links_keeps_its_history(kb):
    links = "[b](b.md)\n![](p.png)\n[me](a.md)\n[gone](gone.md)\n[src](../src/x.py)\n[here](./)\n"
    commit(kb.root, {"a.md": links, "b.md": "", "p.png": ""})
    node = kb.get_node("a")
    moved = kb.move_node("a", "x/y/c.md")
    assert (moved.id, moved.version, moved.change) == (node.id, 2, "renamed")
    assert moved.content == (
        "[b](../../b.md)\n![](../../p.png)\n[me](c.md)\n[gone](../../gone.md)\n"
        "[src](../../../src/x.py)\n[here](../../)\n"
    )


def test_a_link_to_another_node_is_not_captured(kb):
    commit(
        kb.root,
        {"x/from.md": "[[note]] [[Plan]]", "y/note.md": "", "y/p.md": "# Plan", "m.md": "", "n.md": ""},
    )
    kb.move_node("m", "x/note.md")
    kb.move_node("n", "plan.md")
    assert text(kb, "x/from.md") == "[[y/note]] [[p]]"


def test_a_pending_node_moves_with_its_edit(kb):
    write(kb.root, "a.md", "[b](b.md)")
    write(kb.root, "b.md", "[a](a.md)")
    kb.move_node("a", "x/")
    assert [version.change for version in kb.get_node_history("a")] == ["renamed", "created"]
    assert text(kb, "b.md") == "[a](x/a.md)"


def test_a_change_of_case_is_a_move(kb):
    commit(kb.root, {"a.md": "text", "b.md": "[a](a.md)"})
    assert kb.move_node("a", "A.md").version == 2
    assert text(kb, "b.md") == "[a](A.md)"
    assert kb.move_node("a", "A.md").version == 2


def test_a_folder_takes_its_attachments_and_leaves_strays(kb):
    files = {"x/a.md": "![](i/p.png) ![](new.png) [t](../top.md) [b](b.md)", "x/b.md": "", "x/i/p.png": "p"}
    commit(
        kb.root, {**files, "top.md": "[[x/a]] [[b]] ![](x/i/p.png) ![[x/i/p.png]] [all](x/)", "xy/c.md": ""}
    )
    write(kb.root, "x/new.png", "n")
    write(kb.root, "x/secret.txt", "s")
    made = kb.move_folder("x", "deep/y")
    assert [(each.path, each.version) for each in made] == [
        ("deep/y/a.md", 2),
        ("deep/y/b.md", 2),
        ("top.md", 2),
    ]
    assert text(kb, "deep/y/a.md") == "![](i/p.png) ![](new.png) [t](../../top.md) [b](b.md)"
    assert text(kb, "top.md") == "[[deep/y/a]] [[b]] ![](deep/y/i/p.png) ![[deep/y/i/p.png]] [all](deep/y/)"
    assert git(kb.root, "status", "--porcelain", "-uall") == "?? x/secret.txt"
    assert kb.broken_links() == []


def test_a_bad_move_changes_nothing(kb):
    head = commit(kb.root, {"a.md": "", "b.md": "[[a]]", "x/x.md": "", "y/c.md": ""})
    write(kb.root, "pending.md", "text")
    for path in ("B.md", "../out.md", ".git/a.md", "a|b.md", "c#.md", "b.md/c.md", "", "pending"):
        with pytest.raises(InvalidPath):
            kb.move_node("a", path)
    with pytest.raises(InvalidPath):
        kb.move_folder("x", "x/inner")
    with pytest.raises(NodeNotFound):
        kb.move_folder("none", "z")
    with pytest.raises(AmbiguousNode):
        kb.is_folder("x")
    assert [kb.is_folder(name) for name in ("x/", "y", "a")] == [True, True, False]
    assert git(kb.root, "rev-parse", "HEAD") == head


def arrows(kb):
    return sorted((node.id, [link.id for link in kb.link_targets(node.id)]) for node in kb.list_nodes())


def test_no_series_of_moves_changes_where_a_link_leads(kb):
    chance = random.Random(7)
    folders, stems = ["", "x/", "x/y/", "z z/"], ["a", "b", "c d", "é"]
    paths = chance.sample([f"{folder}{stem}" for folder in folders for stem in stems], 9)

    def some_links(source):
        for path in chance.sample(paths, 5):
            up = "../" * source.count("/")
            yield chance.choice([f"[[{path}]]", f"[[{path.rpartition('/')[2]}|x]]", f"[x](<{up}{path}.md>)"])

    commit(kb.root, {f"{path}.md": " ".join(some_links(path)) for path in paths})
    before, moves = arrows(kb), 0
    while moves < 15:
        node = chance.choice(kb.list_nodes())
        path = f"{chance.choice(folders)}{chance.choice(stems)}.md"
        if "/" in node.path and chance.random() < 0.2:
            kb.move_folder(node.path.rpartition("/")[0], f"new{moves}")
        elif not (kb.root / path).exists():
            kb.move_node(node.id, path)
        moves += 1
        assert arrows(kb) == before


def test_moving_a_dendron_hub_keeps_the_graph(corpus):
    with Cortex.init(corpus("dendron")) as kb:
        before = sorted((link.source, link.target or "") for link in kb.graph().links)
        kb.move_node("dendron.ref.commands", "elsewhere/dendron.ref.all-commands.md")
        assert sorted((link.source, link.target or "") for link in kb.graph().links) == before


def test_an_embedded_base_keeps_its_links_to_the_code_around_it(repo):
    commit(repo, {"src/x.py": "", "memory/a.md": "[code](../src/x.py) ![[p.png]]", "memory/i/p.png": "p"})
    with Cortex.init(repo / "memory", embed=True) as kb:
        assert kb.move_node("a", "x/a").content == "[code](../../src/x.py) ![[p.png]]"
        assert kb.broken_links() == kb.broken_links(at="HEAD") == []
        assert kb.get_attachment("i/p.png", at="HEAD") == b"p"


def test_nothing_outside_an_open_folder_is_linked_or_moved(kb):
    commit(kb.root, {"in/a.md": "[[b]] ![](../p.png) ![[p.png]]", "b.md": "[[a]]", "p.png": "p"})
    with Cortex.open(kb.root, folder="in") as part:
        assert [link.target for link in part.links("a").outgoing] == [None, None]
        assert part.links("a").incoming == []
        for at in (None, "HEAD"):
            with pytest.raises(NodeNotFound):
                part.get_attachment("p.png", at=at)
        with pytest.raises(InvalidPath):
            part.move_node("a", "out.md")
