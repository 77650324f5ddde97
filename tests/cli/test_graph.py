"""The commands that follow and change links."""

from tests.support import commit


def test_link_mv_and_unlink_as_a_person_sees_them(cortex, kb):
    first = commit(kb.root, {"a.md": "[[gone]]\n", "x/b.md": "# Bee\n"})
    assert cortex.json("link", "a", "bee", "--as", "needs", "--by", "me")["created_by"] == "me"
    assert cortex.json("mv", "b", "x/c")["path"] == "x/c.md"
    assert cortex("mv", "x", "y") == "Moved 1 node, and rewrote links in 0 other nodes.\n"
    assert [" ".join(line.split()) for line in cortex("links", "a").splitlines()] == [
        "2 outgoing links",
        "TO RELATION WRITTEN PATH",
        "Bee needs [[c]] y/c.md",
        "(broken) [[gone]]",
        "",
        "0 incoming links",
    ]
    assert cortex.json("links", "bee", "--at", first) == {"outgoing": [], "incoming": []}
    assert cortex.json("unlink", "a", "bee")["metadata"] == {}
    assert cortex.fails("mv", "a", "y/c.md")["code"] == "invalid_path"


def test_a_title_stays_text_in_a_drawing(cortex, kb):
    kb.create_node('"] --> <b>\\\nend', "[[b]] [[b|again]] [[gone]]", path="a.md")
    kb.create_node("B", metadata={"is|in": "[[a]]"}, path="b.md")
    assert cortex("graph").splitlines() == [
        "flowchart LR",
        '  n0["#34;#93; --#62; #60;b#62;#92;#92;nend"]',
        '  n1["B"]',
        '  n2["#91;#91;gone#93;#93;"]:::broken',
        "  n0 --> n1",
        "  n0 --> n2",
        '  n1 -->|"is#124;in"| n0',
        "  classDef broken stroke-dasharray: 4 4",
    ]
    assert r'  n0 [label="\"] --> <b>\\\\nend"];' in cortex("graph", "--format", "dot").splitlines()
    assert [len(part) for part in cortex.json("graph", "b").values()] == [2, 4]


def test_mv_in_a_subfolder_starts_there_when_the_paths_do(cortex, kb, monkeypatch):
    commit(kb.root, {"x/a.md": "", "x/y/c.md": "c"})
    monkeypatch.chdir(kb.root / "x")
    steps = [("a.md", "b.md"), ("b", "top"), ("top", "."), ("top.md", "../")]
    assert [cortex.json("mv", *each)["path"] for each in steps] == ["x/b.md", "top.md", "x/top.md", "top.md"]
    assert [each["path"] for each in cortex.json("mv", "y/", "z")] == ["x/z/c.md"]
