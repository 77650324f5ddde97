"""A page of a listing is the start of the whole listing, however the index finds it."""

import random

import pytest

from cortex_git import Cortex
from cortex_git.index import filters
from tests.index.test_past_answers import LATER, QUESTIONS, THEN, write_notes
from tests.support import commit

VALUES = [
    *("2", "10", "-1.5", "2024-03-01", "1931-01-01", "2024-03-01T09:00", "apple", "Zebra", "Äpfel", "''"),
    *("[zebra, 1]", "[3, apple]", "[]", "'[[people/Zed|Ada]]'", "true"),
]


@pytest.mark.parametrize("tries", [3, 8, 60])
def test_a_sorted_page_is_the_start_of_the_sorted_whole(kb, monkeypatch, tries):
    monkeypatch.setattr(filters, "_TRIES", tries)
    chance = random.Random(22)
    for month in range(1, 4):
        files = {}
        for number in chance.sample(range(40), 25):
            names = chance.sample(["rank", "Rank", "title", "status", "other"], 2)
            header = "".join(f"{name}: {chance.choice(VALUES)}\n" for name in names)
            inline = chance.choice(["", "", "rank:: 7\n", "Title:: mango\n"])
            files[f"{number % 3}/n{number}.md"] = f"---\n{header}---\n{inline}"
        commit(kb.root, files, at=f"2024-0{month}-01T12:00Z")
    for only in ({}, {"at": "2024-02-15"}, {"at": "HEAD~1"}, {"folder": "1"}, {"where": ["other"]}):
        for sort in ("RANK", "title", "status", "changed", "version", "missing"):
            for reverse in (False, True):
                whole = [each.path for each in kb.list_nodes(sort=sort, reverse=reverse, **only)]
                for offset in (0, 4, 20):
                    page = kb.list_nodes(sort=sort, reverse=reverse, limit=4, offset=offset, **only)
                    assert [each.path for each in page] == whole[offset : offset + 4]


def test_a_tag_and_a_folder_can_be_asked_for_while_the_text_is_first_indexed(kb):
    commit(kb.root, {"Äste/a.md": "#oak", "b.md": "#oak"})
    with Cortex.open(kb.root) as fresh:
        assert [hit.path for hit in fresh.query("oak", tags=["oak"], folder="äste")] == ["Äste/a.md"]


def test_the_count_of_hits_is_the_length_of_the_whole_answer(kb):
    chance = random.Random(22)
    write_notes(kb, chance, THEN, range(50), "2024-01-05T12:00Z")
    write_notes(kb, chance, LATER, range(30, 60), "2025-01-05T12:00Z")
    for options in ({}, {"at": "HEAD~1"}, {"ever": True}, {"without": ["boat"]}):
        for text in (*QUESTIONS, '"zeppelin" harbour', "n7"):
            assert kb.count_hits(text, **options) == len(kb.query(text, limit=0, **options))
