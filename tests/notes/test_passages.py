"""Headings, code blocks and passages."""

import random

import pyromark
import pytest

from cortex_git.notes.outline import contents, named, outline
from cortex_git.notes.passages import embedded, passages

BLOCKS = [
    "# One", "## Two ##", "### C# tips", "#tag", "####### no", "Under\n===", "Lined\n---", "---", "- item\n---",
    "```sh\n# comment\n\nls\n```", "~~~\n```\n# in\n~~~", "````\n```\n# in\n```\n````", "`` `x` ``", "```x``` y",
    "Prose\ngoes on.", "<!--\n# hidden\n-->", "| a |\n| --- |", "- ```\n  # in\n  ```", "> ```\n> # in\n> ```",
]  # fmt: skip


def cut(content):
    return [content[start:end] for start, end, _ in passages(content)]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_headings_and_code_are_those_that_commonmark_sees(newline):
    chance = random.Random(1)
    for _ in range(300):
        text = "\n\n".join(chance.choices(BLOCKS, k=6)).replace("\n", newline)
        opened = [
            (event["Start"], span["start"])
            for event, span in pyromark.events_with_range(text, options=pyromark.Options.ENABLE_TABLES)
            if isinstance(event, dict) and isinstance(event.get("Start"), dict)
        ]
        headings = [(int(tag["Heading"]["level"][1]), start) for tag, start in opened if "Heading" in tag]
        assert [(each.level, each.start) for each in outline(text).sections] == headings, text
        assert len(outline(text).code) == sum("CodeBlock" in tag for tag, _ in opened), text


def test_a_section_is_named_by_its_words_or_its_parent():
    text = "# Top\n## Setting up\n### Notes\na\n## C# tips ##\n### Notes\nb\n# End\n"
    sections = outline(text).sections

    def read(name):
        return [text[each.start : each.end] for each in named(sections, name)]

    assert read("setting-up") == ["## Setting up\n### Notes\na\n"]
    assert read("notes") == ["### Notes\na\n", "### Notes\nb\n"]
    assert read("C# tips#Notes") == read("Top#C# tips#Notes") == ["### Notes\nb\n"]
    assert read("End#Notes") == read("?") == read("#" * 60) == read("Top#" * 60) == []


def test_a_long_outline_loses_its_deepest_levels_and_then_its_end():
    text = "".join(f"## Part {part}\n" + "### Detail\n" * 9 for part in range(9))
    assert len(contents(text, 5000)) == 90
    assert contents(text, 300) == [f"## Part {part} (109)" for part in range(9)]
    assert contents(text, 20) == ["## Part 0 (109)", "## Part 1 (109)", "and 7 more"]


def test_a_heading_or_a_lead_goes_with_what_follows():
    assert cut("# A\n\nOne\ntwo.\n\nRun:\n\n```\na\n\nb\n```\nEnd.\n## B\n## C\n") == [
        "# A\n\nOne\ntwo.",
        "Run:\n\n```\na\n\nb\n```",
        "End.",
        "## B",
        "## C",
    ]
    assert embedded("Plans", "") == ["Plans"] and embedded("2024-01-01", "One\ntwo.") == ["One two."]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "word " * 3000,
        "字" * 5000,
        "One. Two!\n\n# Head\n" * 400,
        "```\n" + "x = 1\n\n" * 900,
        "a" + " " * 3000 + "b",
    ],
    ids=range(6),
)
def test_passages_are_short_and_lose_nothing(content):
    assert all(0 < len(each) <= 1000 for each in cut(content))
    assert "".join("".join(cut(content)).split()) == "".join(content.split())
