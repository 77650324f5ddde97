"""Aligns rows in columns, and fits them to the terminal."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cortex_git.cli.output.terminal import Line, Styled, escape, screen

_GAP = "  "
_NARROWEST = 12


class Column(NamedTuple):
    """A column. One that `shrinks` is cut short on a narrow terminal, and never in a pipe."""

    heading: str
    style: str = "plain"
    right: bool = False
    shrinks: bool = False


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (each for each in text if unicodedata.category(each) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in visible)


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    text = text[:width]
    while _width(text) >= width:
        text = text[:-1]
    return text + "…"


def _fit(columns: Sequence[Column], widths: dict[int, int], room: int) -> None:
    shrinking = [place for place in widths if columns[place].shrinks]
    excess = sum(widths.values()) + len(_GAP) * (len(widths) - 1) - room
    for _ in range(excess if shrinking else 0):
        widest = max(shrinking, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1


def table(columns: Sequence[Column], rows: Iterable[Sequence[str]]) -> Iterator[Line]:
    """A heading and the rows, without the columns that are empty throughout."""
    cells = [[escape(cell).replace("\t", " ") for cell in row] for row in rows]
    if not cells:
        return
    headings = [column.heading for column in columns]
    widths = {
        place: max(map(_width, (headings[place], *texts)))
        for place, texts in enumerate(zip(*cells, strict=True))
        if any(texts)
    }
    if size := screen():
        _fit(columns, widths, size.columns)
    for row in (headings, *cells):
        line: list[Styled | str] = []
        owed = ""
        for place, width in widths.items():
            column, text = columns[place], _cut(row[place], width)
            before, after = " " * (width - _width(text)), ""
            if not column.right:
                before, after = after, before
            # Spaces are written only before more text, so that no line ends in them.
            owed += before
            if text:
                line += [owed, Styled(text, "faint" if row is headings else column.style)]
                owed = ""
            owed += after + _GAP
        yield line
