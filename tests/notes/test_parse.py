"""Reading files as people save them."""

import json
import random
import subprocess
import sys

import pytest

from cortex_git.limits import FRONTMATTER_BYTES, NODE_BYTES
from cortex_git.notes.parse import decode, parse
from cortex_git.notes.paths import is_node, stem


def front(yaml):
    return parse(f"---\n{yaml}\n---\nBody.\n".encode())


def content(text):
    data = text.encode()
    return decode(data[parse(data).body_start :])


def test_shared_cases(test_data):
    for case in json.loads((test_data / "cases" / "files.json").read_text(encoding="utf-8")):
        note = parse(case["text"].encode())
        found = note._asdict() | {
            "title": note.title or stem(case["path"]),
            "tags": list(note.tags),
            "content": content(case["text"]),
            "problem": bool(note.problem),
        }
        expected = {"problem": False} | case["expect"]
        assert expected.pop("found_by", "") in found["content"].lower()
        assert {name: found[name] for name in expected} == expected, case["why"]
        assert is_node(case["path"])


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("", None),
        ("\ufeff\r\n# Bees ##\r\n", "Bees"),
        ("# C#\n", "C#"),
        ("Bees\n====\n", "Bees"),
        ("#bees\n", None),
        ("# #\n", None),
        ("## Bees\n", None),
        ("    # code\n", None),
        ("```\n# code\n```\n", None),
        ("Text.\n\n# Later\n", None),
        ("---\ntitle:\n---\n\n# Bees\n", "Bees"),
        ("---\nTITLE: Wasps\n---\n# Bees\n", "Wasps"),
        ("---\ntitle: [WIP]\n---\n", "[WIP]"),
        ("---\ntitle: >\n  two\n  lines\n---\n", "two lines"),
        ("---\ntitle: {{date}} stand-up\n---\n", "{{date}} stand-up"),
    ],
)
def test_title(text, title):
    assert parse(text.encode()).title == title


@pytest.mark.parametrize("text", ["no", "true", "2.50", "7", "08:15", "0042", "2023-02-30"])
def test_reserved_fields_are_text_as_typed(text):
    note = front(f"Id: {text}\nTitle: {text}\nStatus: {text}\nTags: [{text}]\naliases:\n- {text}")
    assert note[:5] == (text, text, text, (text,), (text,))


@pytest.mark.parametrize(
    ("yaml", "value"),
    [(text, text) for text in ("no", "12:30", "0123", "1.10", "1e3", ".nan", "2024-01-15", "{{date}}")]
    + [
        ("-3", -3),
        ("2.5", 2.5),
        ("True", True),
        ("", None),
        ("'3'", "3"),
        ("!!python/name:os.getcwd x", "x"),
        ("[[Smith, Jo]]", "[[Smith, Jo]]"),
        ("[[[a]], [[b]]]", ["[[a]]", "[[b]]"]),
        ("{1: a, [b]: c}", {"1": "a", "[b]": "c"}),
        ("[&a [1], *a]", [[1], [1]]),
    ],
)
def test_metadata(yaml, value):
    assert json.dumps(front(f"content: {yaml}").metadata) == json.dumps({"content": value})


@pytest.mark.parametrize("yaml", ["a, b", "a b", "'#a #b'", "[a, '#b', a]", "\n  - a\n  -\n  - b"])
def test_tags(yaml):
    assert front(f"tags: {yaml}").tags == ("a", "b")


@pytest.mark.parametrize(
    "head", ["---\n---\n", "\ufeff", "\ufeff--- \r\né: 1\r\n---\t\r\n", "---\na: 1\n...\n"]
)
def test_content_starts_after_the_header(head):
    assert content(head + "x\n\n---\nb: 2\n---\n") == "x\n\n---\nb: 2\n---\n"


@pytest.mark.parametrize(
    "text", ["---\nProse.\n---\n", "---\n- a\n---\n", "---\n**Bold**\n---\n", "---\na: 1\n"]
)
def test_rules_are_content(text):
    assert (content(text), parse(text.encode()).problem) == (text, None)


def test_broken_yaml_keeps_the_fields_before_it():
    note = front("id: abc\ntitle: Go: a tour\ntags: [x]")
    assert (note.id, note.title, note.tags) == ("abc", None, ())
    assert note.problem.startswith("line 3: broken YAML")


def test_other_encodings_are_reported_and_read_as_far_as_possible():
    note = parse(b"---\nid: a\ntitle: Caf\xe9\n---\n")
    assert (note.id, note.title) == ("a", "Caf\ufffd")
    assert note.problem.startswith("line 3: the file is not UTF-8")


def test_limits():
    bomb = "a0: &a0 [x]\n" + "\n".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]" for n in range(40))
    chain = "a0: &a0 [x]\n" + "\n".join(f"a{n + 1}: &a{n + 1} [*a{n}]" for n in range(100))
    assert "aliases" in front(bomb).problem
    assert "64 levels" in front(chain).problem
    assert "64 levels" in front("a: " + "[ " * 100_000).problem
    assert front("a: " + "[ " * 63 + "] " * 63).problem is None
    assert "no earlier anchor" in front("a: &a [*a]").problem
    assert "1 MB" in front("a: " + "x" * FRONTMATTER_BYTES).problem
    assert "10 MB" in parse(b"x" * (NODE_BYTES + 1)).problem


def test_a_caller_cannot_change_what_the_next_one_reads():
    front("a: [1]").metadata["a"].append(2)
    assert front("a: [1]").metadata == {"a": [1]}


def test_yaml_is_imported_only_for_frontmatter():
    code = "import sys, cortex_git.notes.parse as p; p.parse(b'# a'); sys.exit('yaml' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_any_bytes_can_be_parsed():
    rng = random.Random(1)
    pieces = [
        *(bytes([byte]) for byte in b"[]{}:,-?#|>!%'\"\\\t\r\0\xff \n\n"),
        *(
            text.encode()
            for text in ("a: ", "\ntitle: ", "\ntags: ", "&a ", "*a", "- ", "--- ", "é", "\ufeff")
        ),
        *(b"!%ff ", b'"\\ud800"', b"%YAML 1.1\n", b"\xc2\x85", b"!%ed%a0%80 "),
    ]
    for _ in range(5000):
        data = b"---\n" + b"".join(rng.choices(pieces, k=rng.randrange(12))) + b"\n---\n"
        note = parse(data)
        json.dumps(note, allow_nan=False, ensure_ascii=False).encode()
        assert "\n" not in (note.problem or "")
