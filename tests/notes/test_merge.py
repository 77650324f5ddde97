"""The merge of one node's bytes, and how conflicts are found and ended."""

import random

import pytest

from cortex_git.notes.conflicts import has_conflict
from cortex_git.notes.merge import merge, resolved, survivor
from cortex_git.notes.parse import parse
from tests.support import git_bytes, write


def flagged(data):
    return has_conflict(data, parse(data))


def head(*lines):
    return "\n".join(["---", *lines, "---", "body\n"])


def clash(older, newer):
    return f"<<<<<<< older\n{older}=======\n{newer}>>>>>>> newer\n"


CLEAN = {
    "lines apart": ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
    "appends that share lines": (
        "a\n",
        "a\n\n## Day\nx\n",
        "a\n\n## Day\ny\n",
        "a\n\n## Day\nx\n\n## Day\ny\n",
    ),
    "appends with no line end": ("a", "a\nx", "a\ny", "a\nx\ny"),
    "appends to nothing": ("", "x\n", "y\n", "x\ny\n"),
    "an append beside an edit": ("a\nb\n", "a\nb\nx\n", "A\nb\ny\n", "A\nb\nx\ny\n"),
    "an append seen twice": ("a\n", "a\nx\n", "a\nx\ny\n", "a\nx\ny\n"),
    "new line ends": ("a\nb\n", "\ufeffa\r\nb\r\n", "A\nb\n", "\ufeffA\r\nb\r\n"),
    "neighbouring fields": (
        head("a: 1", "b: 1"),
        head("a: no # why", "b: 1"),
        head("a: 1", "b: '2'"),
        head("a: no # why", "b: '2'"),
    ),
    "new fields and comments": (
        head("a: 1"),
        head("a: 1", "# mine", "b: 2"),
        head("a: 1", "c: 3"),
        head("a: 1", "# mine", "b: 2", "c: 3"),
    ),
    "a first header on each side": ("body\n", head("a: 1"), head("b: 2"), head("a: 1", "b: 2")),
    "a time stamp": (
        head("updated: 2024-01-01"),
        head("updated: 2024-03-01"),
        head("updated: 2024-02-01"),
        head("updated: 2024-03-01"),
    ),
    "milliseconds": (
        head("modified: 1600000000000"),
        head("modified: 1600000000001"),
        head("modified: 1600000000002"),
        head("modified: 1600000000002"),
    ),
    "lists": (
        head("tags: [a, b, c]"),
        head("tags: [b, c, x]"),
        head("tags: [a, c, y]"),
        head("tags: [c, x, y]"),
    ),
    "dashed lists": (
        head("see:", "  - a"),
        head("see:", "  - a", "  - x"),
        head("see:", "  - y"),
        head("see:", "  - x", "  - y"),
    ),
    "a list removed and grown": (
        head("a: 1", "tags: [a]"),
        head("a: 1"),
        head("a: 1", "tags: [a, y]"),
        head("a: 1", "tags: [y]"),
    ),
    "nested fields": (
        head("m:", "  a: 1", "  b: 1"),
        head("m:", "  a: 2", "  b: 1"),
        head("m:", "  a: 1", "  b: 2"),
        head("m:", "  a: 2", "  b: 2"),
    ),
    "broken YAML": (
        head("a: [", "b: 1", "c: 1"),
        head("a: [[", "b: 1", "c: 1"),
        head("a: [", "b: 1", "c: 2"),
        head("a: [[", "b: 1", "c: 2"),
    ),
}


@pytest.mark.parametrize("case", CLEAN)
def test_clean_merges(case):
    base, older, newer, expected = (text.encode() for text in CLEAN[case])
    assert merge(base, older, newer) == (expected, False)


CONFLICTS = {
    "one line": ("a\nb\n", "x\nb\n", "y\nb\n", clash("x\n", "y\n") + "b\n"),
    "created twice": (None, "a\nx\n", "a\ny\n", "a\n" + clash("x\n", "y\n")),
    "one field": (
        head("status: a"),
        head("status: x"),
        head("status: y"),
        head("status: y", "conflicts:", "  status: x"),
    ),
    "a date that is no stamp": (
        head("due: 2024-01-01"),
        head("due: 2024-03-01"),
        head("due: 2024-02-01"),
        head("due: 2024-02-01", "conflicts:", "  due: 2024-03-01"),
    ),
    "a field removed and changed": (
        head("a: 1", "b: 1"),
        head("a: 1", "b: 2"),
        head("a: 1"),
        head("a: 1", "b: 2", "conflicts:", "  b (deleted): on the newer side"),
    ),
    "inside a fence": (
        "```\na\n```\nz\n",
        "```\nx\n```\nz\n",
        "```\ny\n```\nz\n",
        clash("```\nx\n```\n", "```\ny\n```\n") + "z\n",
    ),
    "an underline": (
        "a\n",
        "x\n=======\n",
        "y\n",
        "<<<<<<<< older\nx\n=======\n========\ny\n>>>>>>>> newer\n",
    ),
}


