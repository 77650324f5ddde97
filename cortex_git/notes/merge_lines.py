"""Merges text by line with libgit2, and adds the rule that two appends both stay."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import pygit2
from pygit2.enums import FileMode, ObjectType

from cortex_git.notes.conflicts import marked, segments
from cortex_git.notes.splice import line_end

Value = TypeVar("Value")
Pair = tuple[bytes, bytes]


def pick(base: Value | None, older: Value, newer: Value) -> Value:
    """The side that changed, or the newer if both did."""
    return older if newer == base else newer


def merge_text(base: bytes | None, older: bytes, newer: bytes) -> tuple[bytes, bool]:
    """Both sides' changes, and whether some of them had to go between markers."""
    if base in (older, newer) or older == newer:
        return pick(base, older, newer), False
    newline = line_end(newer if b"\n" in newer else older)
    texts = (base or b"", older, newer)
    # A missing last line end would make an append look like a change to the line before it.
    unended = [bool(text) and not text.endswith(b"\n") for text in texts]
    before, first, second = (
        [segment.text for segment in segments(text + newline * short)]
        for text, short in zip(texts, unended, strict=True)
    )
    appended: list[bytes] = []
    if base is not None:
        first, early = _without_append(before, first)
        second, late = _without_append(before, second)
        # One append that begins with the other is the same one, seen again through a squash or a rebase.
        shorter, longer = sorted((early, late), key=len)
        appended = longer if longer[: len(shorter)] == shorter else early + late
    pairs = [*three_way(before, first, second), *((line, line) for line in appended)]
    conflict = any(one != other for one, other in pairs)
    merged = marked(pairs, newline) if conflict else b"".join(line for line, _ in pairs)
    return merged.removesuffix(newline) if pick(*unended) and not conflict else merged, conflict


def three_way(base: Sequence[bytes], older: Sequence[bytes], newer: Sequence[bytes]) -> Iterator[Pair]:
    """libgit2's merge as (older, newer) pairs: a merged line twice, or the two readings of a conflict."""
    # pygit2 fails on an empty result, so all three begin with a line of nothing.
    known, texts = _numbered(*([b"", *text] for text in (base, older, newer)))
    repository, objects = pygit2.Repository(), pygit2.Odb()
    blobs = _Blobs(texts)
    objects.add_backend(blobs, 1)
    repository.set_odb(objects)
    before, first, second = (pygit2.IndexEntry("note", blob, FileMode.BLOB) for blob in blobs.ids)
    merged = repository.merge_file_from_index(before, first, second)
    readings: list[list[bytes]] = []
    for line in merged.contents.splitlines():
        if line[0] in "<=":
            readings.append([])
        elif line[0] == ">":
            yield b"".join(readings[0]), b"".join(readings[1])
            readings = []
        elif readings:
            readings[-1].append(known[int(line)])
        else:
            yield known[int(line)], known[int(line)]


def _without_append(base: list[bytes], side: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    """A side's lines, parted from those that it added after the base's last."""
    kept = len(base)
    if side[:kept] != base:
        old, new = _numbered(base, side)[1]
        last = pygit2.Patch.create_from(old, new, context_lines=0).hunks[-1]
        kept = len(side) - (last.new_lines if not last.old_lines and last.old_start == len(base) else 0)
    return side[:kept], side[kept:]


def _numbered(*texts: Sequence[bytes]) -> tuple[list[bytes], list[bytes]]:
    """The distinct lines, and each text with a number for each line.

    Numbers pass through pygit2, which takes only UTF-8, and cannot be taken for libgit2's markers.
    """
    numbers: dict[bytes, int] = {}
    spelled = [b"".join(b"%d\n" % numbers.setdefault(line, len(numbers)) for line in text) for text in texts]
    return list(numbers), spelled


class _Blobs(pygit2.OdbBackend):
    """A few blobs in memory, since libgit2 merges only what is in an object database."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        super().__init__()
        self.ids = [pygit2.hash(text) for text in texts]
        self._texts = dict(zip(self.ids, texts, strict=True))

    def read_cb(self, blob: pygit2.Oid) -> tuple[int, bytes]:
        return ObjectType.BLOB, self._texts[blob]
