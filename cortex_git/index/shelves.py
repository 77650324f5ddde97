"""The words, tags and links of versions, read only once a question needs them.

Today's shelf holds the current versions alone, so that a long history costs ordinary commands nothing. The
past shelf gains the versions of each moment that is asked about.
"""

from __future__ import annotations

import json
import math
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from cortex_git.errors import StorageError
from cortex_git.index.memo import moment_key, remembered
from cortex_git.index.schema import FOREVER, FORGET_HAND_BLOBS, Database, Outdated
from cortex_git.index.view import Moment, View
from cortex_git.notes.naming import is_node, key, stem
from cortex_git.notes.parse import Note, decode

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

# A document's number is its event's with one more byte, for its length. So scoring needs no look-up.
LENGTH_BITS = 8
LENGTHS = [2 ** (code / 8) for code in range(1 << LENGTH_BITS)]
# What a word counts for in a title, name, alias or tag, against once in the text.
_LABEL_WEIGHT = 3
_MOST = 99
_BATCH_BYTES = 2_000_000


class Shelf(NamedTuple):
    """The prefix of a shelf's tables, and SQL for the events on it that a moment holds."""

    name: str
    events: str

    @property
    def is_whole(self) -> bool:
        """Whether everything on the shelf belongs to the moment."""
        return self.name == "today"


def link_name(target: str) -> str:
    """What a link has in common with every file that it might lead to."""
    return key(stem(target) if is_node(target.rpartition("/")[2]) else target.rpartition("/")[2])


def stocked(view: View, moment: Moment | None) -> Shelf:
    """The shelf that holds a moment's versions; with None, every version."""
    if moment and moment.is_present:
        if view.db.value("SELECT 1 FROM stale LIMIT 1"):
            _restock_today(view)
        return Shelf("today", view.events(moment))
    return remembered(view.db, ("stocked", moment_key(view.db, moment)), lambda: _stock_past(view, moment))


def _stock_past(view: View, moment: Moment | None) -> Shelf:
    _add_missing(view, events := view.events(moment))
    return Shelf("past", events)


def stock_ahead(view: View, events: Sequence[int]) -> None:
    """Put these versions on the past shelf before a question needs them."""
    _add_missing(
        view, f"SELECT event FROM json_each('{list(events)}') CROSS JOIN versions ON event = value WHERE live"
    )


def _add_missing(view: View, events: str) -> None:
    sql = f"SELECT event FROM ({events}) WHERE event NOT IN (SELECT event FROM past_docs)"
    if missing := view.db.column(sql):
        _add(view, "past", missing)


def _restock_today(view: View) -> None:
    db = view.db
    db.require_writing()
    sql = f"SELECT event FROM stale CROSS JOIN versions USING (node) WHERE valid_until = {FOREVER} AND live"
    current = set(db.column(sql))
    shelved = db.execute("SELECT d.* FROM stale s CROSS JOIN today_docs d ON d.lineage = s.node").fetchall()
    old = sorted(_Doc._make(row) for row in shelved if row[0] not in current)
    _remove(view, old)
    lengths = Counter(dict(json.loads(db.get("today_lengths") or "[]")))
    lengths.subtract(length_code(each.doc) for each in old)
    lengths.update(map(length_code, _add(view, "today", current.difference(row[0] for row in shelved))))
    db.set(today_lengths=json.dumps(list((+lengths).items())))
    db.execute("DELETE FROM stale")
    db.execute(FORGET_HAND_BLOBS)


def length_code(doc: int) -> int:
    return doc & ((1 << LENGTH_BITS) - 1)


class _Doc(NamedTuple):
    """A row of a shelf's `docs`. `checksum` is that of its tokens."""

    event: int
    lineage: int
    path: str
    note: int
    doc: int = 0
    checksum: int = 0


def _read(view: View, docs: Sequence[_Doc]) -> Iterator[tuple[_Doc, bytes, Note]]:
    rows = view.db.execute(
        "SELECT blob, own_id, title, status, tags, aliases, metadata, body_start, problem "
        "FROM json_each(?) j CROSS JOIN notes n ON n.id = j.value",
        (json.dumps([each.note for each in docs]),),
    ).fetchall()
    for each, row, data in zip(docs, rows, view.source.read_blobs([row[0] for row in rows]), strict=True):
        _, own_id, title, status, tags, aliases, metadata, body_start, problem = row
        tags, aliases, metadata = json.loads(f"[{tags}, {aliases}, {metadata}]")
        yield each, data or b"", Note(own_id, title, status, tags, aliases, metadata, body_start, problem)


