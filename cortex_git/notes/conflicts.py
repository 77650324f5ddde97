"""How a conflict stands in a node: between git's markers, or under `conflicts:` in the frontmatter."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from cortex_git.notes.parse import Note

KEY = "conflicts"

# Left for `re` to compile on first use, since nearly every note is cleared by a substring test.
_FENCE = rb"[ \t]*(?:(?:[-*+]|[0-9]+[.)])[ \t]+)?(`{3,}(?=[^`]*\Z)|~{3,})"
_MARKER = rb"(<{7,}|\|{7,}|>{7,})(?:[ \r\n]|\Z)|(={7,})\r?\n"
_ENTRY = r"(?s)(.*?)( ?\(deleted\))?(?: \([0-9]+\))?"


class Segment(NamedTuple):
    """A line as `text`, or a whole conflict with its two `readings`, in the order written."""

    text: bytes
    readings: tuple[bytes, bytes] | None = None

    @property
    def is_dated(self) -> bool:
        """Whether a conflict's markers are ours, which put the older reading first."""
        return self.text.partition(b"\n")[0].strip(b"< \r") == b"older"


class DisputedField(NamedTuple):
    """One key under `conflicts:`. With `deleted`, `value` names the side that removed the field or the node."""

    key: str
    field: str
    deleted: bool
    value: Any


def has_conflict(data: bytes, note: Note) -> bool:
    """Whether a merge left two readings in a file, given what `parse` made of it."""
    if KEY in note.metadata:
        labels = {"id": note.id, "title": note.title, "status": note.status, "tags": note.tags}
        if entries({name: value for name, value in labels.items() if value} | note.metadata):
            return True
    return b"<<<<<<<" in data and any(
        segment.readings for segment in segments(data[markers_start(data, note) :])
    )


def markers_start(data: bytes, note: Note) -> int:
    """Where to look for markers: in the content, unless they have broken the frontmatter."""
    return 0 if b"\n<<<<<<<" in data[: note.body_start] else note.body_start


def entries(fields: Mapping[str, Any]) -> list[DisputedField]:
    """What is disputed among these fields. A `conflicts:` that names none of them is the user's own."""
    listed = fields.get(KEY)
    found = []
    for key, value in listed.items() if isinstance(listed, dict) else ():
        match = re.fullmatch(_ENTRY, key)
        assert match
        field, deleted = (key, False) if key in fields else (match[1], bool(match[2]))
        if (field in fields and field != KEY) or (deleted and not field):
            found.append(DisputedField(key, field, deleted, value))
    return found


def deletion(field: str, side: str) -> dict[str, str]:
    """The entry which says that the "older" or "newer" side removed a field or, without one, the node."""
    return {f"{field} (deleted)".lstrip(): f"on the {side} side"}


def lines(text: bytes) -> list[bytes]:
    """Lines as git sees them, with their ends."""
    return re.findall(rb"[^\n]*\n|[^\n]+", text)


def segments(text: bytes) -> Iterator[Segment]:
    """The text in order. Markers in a code fence are quoted, for `marked` never puts its own there."""
    rows = lines(text)
    ends = _ends(rows) if b"<<<<<<<" in text else {}
    fence, at = b"", 0
    while at < len(rows):
        if at in ends and not fence:
            first, middle, last = ends[at]
            readings = b"".join(rows[at + 1 : first]), b"".join(rows[middle + 1 : last])
            yield Segment(b"".join(rows[at : last + 1]), readings)
            at = last + 1
        else:
            fence = _fence_after(fence, rows[at]) if ends else b""
            yield Segment(rows[at])
            at += 1


def _ends(rows: list[bytes]) -> dict[int, tuple[int, int, int]]:
    """For each opening marker: where its first reading ends, its divider, and its closing marker."""
    ends = {}
    following: dict[bytes, int] = {}
    closed_by: dict[int, int | None] = {}
    marker = re.compile(_MARKER)
    for at in reversed(range(len(rows))):
        if not (match := marker.match(rows[at])):
            continue
        sign = match[1] or match[2]
        if sign[:1] == b"=":
            closed_by[at] = following.get(b">" * len(sign))
        elif sign[:1] == b"<" and (middle := following.get(b"=" * len(sign))) and (last := closed_by[middle]):
            # Git's diff3 style shows the common ancestor between the readings.
            first = min(following.get(b"|" * len(sign), middle), middle)
            if following.get(sign, last) >= middle:
                ends[at] = first, middle, last
        following[sign] = at
    return ends


def marked(pairs: Iterable[tuple[bytes, bytes]], newline: bytes) -> bytes:
    """Join (older, newer) stretches of whole lines, with markers where they differ.

    A conflict grows to hold the whole of a code fence that it touches, or it would read as a quotation.
    """
    whole: list[bytes] = []
    held: tuple[list[bytes], list[bytes]] = [], []
    fences = [b"", b""]

    def release() -> None:
        older, newer = map(b"".join, held)
        whole.append(older if older == newer else _between_markers(older, newer, newline))
        for side in held:
            side.clear()

    for pair in pairs:
        for side, text in enumerate(pair):
            held[side].append(text)
            for segment in segments(text):
                if not segment.readings:
                    fences[side] = _fence_after(fences[side], segment.text)
        if not any(fences):
            release()
    release()
    return b"".join(whole)


def _between_markers(older: bytes, newer: bytes, newline: bytes) -> bytes:
    # Longer markers tell this conflict from an earlier one inside it, or from a heading's underline.
    taken = {len(match[1] or match[2]) for row in lines(older + newer) if (match := re.match(_MARKER, row))}
    size = next(size for size in range(7, 8 + len(taken)) if size not in taken)
    opening, divider, closing = b"<" * size + b" older", b"=" * size, b">" * size + b" newer"
    return opening + newline + older + divider + newline + newer + closing + newline


def _fence_after(fence: bytes, line: bytes) -> bytes:
    """The fence that is open after a line, given the one that was open before it."""
    if fence:
        bare = line.strip()
        return b"" if bare.startswith(fence) and not bare.strip(fence[:1]) else fence
    match = re.match(_FENCE, line) if b"```" in line or b"~~~" in line else None
    return match[1] if match else b""
