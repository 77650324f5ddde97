"""Importing the memory server's file and folders of markdown."""

import json
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from cortex_git import InvalidInput
from tests.support import git, write

# Written by @modelcontextprotocol/server-memory 2026.8.31, through its own tools.
MEMORY = Path(__file__).with_name("memory.jsonl")


def test_the_memory_servers_file_imports_whole(kb):
    records = [json.loads(line) for line in MEMORY.read_text("utf-8").split("\n")]
    report = kb.import_from(MEMORY)
    nodes = {each.title: each for each in kb.list_nodes()}
    for entity in (each for each in records if each["type"] == "entity"):
        found = nodes[entity["name"]]
        assert found.content == "".join(f"{line}\n" for line in entity["observations"])
        assert found.metadata["type"] == entity["entityType"]
    links = {
        (title, link.relation, link.target_title)
        for title, node in nodes.items()
        for link in kb.links(node.id).outgoing
    }
    relations = [each for each in records if each["type"] == "relation"]
    assert links == {(r["from"], r["relationType"], r["to"] if r["to"] in nodes else None) for r in relations}
    assert (report.kind, report.links, report.left_out) == ("memory-server", len(relations), [])
    assert kb.import_from(MEMORY).versions == 0


def test_a_grown_memory_updates_only_untouched_entities(kb, tmp_path):
    def save(*observations):
        lines = ({"type": "entity", "name": name, "observations": observations} for name in ("A", "B"))
        return write(tmp_path, "memory.json", "\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)))

    kb.import_from(save("one"))
    kb.update_node("B", append="mine\n")
    assert len(kb.import_from(save("one", "two")).kept) == 1
    assert [kb.get_node(name).content for name in "AB"] == ["one\ntwo\n", "one\nmine\n"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{"type": "entity", "name": "A"}\n{"type": "ent', "line 2: it is not valid JSON"),
        (b'{"type": "entity", "name": "A"}\n[]', "line 2: it is not a JSON object"),
        (b'{"type": "entity", "name": "caf\xe9"}', "line 1: its text is not valid UTF-8"),
        (b'{"type": "entity"}', "line 1: name is missing"),
        (b'{"type": "entity", "name": "A", "observations": "x"}', "line 1: observations"),
        (b'{"some": "thing"}', "no line of"),
        (b"id,title\n1,A", "neither"),
        (b"SQLite format 3\0 and then rubbish" * 9, "cannot be read"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(kb, tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        kb.import_from(write(tmp_path, "source", text))
    assert kb.log() == []


NOTES = {
    "Dated.md": b"\xef\xbb\xbf---\r\ncreated: 2020-05-06T07:08:09Z\r\n---\r\n![[pic.png]] [[.env]]",
    'sub/Odd "name".MD': b"caf\xe9",
    "a.md": b"---\nid: twin\n---\nsame",
    "b.md": b"---\nid: twin\n---\nsame",
    "empty.md": b"",
    "img/pic.png": b"\x89PNG\r\n",
}


@pytest.fixture
def vault(tmp_path):
    others = {"stray.pdf": "", ".env": "", ".obsidian/a.md": "", ".gitignore": "private/", "private/x.md": ""}
    for path, data in (NOTES | others).items():
        os.utime(write(tmp_path / "vault", path, data), (1_600_000_000, 1_600_000_000))
    return tmp_path / "vault"


def test_a_folder_comes_byte_for_byte_with_its_attachments(kb, vault):
    report = kb.import_from(vault)
    tracked = set(git(kb.root, "ls-files", "-z").split("\0")) - {"", ".cortex.toml"}
    assert {path: (kb.root / path).read_bytes() for path in tracked} == NOTES
    assert kb.get_node("Dated").valid_from == datetime(2020, 5, 6, 7, 8, 9, tzinfo=UTC)
    assert kb.get_node("empty").valid_from.timestamp() == 1_600_000_000
    assert {each.item for each in report.left_out} == {
        "stray.pdf",
        ".env",
        ".obsidian",
        ".gitignore",
        "private/",
    }
    assert (report.nodes, report.attachments, git(kb.root, "status", "--porcelain")) == (5, 1, "")
    kb.undo(of_run=report.run)
    assert git(kb.root, "ls-files") == ".cortex.toml"
    assert kb.import_from(vault)[3:7] == report[3:7]


def test_a_folder_again_adds_only_what_changed(kb, vault, tmp_path):
    kb.import_from(vault)
    assert kb.import_from(shutil.copytree(vault, tmp_path / "copy", copy_function=shutil.copy)).run is None
    kb.update_node("empty", content="mine")
    for path in ("empty.md", "Dated.md", "new.md"):
        write(vault, path, NOTES.get(path, b"") + b"more")
    report = kb.import_from(vault)
    assert (report.versions, len(report.kept), kb.get_node("empty").content) == (2, 1, "mine")
    assert (kb.get_node("Dated").version, kb.get_node("Dated").valid_from.year > 2020) == (2, True)


def test_a_taken_path_is_never_overwritten(kb, vault, tmp_path):
    write(kb.root, "dated.md", "mine")
    write(kb.root, "img/pic.png", "my picture")
    report = kb.import_from(vault)
    assert [(kb.root / path).read_text() for path in ("dated.md", "img/pic.png")] == ["mine", "my picture"]
    assert ([each.item for each in report.adjusted], [each.item for each in report.kept]) == (
        ["Dated.md"],
        ["img/pic.png"],
    )
    assert kb.import_from(vault).versions == 0
    kb.import_from(write(tmp_path / "other", "empty.md", "another vault's").parent)
    assert (kb.get_node("empty.md").content, len(kb.list_nodes())) == ("", 7)


def test_what_is_no_source_is_refused(kb, tmp_path):
    (tmp_path / "bare").mkdir()
    for source, cause in (
        (kb.root, "part of this base"),
        (tmp_path / "bare", "no markdown"),
        (tmp_path / "x", "no file"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            kb.import_from(source)
