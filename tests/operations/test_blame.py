"""Blame agrees with git's, and follows nodes where git cannot."""

import random
import re

import pytest

from cortex_git import Cortex, NodeNotFound
from cortex_git.notes.hunks import hunks
from tests.support import commit, git, write


def gits(root, path, revision="HEAD"):
    return re.findall(r"(?m)^([0-9a-f]{40}) \d+ \d+", git(root, "blame", "--porcelain", revision, "--", path))


def test_each_line_has_its_version_writer_and_time(kb):
    first = kb.create_node("Plan", "one\ntwo\n", date="2024-01-01")
    second = kb.update_node("plan", replace=("two", "2"), created_by="agent:a", run="r1")
    write(kb.root, first.path, second.raw + b"typing")
    one, two, typing = kb.blame("plan")[-3:]
    assert one[1:6] == ("one", 1, "user", first.valid_from, first.commit)
    assert (two.text, two.version, two.created_by, two.run) == ("2", 2, "agent:a", "r1")
    assert (typing.line, typing.text, typing.commit) == (second.raw.count(b"\n") + 1, "typing", None)
    assert [(each.text, each.version) for each in kb.blame("plan", at="2024-06")[-2:]] == [
        ("one", 1),
        ("two", 1),
    ]
    with pytest.raises(NodeNotFound):
        kb.blame("plan", at="2023")


def test_an_append_is_not_blamed_for_the_line_before_it(kb):
    commit(kb.root, {"a.md": "mine"})
    kb.update_node("a", append="theirs")
    assert [(each.text, each.version) for each in kb.blame("a") if each.text] == [("mine", 1), ("theirs", 2)]


@pytest.mark.parametrize(
    ("data", "texts"), [(b"", []), (b"\xef\xbb\xbfa\r\n\r\n", ["a", ""]), (b"\xff\0\x0c\n", ["\ufffd\0\x0c"])]
)
def test_odd_files(kb, data, texts):
    commit(kb.root, {"a.md": "before\n"})
    commit(kb.root, {"a.md": data})
    assert [(each.text, each.version) for each in kb.blame("a")] == [(text, 2) for text in texts]


def test_renames_and_merges_agree_with_git_with_and_without_kept_answers(kb):
    chance, path = random.Random(1), "a.md"
    commit(kb.root, {path: "".join(f"line {number}\n" for number in range(60))})

    def edit(label, low):
        lines = (kb.root / path).read_text().splitlines(keepends=True)
        place = chance.randrange(low, low + 15)
        lines[place : place + chance.randrange(3)] = [f"{label} {n}\n" for n in range(chance.randint(1, 2))]
        commit(kb.root, {path: "".join(lines)})

    for step in range(5):
        git(kb.root, "switch", "-qC", "side")
        edit(f"side {step}", 0)
        git(kb.root, "switch", "-q", "-")
        edit(f"main {step}", 30)
        git(kb.root, "merge", "-q", "side", "-m", "Merge", *(["-s", "ours"] * (step == 3)))
        git(kb.root, "mv", path, path := f"moved-{step}.md")
        commit(kb.root, {})
        assert [each.commit for each in kb.blame(path)] == gits(kb.root, path)
    assert [each.commit for each in kb.blame(path, at="side")] == gits(kb.root, "moved-3.md", "side")
    kb.doctor(rebuild=True)
    assert [each.commit for each in kb.blame(path)] == gits(kb.root, path)


def test_two_nodes_that_a_merge_joined(kb):
    git(kb.root, "branch", "side")
    ours = commit(kb.root, {"a.md": "ours\n"})
    git(kb.root, "switch", "-q", "side")
    theirs = commit(kb.root, {"a.md": "theirs\n"})
    git(kb.root, "merge", "-", check=False)
    merge = commit(kb.root, {"a.md": "ours\nglue\ntheirs\n"})
    assert [each.commit for each in kb.blame("a")] == [ours, merge, theirs]


def test_hunks_of_long_texts_rebuild_the_new_text_and_are_no_larger_than_the_edits():
    chance = random.Random(2)
    for _ in range(200):
        old = [b"line %d of some length\n" % chance.randrange(5000) for _ in range(chance.choice((3, 2000)))]
        new, edits = old.copy(), chance.randrange(5)
        for number in range(edits):
            place = chance.choice((0, len(new), chance.randint(0, len(new))))
            new[place : place + chance.randrange(2)] = [b"new %d\n" % number] * chance.randrange(2)
        found, rebuilt = list(hunks(b"".join(old), b"".join(new))), old.copy()
        shift = 0
        for start, removed, added in found:
            rebuilt[start + shift : start + shift + removed] = new[start + shift : start + shift + added]
            shift += added - removed
        assert rebuilt == new
        assert sum(each.added for each in found) <= edits


def test_a_real_note_with_two_thousand_versions(corpus):
    root = corpus("til")
    with Cortex.open(root) as kb:
        assert [each.commit for each in kb.blame("README.md")] == gits(root, "README.md")
