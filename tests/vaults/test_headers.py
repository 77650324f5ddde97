"""No write damages a header, whatever its syntax, its slips or its file's encoding."""

import json
import random
import tomllib
from contextlib import suppress

import pytest

from cortex_git import CortexError, InvalidInput, UnreadableNode
from cortex_git.notes import relink, splice
from cortex_git.notes.edit import Edit, apply, render
from cortex_git.notes.markup import scan
from cortex_git.notes.merge import merge, resolved
from cortex_git.notes.parse import parse
from cortex_git.notes.tools import TOOLS
from tests.notes.test_edit import edited, some_value
from tests.vaults.samples import VAULTS, pages

TOML = """+++
# about
title = 'Roses'  # short
date = 2021-05-06T12:00:00Z
list = [
  1,  # one
  2,
]
text = '''
[not a table]
'''

# Lists
[taxonomies]
tags = ["a"]  # few
+++
Body"""
JSON = '---\n{\n  "title": "Roses",\n  "tags": [\n    "a"\n  ]\n}\n---\nBody'
LOGSEQ = "title:: Roses\ntags:: [[a b]], #c\nid:: 6571e0b8\n\n- Body"
NOTES = [page.text for vault in VAULTS.values() for page in pages(vault).values()]


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_setting_and_unsetting_gives_back_the_bytes(tool, newline):
    for note in (*NOTES, TOML, JSON, LOGSEQ, "---\n{}\n---\n", "- title:: a\n  b:: c\n- d", "tags:: a"):
        note = note.replace("\r\n", "\n").replace("\n", newline)
        changed = edited(note, metadata={"probe": "02891"}, add_tags=["new"], tool=TOOLS[tool])
        read = parse(changed.encode())
        assert (read.metadata["probe"], "new" in read.tags, read.problem) == ("02891", True, None)
        assert edited(changed, unset=["probe"], remove_tags=["new"]) == note


@pytest.mark.parametrize(
    ("note", "changes", "old", "new"),
    [
        (TOML, {"content": "New"}, "Body", "New"),
        (TOML, {"title": "It's"}, "'Roses'", '"It\'s"'),
        (TOML, {"add_tags": ["b"]}, '["a"]', '["a", "b"]'),
        (TOML, {"metadata": {"list": [1, 3]}}, "  2,", "  3,"),
        (TOML, {"metadata": {"date": "2022-01-02"}}, "2021-05-06T12:00:00Z", "2022-01-02"),
        (TOML, {"metadata": {"a b": {"c": True}}}, "'''\n\n", "'''\n\"a b\" = {c = true}\n\n"),
        (TOML, {"unset": ["title"]}, "title = 'Roses'  # short\n", ""),
        ("+++\na = 1\n+++\n", {"add_tags": ["x"]}, "1\n", '1\ntags = ["x"]\n'),
        (
            "+++\na = 1\n+++\n",
            {"add_tags": ["x"], "tool": TOOLS["zola"]},
            "1\n",
            '1\ntaxonomies = {tags = ["x"]}\n',
        ),
        ("+++\na = 1\n+++\n", {"unset": ["a"]}, "a = 1\n", ""),
        (JSON, {"add_tags": ["b"]}, '"a"', '"a",\n    "b"'),
        (JSON, {"status": "no"}, "]\n", '],\n  "status": "no"\n'),
        (JSON, {"unset": ["title"]}, '"title": "Roses",\n  ', ""),
        (LOGSEQ, {"content": "- New"}, "Body", "New"),
        (LOGSEQ, {"content": LOGSEQ.replace("Roses", "Thorns")}, "Roses", "Thorns"),
        (LOGSEQ, {"add_tags": ["d, e", "f"]}, "#c", "#c, [[d, e]], f"),
        (LOGSEQ, {"status": "done"}, "b8\n", "b8\nstatus:: done\n"),
        ("- Body", {"add_tags": ["a"], "tool": TOOLS["logseq"]}, "- ", "tags:: a\n\n- "),
        ("a:: b\n\nText", {"add_tags": ["c"], "tool": TOOLS["logseq"]}, "b\n", "b\ntags:: c\n"),
        ("---\nkeywords: a, b\n---\n", {"add_tags": ["c"], "remove_tags": ["a"]}, "a, b", "b\ntags: [c]"),
        ("tags:: [[a]] [[b]]\n", {"add_tags": ["c"]}, "b]]", "b]], c"),
    ],
)
def test_only_the_bytes_asked_for_change(note, changes, old, new):
    assert edited(note, **changes) == note.replace(old, new)


