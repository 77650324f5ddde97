"""Merges two changed copies of a node, so that a conflict is data in the result and nothing is dropped."""

from collections.abc import Callable
from typing import NamedTuple

from cortex_git.errors import CortexError
from cortex_git.notes import conflicts, splice
from cortex_git.notes.merge_fields import merge_fields, with_entries
from cortex_git.notes.merge_lines import merge_text, pick
from cortex_git.notes.parse import BOM, parse, split


class Merged(NamedTuple):
    """A merge's bytes. `conflict` says that this merge met one, whatever its inputs held already."""

    data: bytes
    conflict: bool


class Retraced(NamedTuple):
    """Whether each side has held the other's bytes since they parted, and whether the newer copied the older's."""

    by_older: bool
    by_newer: bool
    newer_is_copy: bool


# Gives a conflict's two readings, the older first.
ByAge = Callable[[conflicts.Segment], tuple[bytes, bytes]]


def merge(base: bytes | None, older: bytes, newer: bytes) -> Merged:
    """Both sides' changes to `base`, which is None if each side created the file.

    What is not text can hold no markers, so it gives the newer side and a conflict.
    """
    if base in (older, newer) or older == newer:
        return Merged(pick(base, older, newer), False)
    sides = [base or b"", older, newer]
    if not all(map(is_text, sides)):
        return Merged(newer, True)
    # A side that gained a BOM or other line ends has not thereby changed every line.
    bom = BOM * pick(*(side.startswith(BOM) for side in sides))
    sides = [side.removeprefix(BOM) for side in sides]
    crlf = False
    if all(side.count(b"\r\n") in (0, side.count(b"\n")) for side in sides):
        crlf = pick(*(b"\r\n" in side for side in sides))
        sides = [side.replace(b"\r\n", b"\n") for side in sides]
    try:
        data, conflict = _by_parts(sides, created=base is None)
    except CortexError:
        data, conflict = merge_text(None if base is None else sides[0], sides[1], sides[2])
    return Merged(bom + (data.replace(b"\n", b"\r\n") if crlf else data), conflict)


def merge_sides(base: bytes | None, older: bytes, newer: bytes, retraced: Callable[[], Retraced]) -> Merged:
    """Merge as `merge` does, but a conflict goes to a side that once held the other's bytes and moved on.

    The older side wins so only over a mere copy of its past, as when a squash brings back an earlier state.
    """
    merged = merge(base, older, newer)
    if merged.conflict:
        by_older, by_newer, newer_is_copy = retraced()
        if by_newer and not by_older:
            return Merged(newer, False)
        if by_older and newer_is_copy and not by_newer:
            return Merged(older, False)
    return merged


def survivor(edited: bytes, deleted_by: str) -> bytes:
    """An edited file that says that the "older" or "newer" side deleted it."""
    if not is_text(edited):
        return edited
    try:
        return with_entries(edited, list(conflicts.deletion("", deleted_by).items()))
    except CortexError:
        start, newline = split(edited)[3], splice.line_end(edited)
        body = edited[start:].removesuffix(newline) + newline
        pair = (b"", body) if deleted_by == "older" else (body, b"")
        return splice.with_content(edited[:start], conflicts.marked([pair], newline), newline)


def resolved(data: bytes, keep: str, by_age: ByAge | None = None) -> bytes | None:
    """The file with each conflict ended in favour of "older", "newer" or "both". None if that deletes it.

    A field holds one value, so with "both" it stays as it is. Without `by_age`, a first reading is the older.
    """
    start = conflicts.markers_start(data, parse(data))
    data = data[:start] + _chosen(data[start:], keep, by_age)
    fields = splice.fields(data)
    for entry in conflicts.entries(fields):
        if entry.deleted and keep in str(entry.value):
            if not entry.field:
                return None
            data = splice.remove_field(data, entry.field)
        elif keep == "older" and not entry.deleted:
            data = splice.set_field(data, entry.field, entry.value)
        del fields[conflicts.KEY][entry.key]
        rest = fields[conflicts.KEY]
        data = (
            splice.set_field(data, conflicts.KEY, rest) if rest else splice.remove_field(data, conflicts.KEY)
        )
    return data


def _chosen(text: bytes, keep: str, by_age: ByAge | None) -> bytes:
    parts = []
    for segment in conflicts.segments(text):
        if not segment.readings:
            parts.append(segment.text)
        elif keep == "both":
            parts += (_chosen(reading, keep, by_age) for reading in segment.readings)
        else:
            older, newer = by_age(segment) if by_age else segment.readings
            parts.append(_chosen(older if keep == "older" else newer, keep, by_age))
    return b"".join(parts)


def is_text(data: bytes) -> bool:
    """Git's test, which UTF-16 fails."""
    return b"\0" not in data[:8000] and not data.startswith((b"\xff\xfe", b"\xfe\xff"))


def _by_parts(sides: list[bytes], *, created: bool) -> tuple[bytes, bool]:
    base, older, newer = sides
    newline = splice.line_end(newer)
    spans = [(side, *split(side)[1:]) for side in sides]
    heads = [side[:body] for side, _, _, body in spans]
    bodies = [side[body:] for side, _, _, body in spans]
    if any(b"\n<<<<<<<" in head for head in heads):
        return merge_text(None if created else base, older, newer)
    head, disputed = pick(*heads), False
    if len(set(heads)) == len(heads):
        yaml, disputed = merge_fields(base, older, newer, newline)
        side, start, end, body = spans[2 if heads[2] else 1]
        head = side[:start] + yaml + side[end:body] if yaml or (heads[1] and heads[2]) else b""
    content, overlaps = merge_text(None if created else bodies[0], bodies[1], bodies[2])
    return splice.with_content(head, content, newline), disputed or overlaps
