"""Where links lead, now and in the past."""

import random

import pytest

from cortex_git import Cortex, InvalidInput, NodeNotFound
from cortex_git.index import links
from cortex_git.index.moment import PRESENT
from tests.support import commit, git, write

DENDRON = "---\ndesc: ''\ncreated: 1\nupdated: 2\n---\n"
VAULT = {
    "top.md": "---\nid: k3f9a2c7d1\ntitle: The Summit\naliases: [Peak, TCP/IP]\n---\n",
    "note.md": "",
    "a/note.md": "",
    "a/b/deep note.md": "",
    "z/note.md": "",
    "z/Café.MD": "",
    "z/faq.md": "# Tags\n",
    "z/topic.tags.md": "",
    "assets/pic.png": "png",
}
CASES = {
    "[[top]]": "top.md",
    "[[TOP.md|a label]]": "top.md",
    "![[top#Heading]]": "top.md",
    "[[top#^block]]": "top.md",
    "[[the summit]]": "top.md",
    "[[peak]]": "top.md",
    "[[TCP/IP]]": "top.md",
    "[[k3f9a2c7d1]]": "top.md",
    "[[note]]": "a/note.md",
    "[[z/note]]": "z/note.md",
    "[[/note]]": "note.md",
    "[[../note]]": "a/note.md",
    "[[b/deep note]]": "a/b/deep note.md",
    "[[cafe\u0301]]": "z/Café.MD",
    "[[Some label|top]]": "top.md",
    "[[Tags|topic.tags]]": "z/topic.tags.md",
    "[[The Summit|note]]": "top.md",
    "[x](../../note.md#part)": "note.md",
    "[x](../b/deep%20note.md)": "a/b/deep note.md",
    "[x](<../b/deep note.md>)": "a/b/deep note.md",
    "[x](/z/note)": "z/note.md",
    "[x](./note.md)": None,
    "[[nothing]]": None,
    "[[nothing|Top]]": None,
    "![[gone.png]]": None,
}


def targets(kb, node, **options):
    return [link.target_path for link in kb.links(node, **options).outgoing]


def test_each_form_of_link_leads_where_its_author_meant(kb):
    commit(kb.root, {**VAULT, "a/c/from.md": "\n\n".join(CASES)})
    assert {link.text: link.target_path for link in kb.links("from").outgoing} == CASES
    for path in set(CASES.values()) - {None}:
        assert [link.text for link in kb.links(f"./{path}").incoming] == [
            t for t in CASES if CASES[t] == path
        ]
    assert [link.text for link in kb.broken_links()] == [text for text in CASES if not CASES[text]]


def test_a_dendron_note_has_the_label_first(kb):
    commit(kb.root, {**VAULT, "from.md": f"{DENDRON}[[faq|top]] [[Tags|dendron://v/note#x]] [[here|#part]]"})
    assert targets(kb, "from") == ["top.md", "note.md"]


def test_code_urls_attachments_and_folders_are_neither_listed_nor_broken(kb):
    text = "`[[a]]`\n\n    [[b]]\n\n~~~\n[c](c.md)\n~~~\n[d](https://e.org/d.md) ![[pic.png]] [f](z/) [g](../x.py)"
    commit(kb.root, {**VAULT, "from.md": text})
    assert kb.links("from") == ([], [])
    assert kb.broken_links() == []
    assert [(each.path, each.broken) for each in kb.link_targets("from")] == [
        ("assets/pic.png", False),
        (None, False),
        (None, False),
    ]


def test_a_field_is_the_relation(kb):
    commit(kb.root, {**VAULT, "from.md": '---\nup: "[[top]]"\nsee:\n  - "[[faq]]"\n---\n[[top]] [[top]]'})
    found = [(link.relation, link.target_title) for link in kb.links("from").outgoing]
    assert found == [("up", "The Summit"), ("see", "Tags"), (None, "The Summit")]


def test_an_earlier_title_leads_on_and_a_later_one_does_not(kb):
    first = commit(kb.root, {"a.md": "[[Old]] [[New]]", "b.md": "# Old\n"}, at="2024-01-01T12:00Z")
    kb.update_node("b", title="New")
    assert targets(kb, "a") == ["b.md", "b.md"]
    assert [link.text for link in kb.links("b").incoming] == ["[[Old]]", "[[New]]"]
    assert targets(kb, "a", at=first) == targets(kb, "a", at="2024-06") == ["b.md", None]
    kb.create_node("Old", path="c.md")
    assert targets(kb, "a") == ["c.md", "b.md"]