def test_other_readers_read_what_is_written():
    chance = random.Random(5)
    for _ in range(150):
        name, value = chance.choice(["new", "list", "text", "taxonomies"]), some_value(chance)
        assert json.loads(edited(JSON, metadata={name: value})[4:-8])[name] == value
        if "null" not in json.dumps(value).replace('"null"', ""):
            theirs = tomllib.loads(edited(TOML, metadata={name: value})[4:-8])[name]
            assert json.dumps(theirs, default=str) == json.dumps(value)
    with pytest.raises(InvalidInput, match="null"):
        edited(TOML, metadata={"a": None})


def test_new_content_with_toml_keeps_its_one_header():
    data = render(id="k", title="T", content=TOML, tags=["b"], status=None, metadata={})
    assert data.startswith(b"+++\n") and parse(data)[:4] == ("k", "T", None, ("a", "b"))


@pytest.mark.parametrize("note", [TOML, JSON, LOGSEQ])
def test_headers_merge_by_field(note):
    older = edited(note, title="Older", add_tags=["x"], metadata={"one": 1})
    newer = edited(note, title="Newer", add_tags=["y"], metadata={"two": 2})
    if note is TOML:
        older = older.replace("# about", "# about\n# mine")
    data, conflict = merge(*(each.encode() for each in (note, older, newer)))
    read = parse(data)
    assert conflict and splice.syntax_of(data) == splice.syntax_of(note.encode())
    assert (read.title, read.tags[-2:], read.metadata["one"], read.metadata["two"]) == (
        "Newer",
        ("x", "y"),
        1,
        2,
    )
    assert (b"# mine" in data) == (note is TOML)
    ended = parse(resolved(data, "older"))
    assert ended.title == "Older" and "conflicts" not in ended.metadata


@pytest.mark.parametrize("note", [TOML, JSON, LOGSEQ])
def test_a_field_holds_links(note):
    data = relink.linked(relink.linked(note.encode(), "one", "up"), "two", "up")
    position = [link.target for link in relink.references(data)].index("two")
    moved = relink.redirected(data, {position: ("it's", False)})
    assert parse(moved).metadata["up"] == ["[[one]]", "[[it's]]"]
    assert relink.unlinked(data, [position - 1, position]) == note.encode()


@pytest.mark.parametrize(
    "note",
    [
        "\n---\nmood: ok\n---\nText",
        " ---\ntitle: a\n---\n",
        "<!-- draft -->\n---\ntitle: a\n---\n",
        "---\nmood:ok\n---\n",
        "---\ntitle Roses\ntags: [a]\n---\n",
        '---\ntitle = "a"\n---\n',
        "---\ntitle: a\n\nText",
        "---\nmood: ok\n--\n",
        "----\nmood: ok\n----\n",
        "—\nmood: ok\n—\n",
        "---title: a\n---\n",
        "title: a\ntags: [b]\n---\nText",
        "+++\ntitle: a\n+++\n",
        "title:: a\r\r- Text",
        '+++\ntitle = "a"\n---\n',
        '\r\n+++\r\ntitle = "a"\r\n',
        '---\n{\n  "mood": "ok"\n  "b": 1\n}\n---\n',
        '---\n// mine\n{\n  "mood": "ok"\n}\n---\n',
        '---\n{"title": "\\ud83d"}\n---\n',
        '---\n{\n  "title": "a"\n}\nText',
        '{\n  "title": "a",\n}\nText',
        '{\r  "title": "a"\r}\rText',
        '---json\n{"title": "a"}\n---\n',
    ],
)
def test_a_header_with_a_slip_is_named_and_gains_no_second(note):
    assert parse(note.encode()).problem.startswith("line ")
    for changes in ({"add_tags": ["x"]}, {"remove_tags": ["x"]}, {"title": "x"}, {"metadata": {"a": 1}}):
        with pytest.raises(UnreadableNode, match="line "):
            edited(note, **changes)
    assert edited(note, append="More").startswith(note)


