"""A long note, which is parsed a window at a time, has the links and tags that one parse finds."""

import random

import pytest

from cortex_git.notes import markup, parser_events
from cortex_git.notes.parse import parse

INLINE = (
    *(
        "[[a]]",
        "![[b.png|é]]",
        "[c](c.md)",
        "[![d](d.png)](d.md)",
        "[e][far]",
        "[far]",
        "[none]",
        "word",
        "é",
    ),
    *("`[[code]] #code`", "#tag_{n}", "\\#escaped", "**[[f]] #bold{n}**", '<a href="g.md">g</a>', "a#no"),
)
LINES = {
    "paragraph": ["{}\n"],
    "one line": ["{} "],
    "list": ["- {}\n", "- {}\n\n", "  {}\n"],
    "table": ["| {} |\n"],
    "mixed": [
        "{}\n\n",
        "# {}\n",
        "```\n{}\n```\n",
        "\n    {}\n\n",
        "> {}\n",
        "1. {}\n",
        "   - {}\n",
        "\t- {}\r\n",
    ],
    "nested": ["      - {}\n\n", "    7. {}\n\n", "       > {}\n\n"],
}
OPENINGS = {"table": "| a |\n|-|\n", "nested": "- a\n  - b\n\n"}


def assert_same_in_windows(data, size, monkeypatch):
    monkeypatch.setattr(parser_events, "WINDOW_BYTES", len(data))
    whole = markup.scan(data, parse(data))
    monkeypatch.setattr(parser_events, "WINDOW_BYTES", size)
    assert markup.scan(data, parse(data)) == whole
    return whole


@pytest.mark.parametrize("shape", LINES)
def test_cuts_change_nothing(shape, monkeypatch):
    chance = random.Random(shape)
    texts = (" ".join(chance.choices(INLINE, k=3)).format(n=n) for n in range(600))
    body = "".join(chance.choice(LINES[shape]).format(text) for text in texts)
    data = f"{OPENINGS.get(shape, '')}{body}\n\n[far]: far.md\n".encode()
    for size in (400, 517, 1300):
        assert len(assert_same_in_windows(data, size, monkeypatch).references) > 300


@pytest.mark.parametrize("name", ["til", "dendron"])
def test_nor_in_real_notes(corpus, name, monkeypatch):
    files = [file.read_bytes() for file in corpus(name).rglob("*.md") if file.stat().st_size > 4000]
    assert len(files) > 0
    for data in files:
        assert_same_in_windows(data, 2000, monkeypatch)