@pytest.mark.parametrize("case", CONFLICTS)
def test_conflicts_are_flagged_and_give_back_either_side(case):
    base, older, newer, expected = (text and text.encode() for text in CONFLICTS[case])
    assert merge(base, older, newer) == (expected, True)
    assert flagged(expected) and not flagged(resolved(expected, "both"))
    assert (resolved(expected, "older"), resolved(expected, "newer")) == (older, newer)


def test_a_second_conflict_keeps_the_first():
    base = head("status: y", "conflicts:", "  status: x").encode() + clash("p\n", "q\n").encode()
    older, newer = (
        base.replace(b": y", b": v").replace(b"p", b"r"),
        base.replace(b": y", b": w").replace(b"q", b"s"),
    )
    data = merge(base, older, newer).data
    assert parse(data).metadata == {"conflicts": {"status": "x", "status (2)": "v"}}
    assert resolved(data, "both") == head("status: w").encode() + b"r\nq\np\ns\n"


def test_a_users_own_conflicts_field_is_left_alone():
    base, older, newer = (head(f"status: {status}", "conflicts: [libfoo]").encode() for status in "axy")
    data, conflict = merge(base, older, newer)
    assert conflict and flagged(data) and resolved(data, "older") == older


@pytest.mark.parametrize(
    "text",
    [
        "```\n" + clash("a\n", "b\n") + "```\n",
        "````md\n```\n" + clash("a\n", "b\n") + "```\n````\n",
        "- step\n  ~~~\n" + clash("a\n", "b\n") + "  ~~~\n",
        "    <<<<<<< HEAD\n    a\n    =======\n    b\n    >>>>>>> main\n",
        "`<<<<<<< HEAD` opens one\n\nHeading\n=======\n\n>>>>>>> deep quote\n",
        head("conflicts: [libfoo]"),
        head("conflicts:", "  korea: 1950"),
    ],
)
def test_quotations_are_no_conflict(text):
    assert not flagged(text.encode())
    assert resolved(text.encode(), "newer") == text.encode()


def test_markers_that_plain_git_left_are_a_conflict():
    data = b"---\r\n<<<<<<< HEAD\r\na: 1\r\n||||||| base\r\na: 0\r\n=======\r\na: 2\r\n>>>>>>> x\r\n---\r\n"
    assert flagged(data) and resolved(data, "older") == b"---\r\na: 1\r\n---\r\n"


@pytest.mark.parametrize("data", [b"text\n", head("a: 1").encode(), head("a: [").encode(), b"caf\xe9\n"])
def test_a_survivor_is_flagged_until_it_is_kept(data):
    marked = survivor(survivor(data, "older"), "newer") if b"a: 1" in data else survivor(data, "older")
    assert flagged(marked) and resolved(marked, "both") == data


def test_random_edits_merge_as_in_git_and_lose_nothing(tmp_path):
    chance = random.Random(5)
    pool = [b"\n", b"```\n", b"=======\n", b"caf\xe9\n", b"- item\n"]
    clean = 0
    for turn in range(120):
        base = [b"line %d\n" % n for n in range(12)]
        sides = [list(base), list(base)]
        for name, side in enumerate(sides):
            for edit in range(2):
                at, new = (
                    chance.randrange(10),
                    [b"new %d %d\n" % (name, edit), *chance.sample(pool, turn % 3)],
                )
                side[at : at + chance.randrange(2)] = new
        texts = [b"".join(lines) for lines in (sides[0], base, sides[1])]
        data, conflict = merge(texts[1], texts[0], texts[2])
        by_git = git_bytes(
            tmp_path,
            "merge-file",
            "-p",
            *(write(tmp_path, str(n), text) for n, text in enumerate(texts)),
            check=False,
        )
        assert conflict == flagged(data) == (b"<<<<<<<" in by_git)
        assert conflict or data == by_git
        assert {line for side in sides for line in side} - set(base) <= set(
            resolved(data, "both").splitlines(True)
        )
        clean += not conflict
    assert 20 < clean < 100
