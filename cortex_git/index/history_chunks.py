"""The `ever_*` tables, which hold all versions. Those of one node share the chunks of text that they have in
common.

Kept whole, a note that grew by a line in each of 2,000 versions would cost a thousand times its size. A chunk ends
where its own lines say, so an edit changes only the chunk that it is in.
"""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cortex_git.index.documents import Inserter, Reader, doc_number, of_events, read, tokenise
from cortex_git.index.view import View
from cortex_git.notes import markup
from cortex_git.notes.parse import Note, as_utf8, decode
from cortex_git.notes.paths import key
from cortex_git.notes.words import words

# One line in so many can begin a chunk.
_LINES = 32
# A chunk also has the first words of the next, uncounted, so that a phrase can run across the cut.
_OVERLAP = re.compile(rb"(?s).{0,400}(?=\s|\Z)|")
_NO_FIELDS = Note(None, None, None, (), (), {}, 0, None)


class _Chunk(NamedTuple):
    """`tokens` is None if this node's chunk with that `digest` was given before."""

    digest: bytes
    tokens: str | None = None
    length: int = 0
    tags: Sequence[str] = ()


class _Cutter(Reader[list[_Chunk]]):
    """A version's fields as one chunk, and then those of its text. It is given a node's versions together."""

    def __init__(self) -> None:
        self._lineage = 0
        self._given: set[bytes] = set()

    def read(self, lineage: int, path: str, data: bytes, note: Note) -> list[_Chunk]:
        if lineage != self._lineage:
            self._lineage, self._given = lineage, set()
        tokens, length = tokenise(path, b"", note)
        chunks = [_Chunk(_digest(repr((tokens, note.tags)).encode()), tokens, length, note.tags)]
        for text, opening in _cut(as_utf8(data)[0 if note.problem else note.body_start :]):
            if (digest := _digest(b"%d %b%b" % (len(text), text, opening))) in self._given:
                chunks.append(_Chunk(digest))
            else:
                self._given.add(digest)
                tokens, length = tokenise("", text, _NO_FIELDS, words(decode(opening)))
                chunks.append(_Chunk(digest, tokens, length, markup.scan(text, _NO_FIELDS, links=False).tags))
        return chunks


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def add(view: View, events: Collection[int]) -> None:
    db = view.db
    db.require_writing()
    wanted = sorted(of_events(view, events), key=lambda each: each.lineage)
    last: int = db.value("SELECT max(chunk) FROM ever_chunks") or 0
    known: dict[bytes, tuple[int, int, Sequence[str]]] = {}
    inserter = Inserter(db, "ever")
    for done, (each, chunks) in enumerate(read(view, wanted, _Cutter())):
        if each.lineage != wanted[done - 1].lineage:
            known = {}
        texts = {}
        for chunk in chunks:
            if chunk.digest not in known:
                texts[last := last + 1] = chunk.tokens or ""
                known[chunk.digest] = last, chunk.length, chunk.tags
        parts = [known[chunk.digest] for chunk in chunks]
        doc = doc_number(each.event, sum(length for _, length, _ in parts))
        inserter.add(
            texts,
            docs=[(*each[:4], doc, 0, "")],
            chunks=[(part[0], doc, position) for position, part in enumerate(parts)],
            tags=[(key(tag), each.event, tag) for _, _, tags in parts for tag in tags],
        )
        view.progress("indexing the text of all versions", done + 1, len(wanted))
    inserter.flush()


def _cut(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk, and the opening of what follows it. Markdown reads a chunk as it would in its place."""
    lines = body.splitlines(keepends=True)
    start = end = first = ticks = tildes = 0
    for number in [number for number, mark in enumerate(map(zlib.crc32, lines)) if mark % _LINES == 1]:
        passed, first = b"".join(lines[first:number]), number
        end, ticks, tildes = end + len(passed), ticks + passed.count(b"```"), tildes + passed.count(b"~~~")
        if end > start and not (ticks % 2 or tildes % 2 or lines[number][:1].isspace()):
            opening = _OVERLAP.match(body, end)
            yield body[start:end], opening[0] if opening else b""
            start = end
    yield body[start:], b""
