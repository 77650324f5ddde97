"""Patches, checked by `git apply`, and changed words."""

import random

import pytest

from cortex_git.notes import diff
from cortex_git.notes.diff import changed_words, patch
from tests.support import git_bytes, write


def test_a_patch():
    assert patch("a", "a", "x", "y") == ""
    assert patch("a\nb", "a\nc\n", "x", "y") == (
        "--- x\n+++ y\n@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+c\n"
    )


@pytest.mark.parametrize("most_lines", [500_000, 2])
def test_git_applies_every_patch(repo, monkeypatch, most_lines):
    monkeypatch.setattr(diff, "_MOST_LINES", most_lines)
    rng = random.Random(5)
    pieces = ["a\n", "b\n", "\n", "c\r\n", "é\u2028\f", "\0", "@@ x @@ y\n", "-- z\n"]
    patches, expected = "", {}
    for n in range(150):
        head, tail, old, new = ("".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(4))
        write(repo, f"{n}.md", head + old + tail)
        expected[f"{n}.md"] = head + new + tail
        patches += patch(head + old + tail, head + new + tail, f"a/{n}.md", f"b/{n}.md")
    git_bytes(repo, "apply", stdin=patches.encode())
    assert {name: (repo / name).read_bytes().decode() for name in expected} == expected


def test_a_small_change_to_a_long_repetitive_note_is_a_small_patch():
    half = "same\n" * 300_000
    assert patch(half + half, half + "new\n" + half, "a", "b").count("\n") == 10


def test_changed_words():
    assert changed_words("we use old cookies.", "we use new JWTs.") == (
        [("we use ", False), ("old cookies", True), (".", False)],
        [("we use ", False), ("new JWTs", True), (".", False)],
    )
    assert changed_words("", "a") == ([], [("a", True)])
    assert changed_words("我爱猫", "我爱狗")[1] == [("我爱", False), ("狗", True)]
    assert changed_words("a " * 10**6, "b") == ([("a " * 10**6, True)], [("b", True)])
