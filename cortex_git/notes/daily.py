"""The day's note: its path, its first text from a template, and how two machines' copies of it join."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from cortex_git.notes import splice
from cortex_git.notes.date_formats import MONTHS, WEEKDAYS, formatted
from cortex_git.notes.parse import split
from cortex_git.notes.tools import JOURNAL_TITLE

_TIME_OF_DAY = r"\d:\d\d"


class Daily(NamedTuple):
    """Where the days' notes go, and the name of their template. Both formats are Moment.js's.

    In an `outline`, which is Logseq's, each text is a block and a template is a block of some page. `title_format`
    is how its links name a day.
    """

    folder: str = ""
    format: str = "YYYY-MM-DD"
    template: str = ""
    outline: bool = False
    title_format: str = JOURNAL_TITLE

    def path(self, day: datetime) -> str:
        """Return the path of a day's note in the base."""
        return f"{self.folder.strip('/')}/{formatted(day, self.format)}.md".lstrip("/")

    def filled(self, template: str, day: datetime) -> str:
        """Return a template with its dates and times. What a plugin would compute stays as it is."""
        if self.outline:
            return re.sub(r"<%\s*([a-zA-Z ]+?)\s*%>", lambda found: self._logseq(found, day), template)
        return re.sub(
            r"(?i)\{\{\s*(date|time|title|yesterday|tomorrow)\s*(?:([-+]\d{1,4})([dw]))?(?::([^{}\n]+?))?\s*\}\}",
            lambda found: self._obsidian(found, day),
            template,
        )

    def _obsidian(self, found: re.Match[str], day: datetime) -> str:
        name, days = found[1].lower(), int(found[2] or 0) * (7 if found[3] in ("w", "W") else 1)
        day += timedelta(days + {"yesterday": -1, "tomorrow": 1}.get(name, 0))
        usual = {"time": "HH:mm", "date": Daily().format}.get(name, self.format.rpartition("/")[2])
        return formatted(day, found[4].strip() if found[4] else usual)

    def _logseq(self, found: re.Match[str], day: datetime) -> str:
        offsets, name = {"today": 0, "current page": 0, "yesterday": -1, "tomorrow": 1}, found[1].lower()
        if name in offsets:
            return f"[[{formatted(day + timedelta(offsets[name]), self.title_format)}]]"
        return formatted(day, "HH:mm") if name == "time" else found[0]

    def entry(self, text: str) -> str:
        """Return a text as it is added to the note."""
        text = text.strip("\r\n")
        is_block = not self.outline or text.startswith("- ")
        return (text if is_block else "- " + text.replace("\n", "\n  ")) + "\n"


def outline_template(page: str, name: str) -> str | None:
    """Return the blocks of the template with this name, if a Logseq page has it."""
    lines = page.replace("\r\n", "\n").split("\n")
    sign = re.compile(rf"(?i)\s*(- )?template::\s*{re.escape(name)}\s*")
    if (place := next((number for number, line in enumerate(lines) if sign.fullmatch(line)), None)) is None:
        return None
    bullets = {
        number: len(found[1])
        for number, line in enumerate(lines)
        if (found := re.match(r"(\s*)-( |$)", line))
    }
    start = max((number for number in bullets if number <= place), default=0)
    later = [number for number in bullets if number > start]
    end = next((number for number in later if bullets[number] <= bullets.get(start, -1)), len(lines))
    first_child = min([*later, end])
    if re.search(r"(?i)template-including-parent::\s*false", "\n".join(lines[start:first_child])):
        start = first_child
    indent = lines[start][: bullets.get(start, 0)] if start < end else ""
    # A block's id names that one block, and so is not copied.
    own = r"(template|template-including-parent|id|collapsed)::.*"
    kept = (line for line in lines[start:end] if not re.fullmatch(rf"(?i)\s*{own}", line))
    text = "\n".join(re.sub(rf"(?i)(?<=-) {own}", "", line.removeprefix(indent)) for line in kept)
    return text.rstrip() + "\n" if text.strip() else ""


def is_daily(path: str) -> bool:
    """Whether a path is named for one day, and for no subject."""
    names = "|".join(f"{word}|{word[:3]}" for word in (*MONTHS, *WEEKDAYS))
    folder, _, name = path.rpartition(".")[0].rpartition("/")
    if re.search(
        r"[^\W\d_年月日]",
        re.sub(rf"(?i){names}|daily|journal|notes?|log|(?<=\d)(st|nd|rd|th)|w(?=\d)", "", name),
    ):
        return False
    numbers = re.findall(rf"(?i)\d\d?|{'|'.join(word[:3] for word in MONTHS)}", f"{folder}/{name}")
    return bool(re.search(r"\d", name)) and len(numbers) >= 3


def origin(path: str, older: bytes, newer: bytes) -> bytes | None:
    """Return what two machines that each made the day's note began from, so that a merge takes the rest of each for
    an append. None for any other note.
    """
    if not is_daily(path) or any(header and header.problem for header, *_ in map(split, (older, newer))):
        return None
    bodies = [data[split(data)[3] :].splitlines(keepends=True) for data in (older, newer)]
    ours, theirs = splice.fields(older), splice.fields(newer)
    # The older copy's time of day stays, as if it had changed the newer's.
    stamps = {
        name: value
        for name, value in theirs.items()
        if all(isinstance(each, str) and re.search(_TIME_OF_DAY, each) for each in (value, ours.get(name)))
    }
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(*bodies, strict=False))
    start = splice.with_content(b"", b"".join(line for line, _ in shared), splice.line_end(newer))
    return splice.set_fields(start, stamps) if stamps else start
