"""The vectors of passages, in a file of their own beside the index, and how close each version is to a question."""

from __future__ import annotations

import hashlib
import json
import math
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cortex_git.errors import StorageError
from cortex_git.index import schema
from cortex_git.index.search.corpus import Corpus
from cortex_git.index.search.encoder import Vector

_TABLES = """
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS passages (digest INTEGER PRIMARY KEY, vector BLOB);
    CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, digests TEXT) WITHOUT ROWID;
"""
_EACH = "IN (SELECT value FROM json_each(?))"
# Similarity counts from here, on a scale where unrelated texts have 0 and equal ones 1.
_FAINT = 0.2


def digest(passage: str) -> int:
    return int.from_bytes(hashlib.blake2b(passage.encode(), digest_size=8).digest(), signed=True)


class Layout:
    """A moment's documents, and the rows of their passages. `missing` has a document for each text without any."""

    def __init__(self, docs: Sequence[int], keys: Sequence[str], texts: Mapping[str, list[int]]) -> None:
        found = list(map(texts.get, keys))
        self.missing = {key: doc for doc, key, rows in zip(docs, keys, found, strict=True) if rows is None}
        self.waiting = found.count(None)
        self.docs = [doc for doc, rows in zip(docs, found, strict=True) if rows]
        self.places = dict(zip(self.docs, range(len(self.docs)), strict=True))
        self.rows = np.fromiter(chain.from_iterable(filter(None, found)), np.intp)
        self.starts = np.cumsum([0, *map(len, filter(None, found))])

    def __len__(self) -> int:
        return len(self.docs) + len(self.missing)


class Vectors:
    """One model's vectors. They are keyed by text, so they hold wherever HEAD goes and outlast the index.

    `stored` and `store` use only the file and may run beside a read; the rest belongs inside one.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        self._matrix: Vector = np.empty((0, 0), np.float32)
        self._rows: dict[int, int] = {}
        self._texts: dict[str, list[int]] = {}

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, timeout=60)) as db, db:
                db.executescript(_TABLES)
                yield db
        # An SQLite error that escaped from a read would be taken for the index's own.
        except sqlite3.Error as error:
            if not isinstance(error, sqlite3.OperationalError):
                with suppress(OSError):
                    schema.discard(self.file)
            raise StorageError(
                f"the vectors cannot be kept in {self.file}: {error}",
                "check the disk's space and the permissions",
            ) from error

    def stored(self, digests: Sequence[int]) -> set[int]:
        with self._opened() as db:
            rows = db.execute(f"SELECT digest FROM passages WHERE digest {_EACH}", (json.dumps(digests),))
            return {each for (each,) in rows}

    def store(self, passages: Mapping[int, Vector], texts: Mapping[str, list[int]]) -> None:
        with self._opened() as db:
            halved = ((each, vector.astype("<f2").tobytes()) for each, vector in passages.items())
            db.executemany("INSERT OR REPLACE INTO passages VALUES (?, ?)", halved)
            listed = ((key, json.dumps(digests)) for key, digests in texts.items())
            db.executemany("INSERT OR REPLACE INTO texts VALUES (?, ?)", listed)

    def layout(self, corpus: Corpus) -> Layout:
        def lay_out() -> Layout:
            # A note without a title of its own has its file's name.
            sql = f"""
                SELECT json_group_array(doc), json_group_array(n.blob || iif(n.title IS NULL, path, ''))
                FROM {corpus.source} CROSS JOIN notes n ON n.id = note
            """
            docs, keys = map(json.loads, corpus.view.db.execute(sql).fetchone())
            self._load(set(keys).difference(self._texts))
            return Layout(docs, keys, self._texts)

        layout = corpus.cached((self, len(self._texts)), lay_out)
        return lay_out() if self._load(layout.missing) else layout

    def _load(self, keys: Collection[str]) -> bool:
        """Read those of these texts that the file has, and say whether it had any."""
        before = len(self._texts)
        if keys:
            with suppress(StorageError), self._opened() as db:
                found = db.execute(f"SELECT * FROM texts WHERE key {_EACH}", (json.dumps(list(keys)),))
                texts = {key: json.loads(digests) for key, digests in found}
                new = sorted(set(chain.from_iterable(texts.values())).difference(self._rows))
                found = db.execute(f"SELECT * FROM passages WHERE digest {_EACH}", (json.dumps(new),))
                while batch := found.fetchmany(1024):
                    self._append(dict(batch), len(new))
                for key, digests in texts.items():
                    with suppress(KeyError):
                        self._texts[key] = [self._rows[each] for each in digests]
        return len(self._texts) > before

    def _append(self, passages: Mapping[int, bytes], expected: int) -> None:
        block = np.frombuffer(b"".join(passages.values()), "<f2").reshape(len(passages), -1)
        start, end = len(self._rows), len(self._rows) + len(passages)
        if end > len(self._matrix):
            # Rows that are never written take no memory.
            grown = np.empty((2 * (start + expected), block.shape[1]), np.float32)
            grown[:start] = self._matrix[:start].reshape(start, block.shape[1])
            self._matrix = grown
        self._matrix[start:end] = block
        self._rows.update(zip(passages, range(start, end), strict=True))

    def similarities(self, vector: Vector) -> Vector:
        """Unlike BLAS, `vecdot` gives a row the same result wherever it lies, and starts no threads."""
        found: Vector = np.vecdot(self._matrix[: len(self._rows)], vector)
        return found

    def direction(self, rows: NDArray[np.intp]) -> Vector:
        """The mean of some passages' vectors, with length 1."""
        total: Vector = self._matrix[rows].sum(axis=0)
        return total / (np.linalg.norm(total) or np.float32(1))


