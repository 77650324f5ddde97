"""Cut a note into passages, which are what `recall` chooses from and what a model embeds."""

from __future__ import annotations

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from cortex_git.notes.outline import outline

# Raise it with any change to where passages end or to what is embedded: vectors are then made again.
VERSION = 2
_LONGEST = 1000
_SHORTEST = 400
# Each matches from a character that is no white space to the last before a break.
_PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
_PIECES = (r"\S.*", r"(?s)\S.*?(?:[.!?](?=\s)|[。！？]|\Z)", rf"\S{{1,{_LONGEST}}}")


class Cut(NamedTuple):
    """Where a passage lies in a note's text. If it is part of a long code block, `whole` is that block's span."""

    start: int
    end: int
    whole: tuple[int, int] | None = None


@lru_cache(maxsize=32)
def passages(content: str) -> list[Cut]:
    """Each paragraph, list, table or code block, with the heading or the line ending in a colon that leads to it.

    One of more than 1,000 characters is cut between lines, or else sentences. The pieces themselves say where, and
    not their distance from the start, so an edit changes the passages around it and versions share the rest.
    """
    found: list[Cut] = []
    leads = False
    for start, end, kind in _blocks(content):
        end = start + len(content[start:end].rstrip())
        if leads and kind != "heading" and start - found[-1].start < _SHORTEST:
            start = found.pop().start
        if end - start <= _LONGEST:
            found.append(Cut(start, end))
        else:
            whole = (start, end) if kind == "code" else None
            found += (Cut(*span, whole) for span in _packed(content, start, end))
        leads = kind == "heading" or content[end - 1] in ":："
    return found


def of_lines(content: str, lines: Collection[str]) -> list[Cut]:
    """The passages that have any of these stripped lines, each narrowed to run from the first to the last."""
    spans = [each.span() for each in re.finditer(r"\S.*", content) if each[0].strip() in lines]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    found = []
    for start, end, _ in passages(content):
        first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
        if first <= last:
            found.append(Cut(max(start, starts[first]), min(end, ends[last])))
    return found


def embedded(title: str, content: str) -> list[str]:
    """What a model is given for each passage. The first has the title too, which alone stands for an empty note."""
    texts = [" ".join(content[start:end].split()) for start, end, _ in passages(content)]
    # A title such as a date or a serial number means nothing to a model.
    if re.search(r"[^\W\d_]{3}|[^\0-\x7f]", title) and title not in content[: len(title) + 10]:
        texts[:1] = ["\n".join([title[:_SHORTEST], *texts[:1]])]
    return texts


def _blocks(content: str) -> Iterator[tuple[int, int, str]]:
    """The span of each heading, code block and run of other lines, with which of these it is."""
    sections, code = outline(content)
    marked = [(each.start, each.body, "heading") for each in sections] + [(*span, "code") for span in code]
    done = 0
    for start, end, kind in [*sorted(marked), (len(content), len(content), "")]:
        yield from ((*each.span(), "prose") for each in _PARAGRAPH.finditer(content, done, start))
        if kind:
            yield start, end, kind
        done = end


def _packed(content: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    first = last = start
    for opening, close in _pieces(content, start, end, 0):
        turning = last - first >= _SHORTEST and zlib.crc32(content[opening:close].encode()) % 3 == 0
        if last > first and (turning or close - first > _LONGEST):
            yield first, last
            first = opening
        last = close
    yield first, last


def _pieces(content: str, start: int, end: int, level: int) -> Iterator[tuple[int, int]]:
    for piece in re.compile(_PIECES[level]).finditer(content, start, end):
        if piece.end() - piece.start() > _LONGEST:
            yield from _pieces(content, *piece.span(), level + 1)
        else:
            yield piece.span()