def test_depth_follows_each_direction_and_ends_in_a_circle(kb):
    commit(kb.root, {"a.md": "[[b]]", "b.md": "[[c]]", "c.md": "[[d]]", "d.md": "[[a]]", "e.md": ""})
    assert targets(kb, "a", depth=2) == ["b.md", "c.md"]
    assert [link.source_path for link in kb.links("a", depth=10**9).incoming] == [
        "d.md",
        "c.md",
        "b.md",
        "a.md",
    ]
    assert [node.path for node in kb.graph("a").nodes] == ["a.md", "b.md", "d.md"]
    assert [len(part) for part in kb.graph()] == [5, 4]
    with pytest.raises(InvalidInput):
        kb.links("a", depth=0)


def test_neighbours_leave_out_the_backlinks_of_a_hub(kb):
    commit(kb.root, {"hub.md": "[[n0]]", **{f"n{n}.md": "[[hub]]" for n in range(6)}})

    def around(view, limit):
        (hub,) = view.where("e.path = 'hub.md'")
        return len(links.neighbours(view, PRESENT, [hub.event], limit)[hub.event])

    assert [kb._store.read(lambda view, n=n: around(view, n)) for n in (None, 6, 5)] == [6, 6, 1]


def test_an_attachment_is_read_as_it_was_and_only_if_linked(kb):
    files = {"a.md": "![[p.png]] [e](.env) [o](../o.txt)", "i/p.png": "one", ".env": "x", "key.txt": "x"}
    first = commit(kb.root, files, at="2024-01-01T12:00Z")
    commit(kb.root, {"i/p.png": "two"}, at="2024-02-01T12:00Z")
    write(kb.root, "i/p.png", "three")
    found = [kb.get_attachment("i/p.png", at=at) for at in (first, "2024-01", "2024-02", None)]
    assert found == [b"one", b"one", b"two", b"three"]
    for path, at in ((".env", None), ("key.txt", None), ("../o.txt", None), ("i/p.png", "2023"), ("", None)):
        with pytest.raises(NodeNotFound):
            kb.get_attachment(path, at=at)
    (kb.root / "i/p.png").unlink()
    assert [link.text for link in kb.broken_links()] == ["![[p.png]]"]
    assert kb.broken_links(at="2024-02") == []


def test_a_migrated_note_has_its_attachments_from_its_guessed_date(tmp_path):
    write(tmp_path, "a.md", "---\ncreated: 2020-01-01\n---\n![](p.png)")
    write(tmp_path, "p.png", "one")
    with Cortex.init(tmp_path) as kb:
        assert kb.get_attachment("p.png", at="2021") == b"one"


def test_links_at_a_commit_are_those_of_its_checkout(kb, tmp_path):
    chance, files, commits = random.Random(4), {}, []
    names = ["a", "b", "c", "d", "One", "Two", "x/a", "../b", "p.png"]
    for day in range(1, 11):
        changes = {}
        for _ in range(4):
            path = chance.choice(["", "x/", "y/z/"]) + chance.choice(
                ["a.md", "b.md", "c.md", "d.md", "p.png"]
            )
            text = f"# {chance.choice(names[3:6])}\n" + " ".join(f"[[{n}]]" for n in chance.sample(names, 3))
            changes[path] = None if files.get(path) and chance.random() < 0.4 else text
        files |= changes
        commits.append(commit(kb.root, changes, at=f"2024-01-{day:02}T12:00Z"))
    git(tmp_path, "clone", "-q", kb.root, "copy")
    for day, each in enumerate(commits, 1):
        git(tmp_path / "copy", "checkout", "-q", each)
        with Cortex.open(tmp_path / "copy") as copy:
            graph = copy.graph()
            assert kb.graph(at=each).links == kb.graph(at=f"2024-01-{day:02}T13:00Z").links == graph.links
            assert kb.broken_links(at=each) == [link for link in graph.links if not link.target]
            for node in graph.nodes:
                found = kb.links(f"./{node.path}", at=each)
                assert found == copy.links(f"./{node.path}")
                assert found.incoming == [link for link in graph.links if link.target == node.id]


@pytest.mark.parametrize("link", ["[x](a%00b.md)", "[x](a%0Ab.md)", "[[a\0b]]"])
def test_a_link_with_a_control_character_is_broken(kb, link):
    before = len(kb.broken_links())
    kb.create_node("a", link)
    assert len(kb.broken_links()) == before + 1
