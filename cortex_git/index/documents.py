"""A version as FTS5 is given it: its tokens, its number, and getting many of them into a table."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from cortex_git.index.schema import Database
from cortex_git.index.view import View
from cortex_git.notes.naming import stem
from cortex_git.notes.parse import Note, decode

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

# A document's number is its event's with one more byte, for its length. So scoring needs no look-up.
LENGTH_BITS = 8
LENGTHS = [2 ** (code / 8) for code in range(1 << LENGTH_BITS)]
# What a word counts for in a title, name, alias or tag, against once in the text.
_LABEL_WEIGHT = 3
MOST = 99
_BATCH_BYTES = 2_000_000


def doc_number(event: int, length: int) -> int:
    return event << LENGTH_BITS | round(8 * math.log2(length + 1))


def length_code(doc: int) -> int:
    return doc & ((1 << LENGTH_BITS) - 1)


class Doc(NamedTuple):
    """A row of a shelf's `docs`. `checksum` is that of its tokens."""

    event: int
    lineage: int
    path: str
    note: int
    doc: int = 0
    checksum: int = 0


def read(view: View, docs: Sequence[Doc]) -> Iterator[tuple[Doc, bytes, Note]]:
    rows = view.db.execute(
        "SELECT blob, own_id, title, status, tags, aliases, metadata, body_start, problem "
        "FROM json_each(?) j CROSS JOIN notes n ON n.id = j.value",
        (json.dumps([each.note for each in docs]),),
    ).fetchall()
    for each, row, data in zip(docs, rows, view.source.read_blobs([row[0] for row in rows]), strict=True):
        _, own_id, title, status, tags, aliases, metadata, body_start, problem = row
        tags, aliases, metadata = json.loads(f"[{tags}, {aliases}, {metadata}]")
        yield each, data or b"", Note(own_id, title, status, tags, aliases, metadata, body_start, problem)


def of_events(view: View, events: Collection[int]) -> list[Doc]:
    sql = "SELECT e.id, lineage, e.path, note FROM json_each(?) j CROSS JOIN events e ON e.id = j.value"
    return [Doc(*row) for row in view.db.execute(sql, (json.dumps(sorted(events)),))]


class Inserter:
    """Puts documents on a shelf in batches. FTS5 takes each on another core while the next is being read."""

    def __init__(self, db: Database, shelf: str) -> None:
        self._db = db
        self._shelf = shelf
        self._texts: dict[int, str] = {}
        self._size = 0
        self._rows: dict[str, list[Sequence[object]]] = {}
        self._worker: ThreadPoolExecutor | None = None
        self._job: Future[object] | None = None

    def add(self, texts: Mapping[int, str], **rows: Sequence[Sequence[object]]) -> None:
        self._texts.update(texts)
        self._size += sum(map(len, texts.values())) + 20 * sum(map(len, rows.values()))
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


def tokenise(path: str, data: bytes, note: Note, uncounted: Sequence[str] = ()) -> tuple[str, int]:
    """A version's words in order, for phrases and prefixes, then `_stem_count` once for each stem.

    FTS5 tells which documents hold a token, but not how often; so the count is made part of the token.
    """
    from cortex_git.notes.words import stems, words

    labels = [words(label) for label in (note.title or "", stem(path), *note.aliases, *note.tags)]
    # The folder that cortex chose says nothing about a note.
    folder = re.sub(r"^nodes(/\d{4}-\d\d)?$", "", path.rpartition("/")[0])
    others = [words(text) for text in (folder, note.id, note.status, *_texts(note.metadata)) if text]
    # Fields that could not be parsed are searched as the text that they are.
    body = words(decode(data[0 if note.problem else note.body_start :]))
    plain = [word for part in others for word in part] + body
    counts = Counter(stems(plain))
    for each in dict.fromkeys(stems([word for label in labels for word in label])):
        counts[each] += _LABEL_WEIGHT
    ordered = " _ ".join(map(" ".join, (*labels, *others, [*body, *uncounted])))
    counted = " ".join([f"_{each}_{count if count < MOST else MOST}" for each, count in counts.items()])
    return f"{ordered} {counted}", len(plain)


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [] if value is None or isinstance(value, bool) else [str(value)]
