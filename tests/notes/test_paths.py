"""Which files are nodes, and what new ones are called."""

import random

import pytest
import yaml

from cortex_git.errors import InvalidPath
from cortex_git.notes.paths import check_path, file_stem, is_node, key, new_id, stem


def test_nodes():
    assert all(map(is_node, ["a.md", "x/A.MD", "v1.2/a.Markdown", "x/.draft.md"]))
    assert not any(map(is_node, ["a.txt", "md", ".trash/a.md", "x/.y/a.md", "a.md/b"]))
    assert stem("x.y/dendron.topic.md") == "dendron.topic"


def test_keys_ignore_case_and_unicode_form():
    assert key("CAFE\u0301") == key("café")
    assert key("Straße") == key("STRASSE")


def test_ids_are_text_to_yaml():
    ids = {new_id() for _ in range(200)}
    assert len(ids) == 200
    assert all(len(each) == 10 and each[0].isalpha() and yaml.safe_load(each) == each for each in ids)


@pytest.mark.parametrize(
    ("title", "slug", "name"),
    [
        ("Key Rotation", "key-rotation", "Key Rotation"),
        ("What's A/B: why?", "whats-a-b-why", "What's A B why"),
        ("हिन्दी 笔记", "हिन्दी-笔记", "हिन्दी 笔记"),
        ("../.env", "env", "env"),
        ("CON", "con_", "CON_"),
        ("???", "untitled", "Untitled"),
    ],
)
def test_file_stems(title, slug, name):
    assert (file_stem(title, by_title=False), file_stem(title, by_title=True)) == (slug, name)


def test_every_title_gives_a_legal_path():
    rng = random.Random(2)
    pieces = [*"./\\: \n\0\ud800\u200c\ufeff😀é", "nul", "git~1", "語" * 90]
    for _ in range(1000):
        title = "".join(rng.choices(pieces, k=rng.randrange(6)))
        for by_title in (False, True):
            check_path(f"nodes/{file_stem(title, by_title=by_title)}-{new_id()}.md")
            check_path(f"{file_stem(title, by_title=by_title)}.md")


@pytest.mark.parametrize(
    "path",
    [
        *("", "../a.md", "/a.md", "C:/a.md", "a\\b.md", "a.txt", ".trash/a.md", "a\n.md", "\udcff.md"),
        *(".GIT/a.md", "x/git~1/a.md", "\u200c.git/a.md", "aux.md", "x./a.md", "a?.md"),
        *("é" * 130 + ".md", "a/" * 400 + "a.md"),
    ],
    ids=lambda path: ascii(path[:20]),
)
def test_refused_paths(path):
    with pytest.raises(InvalidPath) as caught:
        check_path(path)
    assert caught.value.hint
    assert caught.value.message.isprintable()
