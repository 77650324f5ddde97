"""A note's headings and fenced code blocks, and the section that a heading opens.

Every hit of a search needs these, and a parser would build each link and list item too. So only lines are looked
at here, and the tests compare the result with a CommonMark parser's.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from cortex_git.notes.words import words

_MARKED_LINE = re.compile(
    r"\n(?:[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(?P<fence>```+(?=[^`\n]*$)|~~~+)(?P<info>.*)"
    r"| {0,3}(?:(?P<hashes>#{1,6})(?P<title>[ \t].*|\r?)|(?P<rule>=+|--+)[ \t\r]*|(?P<comment><!--).*))$",
    re.MULTILINE,
)
_NO_PARAGRAPH = r"\s*$|    |\t| *(?:[-*+>|]\s|[<>|#]|\d+[.)]\s|```|~~~|[-=*_]+\s*$)"


class Section(NamedTuple):
    """A heading, which stands from `start` to `body` of the text. What it heads goes on until `end`."""

    level: int
    title: str
    start: int
    body: int
    end: int


class Outline(NamedTuple):
    """A text's sections and the spans of its code blocks with their fences, each in order."""

    sections: list[Section]
    code: list[tuple[int, int]]

    def heading_at(self, position: int) -> str | None:
        """The nearest heading at or before a position."""
        place = bisect_right(self.sections, position, key=lambda each: each.start)
        return (self.sections[place - 1].title or None) if place else None


@lru_cache(maxsize=32)
def outline(text: str) -> Outline:
    """Find the headings and code blocks of the text after a note's frontmatter."""
    sections: list[Section] = []
    code: list[tuple[int, int]] = []
    fence, opened, hidden_until = "", 0, 0
    for line in _MARKED_LINE.finditer(f"\n{text}"):
        start, end = line.start(), line.end() - 1
        if fence:
            if (line["fence"] or "").startswith(fence) and not line["info"].strip():
                code.append((opened, end))
                fence = ""
        elif start < hidden_until:
            continue
        elif line["fence"]:
            fence, opened = line["fence"], start
        elif line["comment"]:
            hidden_until = closed if (closed := text.find("-->", start)) >= 0 else len(text)
        elif line["hashes"]:
            title = line["title"].rstrip()
            if title.rstrip("#").endswith((" ", "\t")):
                title = title.rstrip("#")
            sections.append(Section(len(line["hashes"]), title.strip(), start, end, len(text)))
        elif start and (above := _underlined(text, start)) is not None:
            level = 1 if line["rule"][0] == "=" else 2
            sections.append(Section(level, text[above:start].strip(), above, end, len(text)))
    if fence:
        code.append((opened, len(text.rstrip())))
    unclosed: list[int] = []
    for place, section in enumerate(sections):
        while unclosed and sections[unclosed[-1]].level >= section.level:
            last = unclosed.pop()
            sections[last] = sections[last]._replace(end=section.start)
        unclosed.append(place)
    return Outline(sections, code)


def _underlined(text: str, rule: int) -> int | None:
    """Where the line above a rule starts, if that is a paragraph by itself and so a heading."""
    above = text.rfind("\n", 0, rule - 1) + 1
    before = text[text.rfind("\n", 0, max(above - 1, 0)) + 1 : above].strip()
    alone = not before or before.startswith(("#", "```", "~~~", "===", "---"))
    return above if alone and not re.match(_NO_PARAGRAPH, text[above : rule - 1]) else None


def named(sections: Sequence[Section], name: str) -> list[Section]:
    """The sections with this heading: as it is written, or else by its words, as in `#setting-up`.

    `Parent#Child` is a heading beneath another.
    """
    if found := _headed(sections, name):
        return found
    for cut in re.finditer("#", name):
        for parent in _headed(sections, name[: cut.start()]):
            beneath = [each for each in sections if parent.start < each.start < parent.end]
            found += named(beneath, name[cut.end() :])
    return sorted(set(found), key=lambda each: each.start)


def _headed(sections: Sequence[Section], name: str) -> list[Section]:
    wanted = words(name)
    return [each for each in sections if each.title and each.title == name.strip()] or [
        each for each in sections if wanted and words(each.title) == wanted
    ]


def contents(text: str, room: int = 1500) -> list[str]:
    """A line for each heading, as `## Title (size of its section)`, in about `room` characters.

    The deepest levels are left out until the rest fit, and then the last headings are.
    """
    sections = [each for each in outline(text).sections if each.title]
    while sum(len(each.title) + 12 for each in sections) > room:
        deepest = max(each.level for each in sections)
        if len(higher := [each for each in sections if each.level < deepest]) < 2:
            break
        sections = higher
    lines = []
    for place, each in enumerate(sections):
        lines.append(f"{'#' * each.level} {each.title[:100]} ({each.end - each.start:,})")
        if (room := room - len(lines[-1]) - 1) < 0 and sections[place + 1 :]:
            return [*lines, f"and {len(sections) - place - 1:,} more"]
    return lines
