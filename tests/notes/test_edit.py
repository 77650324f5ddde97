"""New notes read back as given, and edits touch only what they name."""

import json
import random
from datetime import date

import frontmatter
import pytest

from cortex_git.errors import InvalidInput, LimitExceeded, UnreadableNode
from cortex_git.limits import FRONTMATTER_BYTES, NODE_BYTES
from cortex_git.notes.edit import Edit, apply, render, typed
from cortex_git.notes.parse import parse

STYLED = """---
# checked in May
Title: 'Café 😀'   # stays
tags:
  - a  # first
  # between
  - "b"
# after
list: [ x,y ]
folded: >
  some
  text

empty:
n: 1
---
Body"""
PIECES = [
    *" \n\r\t\0\x85\xa0\u2028\ufeff'\"\\#:,-?&*!|>%@[]{}é😀a1~",
    *(
        "no",
        "null",
        "1.10",
        "0123",
        "12:30",
        "2024-01-15",
        "[[",
        "]]",
        "{{",
        "}}",
        "---",
        ": ",
        " #",
        "<<",
        "=",
    ),
]


def new(**given):
    return render(
        **{"id": "a1", "title": "T", "content": "", "tags": [], "status": None, "metadata": {}} | given
    )


def edited(text, **changes):
    return apply(text.encode(), Edit(**changes)).decode()


def some_text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(1, 5)))


def some_value(rng, depth=0):
    kind = rng.randrange(6 if depth < 3 else 4)
    if kind == 4:
        return [some_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 5:
        return {some_text(rng): some_value(rng, depth + 1) for _ in range(rng.randrange(3))}
    return some_text(rng) if kind else rng.choice([None, True, 0, -7, 1.0, 1e-9, 2.5e30, 10**30, ""])


def test_a_new_note():
    data = new(
        content=" x", tags=["#a", "b"], status="on", metadata={"due": date(2024, 1, 15), "up": "[[p]]"}
    )
    assert (
        data == b"---\nid: a1\ntitle: T\nstatus: 'on'\ntags: [a, b]\ndue: 2024-01-15\nup: \"[[p]]\"\n---\n x"
    )


def test_content_with_frontmatter_makes_one_header():
    data = new(content="---\nid: old\ntitle: Old # why\nv: 1.10\n---\nText", tags=["a"])
    assert data == b"---\nid: a1\ntitle: T # why\nv: 1.10\ntags: [a]\n---\nText"
    merged = edited("---\nid: a\nk: 1\n---\nOld", content="---\nid: b\nstatus: x\nv: 2\n---\nNew", status="y")
    assert merged == "---\nid: a\nk: 1\nstatus: y\nv: 2\n---\nNew"


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"title": " "}, InvalidInput),
        ({"title": "\ud800"}, InvalidInput),
        ({"content": "\udcff"}, InvalidInput),
        ({"content": "---\na: b: c\n---\n"}, InvalidInput),
        ({"tags": "one"}, InvalidInput),
        ({"tags": ["#"]}, InvalidInput),
        ({"metadata": {"Status": "x"}}, InvalidInput),
        ({"metadata": {"": "x"}}, InvalidInput),
        ({"metadata": {"a": {1: 2}}}, InvalidInput),
        ({"metadata": {"a": float("nan")}}, InvalidInput),
        ({"metadata": {"a": object()}}, InvalidInput),
        ({"metadata": {"a": json.loads("[" * 64 + "]" * 64)}}, LimitExceeded),
        ({"metadata": {"a": "x" * FRONTMATTER_BYTES}}, LimitExceeded),
        ({"content": "x" * NODE_BYTES}, LimitExceeded),
    ],
)
def test_bad_input(given, error):
    for attempt in (lambda: new(**given), lambda: apply(new(), Edit(**given))):
        with pytest.raises(error) as caught:
            attempt()
        assert caught.value.hint


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("changes", "old", "replacement"),
    [
        ({"title": "It's"}, "'Café 😀'", "'It''s'"),
        ({"add_tags": ["c", "A"]}, '"b"\n', '"b"\n  - "c"\n'),
        ({"remove_tags": ["#B"]}, '  - "b"\n', ""),
        ({"metadata": {"list": ["x", "y", "z"]}}, "x,y", "x,y,z"),
        ({"metadata": {"list": ["y"]}}, "x,y", "y"),
        ({"metadata": {"folded": "x"}}, ">\n  some\n  text", "x"),
        ({"metadata": {"empty": "x"}}, "empty:", "empty: x"),
        ({"metadata": {"n": True}}, "n: 1", "n: true"),
        ({"metadata": {"n": {"a": 1}}}, "n: 1", "n:\n  a: 1"),
        ({"status": "done"}, "n: 1\n", "n: 1\nstatus: done\n"),
        ({"unset": ["folded"]}, "folded: >\n  some\n  text\n", ""),
        ({"append": "a\nb"}, "Body", "Body\na\nb"),
        ({"content": "a\nb"}, "Body", "a\nb"),
        (
            {"title": "Café 😀", "tags": ["a", "b"], "status": "", "metadata": {"n": 1}, "unset": ["z"]},
            "",
            "",
        ),
    ],
)
def test_only_the_bytes_asked_for_change(changes, old, replacement, newline):
    before, after = (
        "\ufeff" + text.replace("\n", newline) for text in (STYLED, STYLED.replace(old, replacement))
    )
    assert edited(before, **changes) == after


@pytest.mark.parametrize(("old", "tags"), [("a, b", "a, b, c"), ('"#a #b"', '"#a #b #c"'), ("a", "[a, c]")])
def test_tags_in_one_string_stay_so(old, tags):
    assert edited(f"---\ntags: {old}\n---\n", add_tags=["c"]) == f"---\ntags: {tags}\n---\n"


