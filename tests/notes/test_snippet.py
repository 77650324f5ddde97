"""Snippets and highlights quote the original text."""

import random

import pytest

from cortex_git.notes.query import parse
from cortex_git.notes.snippet import Text, matches, snippet

FILLER = "Some plain filler goes here.\n"


def quoted(content, terms, width=200):
    return snippet(Text("Untitled", "", content), [[term] for term in terms], width).text


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("Users Authenticate; reauthenticate", "authentication", ["Authenticate"]),
        ("happy dying skies hoping possibility", "happiness die sky hope possible", None),
        ("The deployment, redeployed", "deploy*", ["deployment"]),
        ("key\n  rotation, rotation key", '"key rotation"', ["key\n  rotation"]),
        ("a multi-agent job", "multi-agent", ["multi-agent"]),
        ("C, C# and C++17", "c++ c#", ["C#", "C++"]),
        ("❤️ Straße… ﬁne cafe\u0301 Zürich", "strasse café zurich", ["Straße", "cafe\u0301", "Zürich"]),
        ("提高了搜索的召回率。", "召回率 高", ["高", "召回率"]),
        ("のｶﾞｽとか\u3099っこう", "ガス がっこう", ["ｶﾞｽ", "か\u3099っこう"]),
        ("用Python写🚀", "python 🚀", ["Python", "🚀"]),
    ],
)
def test_matches(text: str, query: str, expected: list[str] | None) -> None:
    assert [text[start:end] for start, end in matches(text, parse(query))] == (expected or text.split())


def test_a_short_text_is_quoted_whole_on_one_line() -> None:
    assert quoted("\n# Keys\n\n\tRotate  them.\n", parse("rotate")) == "# Keys Rotate them."
    assert quoted("", parse("rotate")) == ""


def test_without_a_match_the_text_is_quoted_from_its_start() -> None:
    assert quoted(FILLER * 9, parse("zeppelin"), 20) == quoted(FILLER * 9, [], 20) == "Some plain filler…"


def test_the_place_with_most_terms_wins() -> None:
    text = "key key key key. " + FILLER * 20 + "We rotate the key. " + FILLER * 20
    assert quoted(text, parse("key rotation"), 40) == "…We rotate the key. Some plain filler…"


@pytest.mark.parametrize("filler", [FILLER, "Größe’s café. ", "我们提高了搜索。"])
def test_the_end_of_a_long_note_is_found(filler: str) -> None:
    assert quoted(filler * 20_000 + " Zeppelin.", parse("plain zeppelins")).endswith(" Zeppelin.")


def test_a_snippet_fits_holds_its_match_and_is_cut_at_word_edges() -> None:
    chance = random.Random(1)
    pieces = ["a", "plain", "Größe", "cafe\u0301", "(aside)", "召回", "\n\n", "    ", "❤️"]
    for _ in range(1000):
        parts = chance.choices(pieces, k=chance.randint(0, 80))
        parts.insert(chance.randint(0, len(parts)), "Zeppelin")
        text, width = " ".join(parts), chance.randint(16, 120)
        line = quoted(text, parse("zeppelin"), width)
        assert len(line) <= width and "Zeppelin" in line
        assert f" {line.strip('…')} " in f" {' '.join(text.split())} "


def test_code_keeps_its_lines_and_the_title_is_not_repeated() -> None:
    content = "\n# Keys\n\nRun\nthis:\n\n```py\nfor key in keys:\n    rotate(key)\n```\n\nDone.\n"
    quote = snippet(Text("Keys", "---\na: b\n---\n", content), [parse("rotate")])
    assert quote == ("Run this:\nfor key in keys:\n    rotate(key)\nDone.", "Keys", 12)


def test_a_field_is_shown_if_only_it_has_the_word() -> None:
    note = Text("Ana", "---\ntitle: Ana\nrole: cook\ncities:\n  - Porto\n  - Graz\n---\n", "A fine cook.\n")
    assert snippet(note, [parse("graz")]) == ("cities: - Porto - Graz\nA fine cook.", None, 4)
    assert snippet(note, [parse("cook"), parse("ana")]) == ("A fine cook.", None, 8)
