"""Quote the place in a note that shows best why a query found it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from cortex_git.notes.outline import outline
from cortex_git.notes.places import Spans, places
from cortex_git.notes.query import Term

# A term that occurs more often says little about where to look, and must not make a long note slow.
_HITS_PER_TERM = 100
# Past this distance from a space, the text has no word edges worth keeping to.
_LONGEST_WORD = 30
_VISIBLE = re.compile(r"\S")
# A key of the frontmatter, with the lines that continue it.
_FIELD = r"(?m)^(?!---|\+\+\+|title\b)\S.*(?:\n(?:[ \t]|- ).*)*"


class Text(NamedTuple):
    """A version's title, its frontmatter as written, and what follows that."""

    title: str
    header: str
    content: str

    def line_at(self, position: int) -> int:
        """The number of the file's line that holds a position of the content."""
        return 1 + self.header.count("\n") + self.content.count("\n", 0, position)


class Quote(NamedTuple):
    """Some of a note's text, with the heading above it and its line in the file."""

    text: str
    heading: str | None
    line: int


def matches(text: str, terms: Sequence[Term]) -> Spans:
    """The spans of characters that the terms match, in order and merged where they touch."""
    merged: Spans = []
    for start, end in places(text, [terms])[0]:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        elif start < end:
            merged.append((start, end))
    return merged


def snippet(note: Text, sought: Sequence[Sequence[Term]], width: int = 200, start: int = 0) -> Quote:
    """At most `width` characters around the best cluster of matches, or else from `start` on.

    Prose is put on one line, and code keeps its lines. The heading that is the title is left out. A field comes
    first if it holds a word that the title and the text lack.
    """
    content, shape = note.content, outline(note.content)
    opening = _after_space(content, 0)
    if (first := next(iter(shape.sections), None)) and first.start <= opening and first.title == note.title:
        opening = _after_space(content, first.body)
    found = places(content, sought, _HITS_PER_TERM)
    hits = [[span for span in spans if span[0] >= opening] for spans in found]
    start, end = best_cluster(hits, sought, width * 3 // 4) if any(hits) else (max(start, opening),) * 2
    position = start if any(hits) else min(start, len(content.rstrip()))
    heading, line = shape.heading_at(position), note.line_at(position)
    lead = ""
    if fields := matching_fields(
        note, [terms for terms, spans in zip(sought, found, strict=True) if not spans]
    ):
        (spans,) = places(fields[0].text, [[term for terms in sought for term in terms]], 1)
        lead = _excerpt(fields[0].text, [], 0, *spans[0], width // 2) + "\n"
        if not any(hits):
            heading, line = None, fields[0].line
    text = lead + _excerpt(content, shape.code, opening, start, end, width - len(lead))
    return Quote(text.rstrip(), heading, line)


def _after_space(text: str, position: int) -> int:
    """Return where the next character stands that is not white space, without copying a text that may be long."""
    found = _VISIBLE.search(text, position)
    return found.start() if found else len(text)


def matching_fields(note: Text, sought: Sequence[Sequence[Term]]) -> list[Quote]:
    """The fields of the frontmatter that hold any of these terms, but for those terms that the title holds."""
    if not (note.header and sought):
        return []
    in_title = places(note.title, sought, 1)
    terms = [term for terms, spans in zip(sought, in_title, strict=True) if not spans for term in terms]
    starts = [start for start, _ in places(note.header, [terms], _HITS_PER_TERM)[0]]
    return [
        Quote(field[0].rstrip(), None, 1 + note.header.count("\n", 0, field.start()))
        for field in (re.finditer(_FIELD, note.header) if starts else ())
        if any(field.start() <= start < field.end() for start in starts)
    ]


def best_cluster(hits: Sequence[Spans], sought: Sequence[Sequence[Term]], reach: int) -> tuple[int, int]:
    """The first span within reach that holds the most terms, favouring required and rare ones."""
    weights = [
        100 * (1 + terms[0].required) + 100 // (len(spans) or 1)
        for terms, spans in zip(sought, hits, strict=True)
    ]
    ordered = sorted((start, end, term) for term, spans in enumerate(hits) for start, end in spans)
    counts = [0] * len(sought)
    best, best_score, score, first = (0, 0), 0, 0, 0
    for last, (_, end, term) in enumerate(ordered):
        score += 0 if counts[term] else weights[term]
        counts[term] += 1
        while first < last:
            start, _, oldest = ordered[first]
            if end - start <= reach and counts[oldest] == 1:
                break
            counts[oldest] -= 1
            score -= 0 if counts[oldest] else weights[oldest]
            first += 1
        if score > best_score:
            best, best_score = (ordered[first][0], end), score
    return best


def _tidied(content: str, code: Spans, low: int, high: int) -> str:
    """A stretch of text with the white space of its prose collapsed, and its code without fences."""
    lines = []
    for start, end in code:
        if start < high and end > low:
            lines.append(" ".join(content[low:start].split()))
            inside = content[max(start, low) : min(end, high)].split("\n")
            lines += [each.rstrip() for each in inside if not each.lstrip().startswith(("```", "~~~"))]
            low = end
    lines.append(" ".join(content[low:high].split()))
    return "\n".join(filter(None, lines))


def _excerpt(content: str, code: Spans, opening: int, start: int, end: int, width: int) -> str:
    """The text around `start:end`, none of it from before `opening`."""
    # Twice the width leaves enough once white space is collapsed, in all but the emptiest text.
    low, high = max(start - 2 * width, opening), start + 2 * width
    code = [span for span in code if span[0] < high and span[1] > low]
    text = _tidied(content, code, low, high)
    first = max(len(_tidied(content, code, low, start + 1)) - 1, 0)
    last = min(first + end - start, len(text))
    left = max(min(first - max(width - (last - first), 0) // 3, len(text) - width + 2), 0)
    if low == opening and len(text) <= width:
        left = 0
    lead = "…" if left or low > opening else ""
    for edge, reach in (("\n", width), (" ", _LONGEST_WORD)) if lead else ():
        if (space := text.find(edge, max(left - 1, 0), min(first, left + reach))) >= 0:
            left = space + 1
            break
    text = lead + text[left:]
    if len(text) <= width and not content[high : high + 2 * width].strip():
        return text
    right = max(min(width - 1, len(text)), 0)
    least = max(last - left + len(lead), right - _LONGEST_WORD)
    space = next((at for edge in "\n " if (at := text.rfind(edge, least, right + 1)) > 0), right)
    return (text[:space].rstrip() + "…")[: max(width, 0)]