@pytest.mark.parametrize(
    "data",
    [
        *(b"", b"Text", b"\xef\xbb\xbfText\r\n", b"---\n---\n", b"---\r\n---\r\n", b"---\n\n---\n"),
        *(b"---\n# note\n---\n", b"---\na: 1\n---", b"---\n  a: 1\n---\n", b"---\na: \xe9\n---\n\xff"),
        b"---\nProse.\n---\n",
    ],
)
def test_set_then_unset(data):
    changed = apply(data, Edit(metadata={"k": {"x": [1]}}))
    assert parse(changed).metadata["k"] == {"x": [1]}
    assert apply(changed, Edit(unset=["k"])) == data


@pytest.mark.parametrize("name", ["til", "dendron", "kepano"])
def test_set_then_unset_on_real_notes(corpus, name):
    for file in filter(lambda path: path.is_file(), corpus(name).rglob("*.md")):
        data = file.read_bytes()
        assert apply(apply(data, Edit(metadata={"probe": 1})), Edit(unset=["probe"])) == data, file


def test_a_title_from_the_heading_changes_there():
    assert edited("\n# Old #\nText", title="New") == "\n# New #\nText"
    assert edited("# Old\n", title="Ends in #") == "---\ntitle: 'Ends in #'\n---\n# Old\n"


def test_replace():
    assert edited("a\r\nb\r\nc\r\nd", replace=("b\nc", "x\ny")) == "a\r\nx\r\ny\r\nd"
    assert edited("---\nk: b\n---\nb", replace=("b", "c")) == "---\nk: b\n---\nc"
    for old, count in (("z", 0), ("a", 3), ("aa", 2)):
        with pytest.raises(InvalidInput, match=f"{count} times"):
            edited("aaa", replace=(old, ""))


def test_content_never_becomes_a_header():
    assert edited("---\nid: x\n", append="---\n") == "---\n---\n---\nid: x\n---\n"
    assert edited("---\nk: 1\n---\n---\nid: x\n---\n", unset=["k"]) == "---\n---\n---\nid: x\n---\n"
    assert edited("---\nk: 1\n---", append="x") == "---\nk: 1\n---\nx"


def test_bytes_that_are_not_utf8_stay():
    assert apply(b"caf\xe9", Edit(append="x")) == b"caf\xe9\nx"
    assert apply(b"caf\xe9", Edit(content="caf\ufffd")) == b"caf\xe9"
    for edit in (Edit(append="x"), Edit(status="x")):
        with pytest.raises(UnreadableNode, match="UTF-16"):
            apply("text".encode("utf-16"), edit)


def test_broken_yaml_takes_content_edits_only():
    broken = "---\ntitle: a: b\n---\n# Old"
    assert edited(broken, content="New") == "---\ntitle: a: b\n---\nNew"
    assert edited(broken, content=broken + "er") == broken + "er"
    for changes in ({"title": "x"}, {"status": ""}, {"tags": []}, {"metadata": {"a": 1}}):
        with pytest.raises(UnreadableNode, match="line 2"):
            edited(broken, **changes)


def test_an_edit_that_would_change_another_field_is_refused():
    shared = "---\na: &x [1]\nb: *x\n---\n"
    assert edited(shared, metadata={"b": 2}) == "---\na: &x [1]\nb: 2\n---\n"
    for changes in ({"metadata": {"a": [1, 2]}}, {"unset": ["a"]}):
        with pytest.raises(UnreadableNode):
            edited(shared, **changes)


def test_typed():
    for text in ("", "[[Link]]", "1.10", "0123", "a: b", "no", "[a](b)", "[a] #b [c]", '"Hi"', "{{date}}"):
        assert typed(text) == text
    texts = ["3", "2.5", "false", "null", "[a, 1]", "[]", "'3'", "[[[a]]]"]
    assert (
        json.dumps([typed(text) for text in texts]) == '[3, 2.5, false, null, ["a", 1], [], "3", ["[[a]]"]]'
    )


def test_whatever_is_written_reads_back():
    rng = random.Random(3)
    for _ in range(400):
        title, tag, body = some_text(rng) + "x", f"x{some_text(rng)}x", some_text(rng)
        values = {rng.choice(["list", "folded", "empty", "n", some_text(rng) + "k"]): some_value(rng)}
        created = new(title=title, tags=[tag], status=title, metadata=values, content=body)
        assert created[parse(created).body_start :] == body.encode()
        theirs = frontmatter.loads(created.decode())
        assert (theirs["title"], theirs["tags"]) == (title, [tag])

        changed = apply(STYLED.encode(), Edit(title=title, tags=[tag], status=title, metadata=values))
        assert changed.startswith(b"---\n# checked in May\nTitle: ") and changed.endswith(b"\n---\nBody")
        assert all(comment in changed for comment in (b"   # stays\n", b"  # between\n", b"\n# after\n"))
        for data, others in ((created, {}), (changed, parse(STYLED.encode()).metadata)):
            note = parse(data)
            assert (note.title, note.status, note.tags, note.problem) == (title, title, (tag,), None)
            assert json.dumps(note.metadata) == json.dumps(others | values)


def test_an_append_keeps_the_final_newline():
    assert apply(b"One\r\n", Edit(append="Two")) == b"One\r\nTwo\r\n"


def test_frontmatter_in_new_text_joins_the_one_header():
    fields = {"id": "k", "title": "T", "status": None, "metadata": {}}
    assert parse(render(content="---\ntags: [b]\n---\nHi", tags=["a"], **fields)).tags == ("b", "a")
    appended = apply(b"---\nid: k\n---\n", Edit(append="---\nowner: me\n---\nText"))
    assert appended == b"---\nid: k\nowner: me\n---\nText"