@pytest.mark.parametrize(
    "note",
    [
        "---\nhttps://example.org\n---\n",
        "Note: a\n---\n",
        "owner:: Jo\nText",
        '{\n  "id": 1\n}\n',
        '{"items": [{"title": "a"}]}\n',
        "+++\nText\n+++\n",
    ],
)
def test_what_only_resembles_a_header_is_content(note):
    assert parse(note.encode())[-2:] == (0, None)


@pytest.mark.parametrize(
    "note",
    [
        '\r\n+++\r\ntitle = "é 🌹"\r\n+++\r\nText',
        '---\n{"title": "\\u00e9 \\ud83c\\udf39"}\n---\nText',
        '{"title": "é 🌹"}\nText',
        '{\n"title": "é 🌹",\n"params": {\n"a": "}"\n}\n}\nText',
        "\npublic?:: true\ntitle:: é 🌹\n\nText",
    ],
)
def test_a_header_that_its_tool_reads_is_read_and_edited_in_place(note):
    read = parse(note.encode())
    assert (read.title, read.problem, note.encode()[read.body_start :]) == ("é 🌹", None, b"Text")
    changed = edited(note, metadata={"probe": 1})
    assert changed[:4] == note[:4] and parse(changed.encode()).metadata["probe"] == 1
    assert edited(changed, unset=["probe"]) == note


@pytest.mark.parametrize(
    "note",
    [
        "# Roses { #roses }",
        "# Roses {/* #roses */}",
        "<!-- draft -->\r\n# Roses",
        "import {\n  A,\n} from './a';\nimport './b.css'\n\n# Roses",
    ],
)
def test_a_heading_gives_the_title_that_a_reader_sees(note):
    assert parse(note.encode()).title == "Roses"
    assert edited(note, title="Thorns") == note.replace("Roses", "Thorns")


def test_a_note_is_never_left_in_two_encodings():
    old = b"---\na: 1\n---\ncaf\xe9"
    for edit in (
        Edit(append="é"),
        Edit(title="é"),
        Edit(replace=("c", "é")),
        Edit(content="caf\ufffd au lait"),
    ):
        with pytest.raises(UnreadableNode, match="0xe9 in line 4"):
            apply(old, edit)
    assert apply(old, Edit(content="café!")).decode() == "---\na: 1\n---\ncafé!"
    with pytest.raises(UnreadableNode, match="UTF-16"):
        apply("---\na: 1\n---\n".encode("utf-16"), Edit(content="New"))


@pytest.mark.parametrize("text", ["02891", "1234e56", "1e3", "0o17", "-.5", "+1E-3", "0x1F", "1."])
def test_text_that_yaml_1_2_takes_for_a_number_is_quoted(text):
    assert edited("", metadata={"a": text, "b": [text]}) == f"---\na: '{text}'\nb: ['{text}']\n---\n"


def test_colours_and_anchors_are_no_tags():
    data = b"#fff #F00 #2e8b57 #ffffff80 {: .wide #top } { #x } {/* #y */} #e2e #ec2 #decade #cafe #bad"
    assert scan(data, parse(data)).tags == ["e2e", "ec2", "decade", "cafe", "bad"]


def test_any_header_is_read_and_edited_or_refused():
    chance = random.Random(6)
    pieces = [
        *"[]{}\"',=#.\n\n \\é\udcff\r",
        "a",
        "tags",
        "title",
        " = ",
        ":: ",
        "[[b]]",
        "\n[t]\n",
        "[x](y.md)",
        "1",
    ]
    shapes = [
        "+++\na = {}\n+++\n",
        "+++\n{}\n+++\n",
        "tags:: {}\n",
        "title:: a\nb:: {}",
        '---\n{{"a": {}}}\n---\n',
    ]
    for _ in range(1500):
        text = chance.choice(shapes).format("".join(chance.choices(pieces, k=chance.randrange(6))))
        data = text.encode(errors="surrogateescape")
        json.dumps(note := parse(data), allow_nan=False, ensure_ascii=False).encode()
        assert all(0 <= link.start < link.end <= len(data) for link in scan(data, note).references)
        with suppress(CortexError):
            after = parse(apply(data, Edit(add_tags=["x"], metadata={"b": [1]})))
            assert (set(after.tags), after.metadata["b"]) == ({*note.tags, "x"}, [1]), text
