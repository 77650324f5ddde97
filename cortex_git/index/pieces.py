"""The shelf of all versions, where those of one node share the pieces of text that they have in common.

Kept whole, a note that grew by a line in each of 2,000 versions would cost a thousand times its size. A piece
ends where its own lines say, so an edit changes only the piece that it is in.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cortex_git.index.documents import Inserter, doc_number, of_events, read, tokenise
from cortex_git.index.view import View
from cortex_git.notes import markup
from cortex_git.notes.naming import key
from cortex_git.notes.parse import Note, decode
from cortex_git.notes.words import words

# One line in so many can begin a piece.
_LINES = 32
# A piece also has the first words of the next, uncounted, so that a phrase can run across the cut.
_OVERLAP = re.compile(rb"(?s).{0,400}(?=\s|\Z)|")
_NO_FIELDS = Note(None, None, None, (), (), {}, 0, None)


class _Piece(NamedTuple):
    id: int
    length: int
    tags: list[str]


def add(view: View, events: Collection[int]) -> None:
    db = view.db
    db.require_writing()
    wanted = sorted(of_events(view, events), key=lambda each: each.lineage)
    last: int = db.value("SELECT max(piece) FROM ever_parts") or 0
    known: dict[object, _Piece] = {}
    with Inserter(db, "ever") as inserter:
        for done, (each, data, note) in enumerate(read(view, wanted)):
            if each.lineage != wanted[done - 1].lineage:
                known = {}
            fields, length = tokenise(each.path, b"", note)
            texts = {(last := last + 1): fields}
            pieces = [_Piece(last, length, list(note.tags))]
            for cut in _cut(data[0 if note.problem else note.body_start :]):
                if cut not in known:
                    tokens, length = tokenise("", cut[0], _NO_FIELDS, words(decode(cut[1])))
                    texts[last := last + 1] = tokens
                    known[cut] = _Piece(last, length, markup.scan(cut[0], _NO_FIELDS, links=False).tags)
                pieces.append(known[cut])
            doc = doc_number(each.event, sum(piece.length for piece in pieces))
            inserter.add(
                texts,
                docs=[(*each[:4], doc, 0)],
                parts=[(piece.id, doc, position) for position, piece in enumerate(pieces)],
                tags=[(key(tag), each.event, tag) for piece in pieces for tag in piece.tags],
            )
            view.source.progress("indexing the text of all versions", done + 1, len(wanted))


def _cut(body: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each piece, and the opening of what follows it. Markdown reads a piece as it would in its place."""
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
