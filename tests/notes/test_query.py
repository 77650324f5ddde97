"""Whatever is typed is a query, and FTS5 finds what it means."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from cortex_git.errors import LimitExceeded
from cortex_git.limits import QUERY_BYTES
from cortex_git.notes.query import parse
from cortex_git.notes.snippet import matches
from cortex_git.notes.words import inner_words, stems, words


def search(notes: dict[str, str], query: str) -> list[str]:
    """The notes that FTS5 finds, those with more terms first; highlighting must agree on each term."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("""CREATE VIRTUAL TABLE t USING fts5(name UNINDEXED, word, stem, tokenize="ascii")""")
        rows = [
            (
                name,
                " ".join(words(text)),
                " ".join(stems(words(text) + [word for word, _ in inner_words(text)])),
            )
            for name, text in notes.items()
        ]
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
        counts: Counter[str] = Counter()
        allowed = set(notes)
        for term in parse(query):
            column, star = "stem" if term.kind == "stem" else "word", "*" * (term.kind == "prefix")
            match = f'{column}: "{" ".join(term.words)}"{star}'
            found = [name for (name,) in db.execute("SELECT name FROM t WHERE t MATCH ?", [match])]
            if term.kind == "inside":
                found = [name for name, written, _ in rows if term.words[0] in written]
            assert found == [name for name, text in notes.items() if matches(text, [term])], term
            counts.update(found)
            if term.required:
                allowed &= set(found)
    return [name for name, _ in counts.most_common() if name in allowed]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("How do users authenticate?", "stem user, stem authent"),
        ("the who", "stem the, stem who"),
        ("the IT budget OR", "stem it, stem budget"),
        ("run running RUNS", "stem run"),
        ("Deploy* multi-ag*", "prefix deploy, prefix multi ag"),
        ('"the Keys" “to be”', "+phrase the keys, +phrase to be"),
        ('"key rot*" "key gen"*', "+prefix key rot, +prefix key gen"),
        ('"open keys', "stem open, stem key"),
        ('5" nail 3" screw', "stem 5, stem nail, stem 3, stem screw"),
        ("multi-agents", "stem multi, stem agent, phrase multi agents"),
        ('to-do "to do"', "+phrase to do"),
        ("don’t", "phrase don t"),
        ("why don't Ana’s tests", "stem ana, stem test"),
        ("召回率", "stem 召回, stem 回率"),
        ('率 "召回率"', "prefix 率, +phrase 召回 回率"),
        ("*Haus *kauf* *召回", "inside haus, inside kauf, stem 召回"),
        ("the thé", "stem the"),
        ('* "" - ()', ""),
    ],
)
def test_terms(query: str, expected: str) -> None:
    shown = [f"{'+' * term.required}{term.kind} {' '.join(term.words)}" for term in parse(query)]
    assert ", ".join(shown) == expected


def test_a_query_past_the_limit_is_refused() -> None:
    assert parse("a" * QUERY_BYTES)
    with pytest.raises(LimitExceeded, match="8 KB"):
        parse("é" * (QUERY_BYTES // 2 + 1))


@pytest.mark.parametrize("text", ["我们用 C++ 提高了召回率。好", "วันนี้อากาศดีมาก", "한국어를 배웁니다"])
def test_every_substring_of_an_unspaced_script_is_found(text: str) -> None:
    edges = [edge for edge in range(len(text) + 1) if text[edge : edge + 1] != "+"]
    for part in (text[start:end] for start in edges for end in edges):
        if words(part):
            assert search({"note": text}, part) == search({"note": text}, f'"{part}"') == ["note"], part


def test_the_shared_cases(test_data: Path) -> None:
    cases = json.loads((test_data / "cases" / "queries.json").read_text(encoding="utf-8"))
    for case in cases["queries"]:
        assert next(iter(search(cases["notes"], case["query"])), None) == case["first"], case


def test_anything_typed_is_valid() -> None:
    pieces = [*'""“”\'’*-_:()^+#   \n\0\ud800\u0301召回éß🚀sct1', "NOT", "the", "dying", "die", "n't", "c++"]
    chance = random.Random(1)
    for _ in range(500):
        query, *texts = ("".join(chance.choices(pieces, k=chance.randint(0, 14))) for _ in range(4))
        terms = parse(query)
        assert len(set(terms)) == len(terms) and all(term.words and all(term.words) for term in terms)
        search({str(number): text for number, text in enumerate([query, *texts])}, query)