class Closeness:
    """A question's `Meaning` for the ranking: a version is as close as its closest passage."""

    def __init__(
        self, vectors: Vectors, layout: Layout, question: Vector, unrelated: float, sure: bool
    ) -> None:
        self._vectors = vectors
        self._layout = layout
        self._unrelated = unrelated
        self._sure = sure
        self._passages = self._docs = np.empty(0, np.float32)
        if layout.docs:
            self._passages = (vectors.similarities(question)[layout.rows] - unrelated) / (1 - unrelated)
            self._docs = np.maximum.reduceat(self._passages, layout.starts[:-1])

    def closest(self, size: int) -> list[int]:
        if not (self._sure and self._layout.docs):
            return []
        # The more passages there are, the closer the nearest of them comes by chance.
        least = _FAINT + 0.02 * math.log(len(self._passages))
        if len(self._docs) > size:
            least = max(least, float(np.partition(self._docs, -size)[-size]))
        return [self._layout.docs[place] for place in np.flatnonzero(self._docs >= least)]

    def closeness(self, docs: Collection[int]) -> dict[int, float]:
        places = self._layout.places
        return {doc: max(float(self._docs[places[doc]]) - _FAINT, 0) if doc in places else 0 for doc in docs}

    def likeness(self, example: int, docs: Sequence[int]) -> dict[int, float]:
        layout, unrelated = self._layout, self._unrelated
        directions = {
            doc: self._vectors.direction(layout.rows[layout.starts[place] : layout.starts[place + 1]])
            for doc in docs
            if (place := layout.places.get(doc)) is not None
        }
        return {
            doc: max(float(np.vecdot(each, directions[example])) - unrelated, 0) / (1 - unrelated)
            for doc, each in (directions.items() if example in directions else ())
        }

    def of_passages(self, doc: int) -> list[float]:
        if (place := self._layout.places.get(doc)) is None:
            return []
        start, end = self._layout.starts[place : place + 2]
        return list(np.maximum(self._passages[start:end] - _FAINT, 0).tolist())
