"""No reply is long (the `agent` fixture measures each), and all that is cut can be had."""

import os
import sys

import pytest

from tests.support import commit


def pages(agent, tool, **arguments):
    offset = 0
    while offset is not None:
        page = agent(tool, **arguments, offset=offset)
        offset = page["next_offset"]
        assert offset is None or (
            f"offset={offset}" in agent.text and f"offset={offset}" in str(page["notices"])
        )
        yield page


@pytest.mark.parametrize(
    "line", ["Plain words {}.\n", "日本語🙂{}", '"\\\x01{}\n'], ids=["ascii", "wide", "escaped"]
)
def test_long_text_comes_whole_in_pages(agent, kb, line):
    text = "".join(map(line.format, range(3000)))
    assert agent("add", title="Long", content=text)["next_offset"]
    assert "".join(page["content"] for page in pages(agent, "show", id="Long")) == text
    assert "".join(page["content"] for page in pages(agent, "show_at", id="Long", timestamp="now")) == text
    assert (
        "".join(page["patch"] for page in pages(agent, "diff", id="Long")) == kb.diff_versions("Long").patch
    )


def test_only_content_that_one_reply_shows_can_be_replaced(agent, kb):
    assert agent("add", title="Fits", content="x" * 8000)["next_offset"] is None
    assert agent("update", id="Fits", content="Start.\n" + "x" * 12_000)["next_offset"]
    text = agent.fails("update", id="Fits", content="Short.")
    assert "append" in text and "old_text" in text
    agent("update", id="Fits", old_text="Start.", new_text="Begin.", append="End.")
    assert kb.get_node("Fits").content == "Begin.\n" + "x" * 12_000 + "\nEnd."
    assert "offset=" in agent.fails("update", id="Fits", append="Late.", expected_version=1)


def test_long_lists_come_whole_in_pages(agent, kb):
    names = [f"note-{number:03}" for number in range(130)]
    hub = " ".join(f"[[{name}]]" for name in names)
    commit(kb.root, {f"{name}.md": "Common words. [[hub]]" for name in names} | {"hub.md": hub})
    for tool, arguments in (("query", {}), ("query", {"query": "common"}), ("log", {})):
        seen = [item["title"] for page in pages(agent, tool, limit=0, **arguments) for item in page["items"]]
        assert sorted(name for name in seen if name != "hub") == names
    found = list(pages(agent, "links", id="hub"))
    assert len(found) > 1
    assert [sum(len(page[side]) for page in found) for side in ("outgoing", "incoming")] == [130, 130]
    undone = agent("undo", commit="HEAD")
    assert undone["next_offset"] is None and "memory_log" in agent.text and kb.list_nodes() == []


def test_long_labels_are_cut_and_the_file_has_them(agent, kb):
    metadata = {"essay": "é" * 30_000, "owner": "ops", **{f"key{number}": number for number in range(900)}}
    tags = [f"tag{number}" for number in range(2000)]
    node = kb.create_node("Wide " * 5000, "Text.", tags=tags, metadata=metadata, message="Why. " * 9000)
    shown = agent("show", id=node.id)
    assert (shown["content"], shown["metadata"]["owner"]) == ("Text.", "ops") and "raw=true" in agent.text
    for tool, arguments in (
        ("history", {"id": node.id}),
        ("diff", {"id": node.id}),
        ("query", {}),
        ("log", {}),
    ):
        assert "cut for length" in agent(tool, **arguments)["notices"][0]
    assert (
        "".join(page["content"] for page in pages(agent, "show", id=node.id, raw=True)).encode() == node.raw
    )
    assert "no node is named" in agent.fails("show", id="y" * 100_000)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_bytes_that_are_no_text_break_nothing(connect, kb):
    commit(kb.root, {os.fsdecode(b"caf\xe9.md"): b"Menu \xff", "b.md": "---\nn: .nan\n---\nMenu"})
    agent = connect(kb.root)
    for hit in agent("query", query="menu")["items"]:
        assert agent("show", id=hit["id"], raw=True)["content"]
    assert agent("show", id="b")["content"] == "Menu"