def _remove(view: View, docs: Sequence[_Doc]) -> None:
    """FTS5 keeps no copy of the text, which would treble the index; so it must be given the tokens again."""
    db = view.db
    try:
        for each, data, note in _read(view, docs):
            tokens, _ = _tokens(each.path, data, note)
            if zlib.crc32(tokens.encode()) != each.checksum:
                raise Outdated("the stemmer or Unicode's tables have changed")
            db.execute(
                "INSERT INTO today_text (today_text, rowid, words) VALUES ('delete', ?, ?)",
                (each.doc, tokens),
            )
    except StorageError as error:
        raise Outdated("git has pruned a version that the index held") from error
    for table in ("docs", "tags", "links"):
        db.executemany(f"DELETE FROM today_{table} WHERE event = ?", ((each.event,) for each in docs))


def _add(view: View, shelf: str, events: Collection[int]) -> list[int]:
    from cortex_git.notes import markup

    db = view.db
    db.require_writing()
    sql = "SELECT e.id, lineage, e.path, note FROM json_each(?) j CROSS JOIN events e ON e.id = j.value"
    wanted = [_Doc(*row) for row in db.execute(sql, (json.dumps(sorted(events)),))]
    added: list[int] = []
    with _Inserter(db, shelf) as inserter:
        for each, data, note in _read(view, wanted):
            tokens, length = _tokens(each.path, data, note)
            added.append(doc := each.event << LENGTH_BITS | round(8 * math.log2(length + 1)))
            found = markup.scan(data, note)
            links = []
            for position, link in enumerate(found.references):
                other = link.other[0] if link.other else None
                names = link_name(link.target), other and link_name(other)
                links.append(
                    (each.event, position, *names, link.target, other, link.wiki, link.relation, link.text)
                )
            tags = [(key(tag), each.event, tag) for tag in (*note.tags, *found.tags)]
            inserter.add(
                doc, tokens, docs=[(*each[:4], doc, zlib.crc32(tokens.encode()))], tags=tags, links=links
            )
            view.source.progress("indexing text", len(added), len(wanted))
    return added


class _Inserter:
    """Puts documents on a shelf in batches. FTS5 takes each on another core while the next is being read."""

    def __init__(self, db: Database, shelf: str) -> None:
        self._db = db
        self._shelf = shelf
        self._texts: dict[int, str] = {}
        self._size = 0
        self._rows: dict[str, list[Sequence[object]]] = {}
        self._worker: ThreadPoolExecutor | None = None
        self._job: Future[object] | None = None

    def add(self, doc: int, tokens: str, **rows: Sequence[Sequence[object]]) -> None:
        self._texts[doc] = tokens
        self._size += len(tokens)
        for table, new in rows.items():
            self._rows.setdefault(table, []).extend(new)
        if self._size > _BATCH_BYTES:
            from concurrent.futures import ThreadPoolExecutor

            self._worker = self._worker or ThreadPoolExecutor(1)
            self._job = self._worker.submit(self._flush())

    def _flush(self) -> Callable[[], object]:
        """Insert the rows, and give what inserts the text: one statement, so that it never waits for Python."""
        texts, self._texts, self._size = json.dumps(self._texts, ensure_ascii=False), {}, 0
        if self._job:
            self._job.result()
        while self._rows:
            table, rows = self._rows.popitem()
            if rows:
                marks = ", ".join("?" * len(rows[0]))
                self._db.executemany(f"INSERT OR IGNORE INTO {self._shelf}_{table} VALUES ({marks})", rows)
        sql = f"INSERT INTO {self._shelf}_text (rowid, words) SELECT CAST(key AS INTEGER), value FROM json_each(?)"
        return partial(self._db.execute, sql, (texts,))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._worker or nullcontext():
            if not failure:
                self._flush()()


def _tokens(path: str, data: bytes, note: Note) -> tuple[str, int]:
    """A version's words in order, for phrases and prefixes, then `_stem_count` once for each stem.

    FTS5 tells which documents hold a token, but not how often; so the count is made part of the token.
    """
    from cortex_git.notes.words import stems, words

    labels = [words(label) for label in (note.title or "", stem(path), *note.aliases, *note.tags)]
    others = [
        words(text)
        for text in (path.rpartition("/")[0], note.id, note.status, *_texts(note.metadata))
        if text
    ]
    # Fields that could not be parsed are searched as the text that they are.
    body = words(decode(data[0 if note.problem else note.body_start :]))
    plain = [word for part in others for word in part] + body
    counts = Counter(stems(plain))
    for each in dict.fromkeys(stems([word for label in labels for word in label])):
        counts[each] += _LABEL_WEIGHT
    ordered = " _ ".join(map(" ".join, (*labels, *others, body)))
    counted = " ".join([f"_{each}_{count if count < _MOST else _MOST}" for each, count in counts.items()])
    return f"{ordered} {counted}", len(plain)


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [] if value is None or isinstance(value, bool) else [str(value)]
